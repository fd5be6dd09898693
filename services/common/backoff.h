#pragma once

#include <algorithm>

#include <absl/random/random.h>
#include <absl/time/time.h>

namespace rollcall {

// Exponential backoff with jitter. Delays double up to a maximum, and each is reduced by up to half
// at random, so that clients which failed together do not retry together.
class Backoff {
 public:
  Backoff(absl::Duration first, absl::Duration max_delay)
      : first_(first), max_delay_(max_delay), next_(first) {}

  absl::Duration Next() {
    const absl::Duration delay = next_ * absl::Uniform(random_, 0.5, 1.0);
    next_ = std::min(next_ * 2, max_delay_);
    return delay;
  }
  void Reset() { next_ = first_; }

 private:
  absl::Duration first_;
  absl::Duration max_delay_;
  absl::Duration next_;
  absl::InsecureBitGen random_;
};

}  // namespace rollcall
