#pragma once

#include <chrono>

#include <absl/time/clock.h>
#include <absl/time/time.h>

namespace rollcall {

// The source of time for everything but main(). Any thread may call any method.
class Clock {
 public:
  virtual ~Clock() = default;
  // For records and verdicts. May jump.
  virtual absl::Time Now() const = 0;
  // For deadlines. Never goes back; only differences mean anything.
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
