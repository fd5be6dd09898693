#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <absl/synchronization/mutex.h>

#include "rollcall/clock.h"
#include "rollcall/grants.h"
#include "services/fleet/access_scope.h"
#include "services/server/auth/rate_limiter.h"

namespace rollcall {

// The credentials that a caller presented.
struct CallCredentials {
  std::string token;
  std::vector<std::string> certificate_names;  // The names in a verified client certificate.
};

// Returns the token in an Authorization header. For any scheme but Bearer, returns a placeholder
// that matches no grant.
std::string BearerToken(absl::string_view header);

// An authorized caller.
struct Caller {
  int64_t grant = 0;  // The grant's ID; 0 if access control is disabled.
  std::string name;
  AccessScope access;
  std::string source;  // The source that a collector may write; empty means any.

  // Returns PERMISSION_DENIED unless this caller may write the source `other`.
  absl::Status CheckCanWrite(const std::string& other) const;
};

inline constexpr Grant::Role kReadRoles[] = {Grant::Role::kReader, Grant::Role::kAdmin};

// Authenticates and authorizes calls. Access control is enabled once the first grant exists, or
// always if `strict` is set. Thread-safe.
class Authorizer {
 public:
  static constexpr size_t kDefaultRequestsPerSecond = 500;

  // If `grants` is null, every call is allowed.
  Authorizer(std::unique_ptr<GrantStore> grants, const Clock& clock, bool strict = false,
             size_t max_requests_per_second = kDefaultRequestsPerSecond);

  // Whether access control is known to be enabled.
  bool ControlsAccess();

  // Fails unless the caller has one of `roles`: with UNAUTHENTICATED or PERMISSION_DENIED, with
  // RESOURCE_EXHAUSTED past its request rate, or with UNAVAILABLE if the grants cannot be read. A
  // token takes precedence over a certificate.
  using Roles = absl::Span<const Grant::Role>;
  absl::StatusOr<Caller> Authorize(const CallCredentials& credentials, Roles roles);

  // The grants that have not been revoked, and have an expiry time.
  std::vector<Grant> ExpiringGrants();

  // Registers an open call. While `call` is alive, EndRevokedCalls() invokes `end` if the caller's
  // grant has been revoked or has expired, or if it has no grant and access control has since been
  // enabled.
  void WatchRevocation(const Caller& caller, std::weak_ptr<void> call,
                       std::function<void(absl::Status)> end);
  void EndRevokedCalls();

 private:
  struct WatchedCall {
    int64_t grant;
    std::weak_ptr<void> call;
    std::function<void(absl::Status)> end;
  };

  absl::StatusOr<bool> CheckEnabled();
  absl::StatusOr<Grant> Authenticate(const CallCredentials& credentials);

  const std::unique_ptr<GrantStore> grants_;
  const Clock& clock_;
  absl::Mutex mutex_;
  bool enabled_ ABSL_GUARDED_BY(mutex_);
  RateLimiter rate_limiter_ ABSL_GUARDED_BY(mutex_);
  std::vector<WatchedCall> watched_calls_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rollcall
