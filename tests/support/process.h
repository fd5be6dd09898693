#pragma once

#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "tests/support/environment.h"

namespace rollcall::testing {

struct Outcome {
  int code = -1;  // The exit code, or 128 plus the signal number.
  std::string out;
  std::string err;

  friend std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
    return stream << "exit " << outcome.code << "\n" << outcome.out << outcome.err;
  }
};

// A child process, killed when this object or the test's process ends. It inherits only PATH, so it
// cannot use the host's kubeconfig, proxy or credentials.
class Process {
 public:
  explicit Process(std::vector<std::string> arguments, std::vector<std::string> environment = {},
                   const std::string& input = "");
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  std::string Out() const { return ReadFile(scratch_.Path("out")); }
  std::string Err() const { return ReadFile(scratch_.Path("err")); }
  // Waits until standard output or error contains `text`. False if the process exits first.
  bool Prints(const std::string& text);

  bool Running();
  int pid() const { return pid_; }
  void Signal(int signal) const;
  // Waits for the process to exit.
  Outcome Finish();

 private:
  Scratch scratch_;
  int pid_ = -1;
  std::optional<int> code_;
};

// `words` are split at spaces, and come before `more`.
std::vector<std::string> RollcallCommand(const std::string& words,
                                         const std::vector<std::string>& more = {});
Outcome Rollcall(const std::string& words, const std::vector<std::string>& more = {},
                 const std::string& input = "");

// Waits until a `rollcall serve` is listening, and returns its address.
std::string AwaitAddress(Process& service);

// A port that was free a moment ago, for programs that cannot bind port 0.
int FreePort();

}  // namespace rollcall::testing
