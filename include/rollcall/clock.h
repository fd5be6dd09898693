#pragma once

#include <chrono>

#include <absl/time/clock.h>
#include <absl/time/time.h>

namespace rollcall {

// The source of time for everything except main(). Thread-safe.
class Clock {
 public:
  virtual ~Clock() = default;
  // Wall-clock time, for records and verdicts. May jump.
  virtual absl::Time Now() const = 0;
  // Monotonic time, for deadlines. Only differences are meaningful.
  virtual absl::Duration Elapsed() const = 0;
};

class SystemClock final : public Clock {
 public:
  absl::Time Now() const override { return absl::Now(); }
  absl::Duration Elapsed() const override {
    return absl::FromChrono(std::chrono::steady_clock::now().time_since_epoch());
  }
};

}  // namespace rollcall
