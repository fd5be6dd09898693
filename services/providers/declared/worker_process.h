#pragma once

#include <cstdio>
#include <functional>
#include <memory>
#include <string>

#include <absl/status/statusor.h>

namespace rollcall::declared {

// A child process that exchanges lines of text with this one. libjq can loop, allocate without end
// or abort, and has no way to be interrupted, so it runs in one of these. The child has no
// environment and no other open file. Not thread-safe.
class WorkerProcess {
 public:
  static constexpr int kMaxCpuSeconds = 2;  // For each line that the child sends.
  static constexpr size_t kMaxMebibytes = 128;

  // Runs `main` in a fork of the calling thread, so it must take no lock of this program.
  static absl::StatusOr<std::unique_ptr<WorkerProcess>> Start(
      const std::function<void(WorkerProcess& parent)>& main);

  // In the parent, kills the child.
  ~WorkerProcess();
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;

  // Whether something has killed the idle child.
  bool HasEnded() const;

  // `line` has no newline. A failure shows in the next Receive().
  void Send(std::string line);
  // Fails if the other process has ended.
  absl::StatusOr<std::string> Receive();

 private:
  WorkerProcess(int socket, int child) : socket_(fdopen(socket, "r")), child_(child) {}

  FILE* socket_;
  int child_;  // 0 in the child.
};

}  // namespace rollcall::declared
