#pragma once

#include <algorithm>

#include <absl/container/flat_hash_map.h>
#include <absl/time/time.h>

namespace rollcall {

// A token bucket for each grant. Not thread-safe.
class RateLimiter {
 public:
  // A burst may use this many seconds' worth of requests, as when every wait reconnects at once.
  static constexpr absl::Duration kBurst = absl::Seconds(30);

  explicit RateLimiter(size_t per_second) : interval_(absl::Seconds(1) / per_second) {}

  // `now` is monotonic time.
  bool Allow(int64_t grant, absl::Duration now) {
    absl::Duration& full_at = full_at_.try_emplace(grant, now).first->second;
    const absl::Duration after = std::max(full_at, now) + interval_;
    if (after > now + kBurst) return false;
    full_at = after;
    return true;
  }

 private:
  absl::Duration interval_;
  absl::flat_hash_map<int64_t, absl::Duration> full_at_;  // When each bucket will be full again.
};

}  // namespace rollcall
