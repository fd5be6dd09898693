#include "services/server/auth/authorizer.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <spdlog/spdlog.h>

#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/server/auth/tokens.h"

namespace rollcall {
namespace {

absl::Status CannotTell(const absl::Status& status) {
  spdlog::error("cannot read the tokens: {}", status.ToString());
  return absl::UnavailableError("the service cannot read its tokens");
}

}  // namespace

std::string BearerToken(absl::string_view header) {
  if (!absl::StartsWithIgnoreCase(header, "Bearer ")) return "?";
  return std::string(absl::StripAsciiWhitespace(header.substr(7)));
}

absl::Status Caller::MayWrite(const std::string& other) const {
  if (source.empty() || source == other) return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat("this collector may write only source ", source));
}

Gatekeeper::Gatekeeper(std::unique_ptr<GrantStore> grants, bool strict)
    : grants_(std::move(grants)), controlled_(strict) {}

bool Gatekeeper::ControlsAccess() { return IsControlled().value_or(false); }

absl::StatusOr<bool> Gatekeeper::IsControlled() {
  absl::MutexLock lock(&mutex_);
  if (controlled_ || grants_ == nullptr) return controlled_;
  const absl::StatusOr<std::vector<Grant>> grants = grants_->List();
  if (!grants.ok()) return CannotTell(grants.status());
  controlled_ = !grants->empty();
  return controlled_;
}

absl::StatusOr<Grant> Gatekeeper::Identify(const Proof& proof) {
  std::vector<std::string> credentials;
  if (!proof.token.empty()) {
    credentials.push_back(CredentialOfToken(proof.token));
  } else {
    for (const std::string& name : proof.certificate_names)
      credentials.push_back(CredentialOfCertificate(name));
  }
  for (const std::string& credential : credentials) {
    absl::StatusOr<std::optional<Grant>> grant = grants_->Find(credential);
    if (!grant.ok()) return CannotTell(grant.status());
    if (grant->has_value()) return **std::move(grant);
  }
  if (credentials.empty())
    return absl::UnauthenticatedError(
        "the service wants a token; set ROLLCALL_TOKEN, or give --token-file");
  return absl::UnauthenticatedError(
      absl::StrCat(proof.token.empty() ? "the client certificate's name" : "the token",
                   " is not known, or has been revoked; 'rollcall token create' makes one"));
}

absl::StatusOr<Caller> Gatekeeper::Admit(const Proof& proof, Grant::Role role) {
  ASSIGN_OR_RETURN(const bool controlled, IsControlled());
  if (!controlled) return Caller();
  ASSIGN_OR_RETURN(const Grant grant, Identify(proof));
  const bool to_read = role == Grant::Role::kReader;
  if (grant.role != role || !CheckGrant(grant).ok()) {
    return absl::PermissionDeniedError(
        absl::StrCat("this needs the ", to_read ? "reader" : "collector", " role, which ",
                     Printable(grant.name), " does not have"));
  }
  Caller caller{.grant = grant.id, .name = grant.name, .source = to_read ? "" : grant.scopes[0]};
  ASSIGN_OR_RETURN(caller.clearance,
                   Clearance::Parse(to_read ? grant.scopes : std::vector<std::string>()));
  return caller;
}

void Gatekeeper::Escort(const Caller& caller, std::weak_ptr<void> call,
                        std::function<void(absl::Status)> end) {
  absl::MutexLock lock(&mutex_);
  if (grants_ != nullptr) escorted_.push_back({caller.grant, std::move(call), std::move(end)});
}

void Gatekeeper::Review() {
  const absl::StatusOr<std::vector<Grant>> grants =
      grants_ != nullptr ? grants_->List() : std::vector<Grant>();
  if (!grants.ok()) return;
  absl::flat_hash_set<int64_t> barred;
  if (!grants->empty()) barred.insert(0);
  for (const Grant& grant : *grants) {
    if (grant.revoked) barred.insert(grant.id);
  }
  std::vector<Escorted> ended;
  {
    absl::MutexLock lock(&mutex_);
    std::erase_if(escorted_, [&](const Escorted& escorted) {
      if (barred.contains(escorted.grant)) ended.push_back(escorted);
      return barred.contains(escorted.grant) || escorted.call.expired();
    });
  }
  for (const Escorted& escorted : ended) {
    if (const std::shared_ptr<void> alive = escorted.call.lock()) {
      escorted.end(absl::UnauthenticatedError(escorted.grant == 0
                                                  ? "the service now wants a token"
                                                  : "this caller's access has been revoked"));
    }
  }
}

}  // namespace rollcall
