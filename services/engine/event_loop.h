#pragma once

#include <deque>
#include <functional>
#include <thread>
#include <vector>

#include <absl/functional/any_invocable.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

namespace rollcall {

// A thread that runs posted tasks in order, and calls `step` after each group of them. What is
// posted during a slow step forms the next group, which is all that group commit needs.
class EventLoop {
 public:
  // `step` returns how long it may be left alone.
  explicit EventLoop(std::function<absl::Duration()> step = [] {
    return absl::InfiniteDuration();
  });
  ~EventLoop() { Stop(); }

  // From any thread.
  void Post(absl::AnyInvocable<void()> task);
  // These keep their order among themselves. A group takes them until their shares add up to 1, so
  // that however many are waiting, the other tasks are not.
  void PostBulk(double share, absl::AnyInvocable<void()> task);

  // Runs what has been posted, and ends the thread. Later tasks are dropped.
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
