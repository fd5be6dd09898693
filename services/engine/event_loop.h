#pragma once

#include <deque>
#include <functional>
#include <thread>
#include <vector>

#include <absl/functional/any_invocable.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

namespace rollcall {

// A thread that runs posted tasks in order, and calls `step` after each batch. Tasks posted during
// a slow step form the next batch, which gives group commit.
class EventLoop {
 public:
  // `step` returns the maximum delay before it must be called again.
  explicit EventLoop(std::function<absl::Duration()> step);
  EventLoop() : EventLoop([] { return absl::InfiniteDuration(); }) {}
  ~EventLoop() { Stop(); }

  // May be called from any thread.
  void Post(absl::AnyInvocable<void()> task);
  // Posts a low-priority task. Bulk tasks run in order relative to each other. A batch takes bulk
  // tasks only until their costs add up to 1, so a backlog of them does not delay other tasks.
  void PostBulk(double cost, absl::AnyInvocable<void()> task);

  // Runs the tasks already posted, and joins the thread. Later tasks are dropped.
  void Stop();

 private:
  void Run();
  bool HasWork() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return stopping_ || !tasks_.empty() || !bulk_.empty();
  }

  std::function<absl::Duration()> step_;
  absl::Mutex mutex_;
  std::vector<absl::AnyInvocable<void()>> tasks_ ABSL_GUARDED_BY(mutex_);
  std::deque<std::pair<double, absl::AnyInvocable<void()>>> bulk_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace rollcall
