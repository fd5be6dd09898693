#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "services/common/backoff.h"
#include "services/common/http/client.h"

namespace rollcall {

// Calls `attempt` and returns its StatusOr. UNAVAILABLE is retried up to `retries` times, with
// exponential backoff. UNAUTHENTICATED is retried once, without delay, so that `attempt` can renew
// its credentials. `attempt` may set its argument to a longer delay that the server requested.
template <typename Attempt>
auto WithRetries(HttpClient& http, int retries, absl::Duration first_delay,
                 const Attempt& attempt) {
  Backoff backoff(first_delay, absl::Minutes(1));
  bool renewed = false;
  while (true) {
    std::optional<absl::Duration> delay;
    auto result = attempt(delay);
    if (absl::IsUnauthenticated(result.status()) && !std::exchange(renewed, true)) continue;
    if (!absl::IsUnavailable(result.status()) || retries-- == 0) return result;
    http.Sleep(std::max(delay.value_or(absl::ZeroDuration()), backoff.Next()));
  }
}

}  // namespace rollcall
