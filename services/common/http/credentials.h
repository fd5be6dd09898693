#pragma once

// What the clouds' ways of logging in have in common.

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/synchronization/mutex.h>

#include "rollcall/clock.h"
#include "services/common/http/client.h"

namespace rollcall {

// For a credential with no stated expiry. It is short because a command may print a cached one.
inline constexpr absl::Duration kAssumedLifetime = absl::Minutes(5);

template <typename Value>
struct Expiring {
  Value value;
  absl::Duration lifetime = kAssumedLifetime;
};

// Caches a credential, and renews it before it expires. Thread-safe.
template <typename Value>
class CredentialCache {
 public:
  // Fetches a new credential. Fails with UNAVAILABLE if a retry may help, and with UNAUTHENTICATED
  // otherwise.
  using Flow = std::function<absl::StatusOr<Expiring<Value>>(HttpClient& http, absl::Time now)>;

  CredentialCache(Flow flow, const Clock& clock) : flow_(std::move(flow)), clock_(clock) {}

  // If a renewal fails, the old credential is used until it expires: a pipeline's proof of identity
  // often lasts only minutes.
  absl::StatusOr<Value> Get(HttpClient& http) {
    absl::MutexLock lock(&mutex_);
    const absl::Duration now = clock_.Elapsed();
    if (now < renew_at_) return value_;
    absl::StatusOr<Expiring<Value>> fresh = flow_(http, clock_.Now());
    if (!fresh.ok()) {
      if (now >= expires_at_) return fresh.status();
      renew_at_ = std::min(expires_at_, now + kRetryInterval);
      return value_;
    }
    value_ = std::move(fresh->value);
    expires_at_ = now + fresh->lifetime;
    renew_at_ = now + std::max(fresh->lifetime - kRenewEarly, fresh->lifetime / 2);
    return value_;
  }

  // Makes the next Get() fetch a new credential. Call it when an API rejects the present one.
  void Invalidate() {
    absl::MutexLock lock(&mutex_);
    renew_at_ = expires_at_ = -absl::InfiniteDuration();
  }

 private:
  static constexpr absl::Duration kRenewEarly = absl::Seconds(225);
  static constexpr absl::Duration kRetryInterval = absl::Seconds(30);

  const Flow flow_;
  const Clock& clock_;
  absl::Mutex mutex_;
  Value value_ ABSL_GUARDED_BY(mutex_);
  absl::Duration renew_at_ ABSL_GUARDED_BY(mutex_) = -absl::InfiniteDuration();
  absl::Duration expires_at_ ABSL_GUARDED_BY(mutex_) = -absl::InfiniteDuration();
};

using Form = std::vector<std::pair<std::string, std::string>>;
std::string EncodeForm(const Form& form);

// A server's error message, without any of `secrets` that it repeats.
std::string WithoutSecrets(absl::string_view message, const std::vector<std::string>& secrets);

// Whether a request that got this HTTP status may succeed if it is repeated.
bool IsTransient(int http_status);

// The contents of a file that holds a token, without surrounding whitespace. Fails with
// UNAUTHENTICATED.
absl::StatusOr<std::string> ReadTokenFile(const std::string& path);

// OAuth 2.0 access tokens.
using AccessToken = Expiring<std::string>;
using TokenCache = CredentialCache<std::string>;

absl::StatusOr<AccessToken> ReadTokenReply(const HttpResponse& response,
                                           const std::vector<std::string>& secrets = {});
absl::StatusOr<AccessToken> RequestToken(HttpClient& http, const std::string& url, const Form& form,
                                         std::vector<std::string> headers = {});

}  // namespace rollcall
