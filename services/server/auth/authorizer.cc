#include "services/server/auth/authorizer.h"

#include <absl/algorithm/container.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <spdlog/spdlog.h>

#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/server/auth/tokens.h"

namespace rollcall {
namespace {

absl::Status ReportUnreadableGrants(const absl::Status& status) {
  spdlog::error("cannot read the database to authorize a call: {}", status.ToString());
  return absl::UnavailableError("the service cannot reach its database; see its log");
}

}  // namespace

std::string BearerToken(absl::string_view header) {
  if (!absl::StartsWithIgnoreCase(header, "Bearer ")) return "?";
  return std::string(absl::StripAsciiWhitespace(header.substr(7)));
}

absl::Status Caller::CheckCanWrite(const std::string& other) const {
  if (source.empty() || source == other) return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat("this collector may write only source ", source));
}

Authorizer::Authorizer(std::unique_ptr<GrantStore> grants, const Clock& clock, bool strict,
                       size_t max_requests_per_second)
    : grants_(std::move(grants)),
      clock_(clock),
      enabled_(strict),
      rate_limiter_(max_requests_per_second) {}

bool Authorizer::ControlsAccess() { return CheckEnabled().value_or(false); }

absl::StatusOr<bool> Authorizer::CheckEnabled() {
  absl::MutexLock lock(&mutex_);
  if (enabled_ || grants_ == nullptr) return enabled_;
  const absl::StatusOr<std::vector<Grant>> grants = grants_->List();
  if (!grants.ok()) return ReportUnreadableGrants(grants.status());
  enabled_ = !grants->empty();
  return enabled_;
}

absl::StatusOr<Grant> Authorizer::Authenticate(const CallCredentials& credentials) {
  std::vector<std::string> keys;
  if (!credentials.token.empty()) {
    keys.push_back(CredentialOfToken(credentials.token));
  } else {
    for (const std::string& name : credentials.certificate_names)
      keys.push_back(CredentialOfCertificate(name));
  }
  for (const std::string& key : keys) {
    absl::StatusOr<std::optional<Grant>> grant = grants_->Find(key);
    if (!grant.ok()) return ReportUnreadableGrants(grant.status());
    if (grant->has_value()) return **std::move(grant);
  }
  if (keys.empty())
    return absl::UnauthenticatedError(
        "the service requires a token; set ROLLCALL_TOKEN, or pass --token-file");
  return absl::UnauthenticatedError(
      absl::StrCat(credentials.token.empty() ? "the client certificate's name" : "the token",
                   " is not known, or has been revoked; 'rollcall token create' makes one"));
}

absl::StatusOr<Caller> Authorizer::Authorize(const CallCredentials& credentials, Roles roles) {
  ASSIGN_OR_RETURN(const bool enabled, CheckEnabled());
  if (!enabled) return Caller();
  ASSIGN_OR_RETURN(const Grant grant, Authenticate(credentials));
  const std::string name = Printable(grant.name);
  if (clock_.Now() >= grant.expires) {
    return absl::UnauthenticatedError(absl::StrCat(name, " expired at ", FormatUtc(grant.expires),
                                                   "; 'rollcall token create' makes a new token"));
  }
  if (!absl::c_linear_search(roles, grant.role) || !CheckGrant(grant).ok()) {
    return absl::PermissionDeniedError(
        absl::StrCat("this needs the ", NameOf(roles[0]), " role, which ", name, " does not have"));
  }
  if (absl::MutexLock lock(&mutex_); !rate_limiter_.Allow(grant.id, clock_.Elapsed())) {
    return absl::ResourceExhaustedError(
        absl::StrCat(name,
                     " is making too many requests; slow down, or raise the service's "
                     "--max-requests-per-second"));
  }
  const bool is_collector = grant.role == Grant::Role::kCollector;
  Caller caller{
      .grant = grant.id, .name = grant.name, .source = is_collector ? grant.scopes[0] : ""};
  if (grant.role == Grant::Role::kAdmin) return caller;
  ASSIGN_OR_RETURN(caller.access,
                   AccessScope::Parse(is_collector ? std::vector<std::string>() : grant.scopes));
  return caller;
}

std::vector<Grant> Authorizer::ExpiringGrants() {
  std::vector<Grant> grants;
  if (grants_ != nullptr) grants = grants_->List().value_or(grants);
  std::erase_if(grants, [](const Grant& grant) {
    return grant.revoked || grant.expires == absl::InfiniteFuture();
  });
  return grants;
}

void Authorizer::WatchRevocation(const Caller& caller, std::weak_ptr<void> call,
                                 std::function<void(absl::Status)> end) {
  absl::MutexLock lock(&mutex_);
  if (grants_ != nullptr) watched_calls_.push_back({caller.grant, std::move(call), std::move(end)});
}

void Authorizer::EndRevokedCalls() {
  const absl::StatusOr<std::vector<Grant>> grants =
      grants_ != nullptr ? grants_->List() : std::vector<Grant>();
  if (!grants.ok()) return;
  absl::flat_hash_set<int64_t> revoked;
  // Calls that began without access control end as soon as any grant exists.
  if (!grants->empty()) revoked.insert(0);
  for (const Grant& grant : *grants) {
    if (grant.revoked || clock_.Now() >= grant.expires) revoked.insert(grant.id);
  }
  std::vector<WatchedCall> ended;
  {
    absl::MutexLock lock(&mutex_);
    std::erase_if(watched_calls_, [&](const WatchedCall& watched) {
      if (revoked.contains(watched.grant)) ended.push_back(watched);
      return revoked.contains(watched.grant) || watched.call.expired();
    });
  }
  for (const WatchedCall& watched : ended) {
    if (const std::shared_ptr<void> alive = watched.call.lock()) {
      watched.end(absl::UnauthenticatedError(
          watched.grant == 0 ? "the service now requires a token"
                             : "this caller's access has been revoked, or has expired"));
    }
  }
}

}  // namespace rollcall
