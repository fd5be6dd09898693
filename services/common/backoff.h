#pragma once

#include <algorithm>

#include <absl/random/random.h>
#include <absl/time/time.h>

namespace rollcall {

// Delays that double up to a ceiling. Each is cut by up to half at random, so that clients which
// failed together do not return together.
class Backoff {
 public:
  Backoff(absl::Duration first, absl::Duration ceiling)
      : first_(first), ceiling_(ceiling), next_(first) {}

  absl::Duration Next() {
    const absl::Duration delay = next_ * absl::Uniform(random_, 0.5, 1.0);
    next_ = std::min(next_ * 2, ceiling_);
    return delay;
  }
  void Reset() { next_ = first_; }

 private:
  absl::Duration first_;
  absl::Duration ceiling_;
  absl::Duration next_;
  absl::InsecureBitGen random_;
};

}  // namespace rollcall
