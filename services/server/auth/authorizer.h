#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <absl/synchronization/mutex.h>

#include "rollcall/grants.h"
#include "services/fleet/access_scope.h"

namespace rollcall {

// What a caller has shown.
struct CallCredentials {
  std::string token;
  std::vector<std::string> certificate_names;  // Of a certificate that has been verified.
};

// The token in an Authorization header. One in any other scheme is a token that nobody has.
std::string BearerToken(absl::string_view header);

// A caller that has been let in.
struct Caller {
  int64_t grant = 0;  // 0 where there is no access control.
  std::string name;
  AccessScope access;
  std::string source;  // The one that a collector may write; empty means any.

  absl::Status MayWrite(const std::string& other) const;
};

// Decides who may call. There is access control from the first grant on, or always if `strict`.
// Any thread may call any method.
class Authorizer {
 public:
  // With no store, everyone may do everything.
  explicit Authorizer(std::unique_ptr<GrantStore> grants = nullptr, bool strict = false);

  bool ControlsAccess();

  // UNAUTHENTICATED or PERMISSION_DENIED; UNAVAILABLE if the grants cannot be read. A token
  // outranks a certificate.
  absl::StatusOr<Caller> Authorize(const CallCredentials& credentials, Grant::Role role);

  // For as long as `call` lives, EndRevokedCalls() calls `end` if the caller would no longer be let
  // in.
  void WatchRevocation(const Caller& caller, std::weak_ptr<void> call,
                       std::function<void(absl::Status)> end);
  void EndRevokedCalls();

 private:
  struct WatchedCall {
    int64_t grant;
    std::weak_ptr<void> call;
    std::function<void(absl::Status)> end;
  };

  absl::StatusOr<bool> IsControlled();
  absl::StatusOr<Grant> Identify(const CallCredentials& credentials);

  const std::unique_ptr<GrantStore> grants_;
  absl::Mutex mutex_;
  bool controlled_ ABSL_GUARDED_BY(mutex_);
  std::vector<WatchedCall> watched_calls_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rollcall
