#pragma once

#include <algorithm>

#include <absl/synchronization/mutex.h>

#include "rollcall/clock.h"

namespace rollcall {

// A clock that moves only on Set() or Advance(), for recordings and tests.
class SimulatedClock final : public Clock {
 public:
  explicit SimulatedClock(absl::Time now) : now_(now) {}

  absl::Time Now() const override {
    absl::MutexLock lock(&mutex_);
    return now_;
  }
  absl::Duration Elapsed() const override {
    absl::MutexLock lock(&mutex_);
    return elapsed_;
  }

  void Set(absl::Time now) {
    absl::MutexLock lock(&mutex_);
    elapsed_ += std::max(now - now_, absl::ZeroDuration());
    now_ = now;
  }
  void Advance(absl::Duration duration) { Set(Now() + duration); }

 private:
  mutable absl::Mutex mutex_;
  absl::Time now_ ABSL_GUARDED_BY(mutex_);
  absl::Duration elapsed_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rollcall
