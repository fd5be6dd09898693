#include "services/server/auth/grants_file.h"

#include <absl/algorithm/container.h>
#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/synchronization/mutex.h>
#include <spdlog/spdlog.h>

#include "services/common/files.h"
#include "services/common/settings_file.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/server/auth/tokens.h"

namespace rollcall {
namespace {

constexpr absl::Duration kReloadInterval = absl::Seconds(1);
constexpr size_t kMinTokenLength = 32;

struct Declaration {
  Grant grant;
  std::string token_file;  // If set, the credential must still be read from this file.
};

absl::StatusOr<Declaration> ParseDeclaration(const Json& entry, const std::string& path) {
  if (!entry.IsObject())
    return InvalidArgument("it needs name, role, scope or source, and token-file or certificate");
  RETURN_IF_ERROR(CheckKeys(
      entry, {"name", "role", "scope", "source", "token-file", "certificate", "expires"}));
  const std::optional<Grant::Role> role = RoleNamed(entry["role"].String());
  if (!role) return InvalidArgument("role must be reader, collector or admin");
  const bool is_collector = role == Grant::Role::kCollector;
  Grant grant{.name = entry["name"].String(),
              .role = *role,
              .scopes = AsStringList(entry[is_collector ? "source" : "scope"]),
              .expires = TimeIfKnown(entry["expires"].Seconds()).value_or(absl::InfiniteFuture())};
  if (entry[is_collector ? "scope" : "source"].exists() ||
      (grant.scopes.empty() && role != Grant::Role::kAdmin)) {
    return InvalidArgument(is_collector ? "a collector needs a source, and no scope"
                                        : "a reader needs a scope, and no source");
  }
  RETURN_IF_ERROR(CheckGrant(grant));
  const std::string token_file = entry["token-file"].String();
  const std::string certificate = entry["certificate"].String();
  if (token_file.empty() == certificate.empty())
    return InvalidArgument("give either token-file or certificate");
  if (certificate.empty())
    return Declaration{std::move(grant), ResolveRelativeTo(path, token_file)};
  grant.credential = CredentialOfCertificate(certificate);
  return Declaration{std::move(grant)};
}

absl::StatusOr<std::vector<Declaration>> ReadDeclarations(const std::string& path) {
  JsonParser parser;
  ASSIGN_OR_RETURN(const Json list, ReadYamlFile(path, parser));
  if (!list.IsArray())
    return InvalidArgument("it must be a list, whose entries begin with '- name:'");
  std::vector<Declaration> declarations;
  for (const Json& entry : list.Items()) {
    absl::StatusOr<Declaration> declaration = ParseDeclaration(entry, path);
    if (const std::string mismatch = parser.TakeMismatch(); !mismatch.empty())
      declaration = InvalidArgument(mismatch);
    RETURN_IF_ERROR(
        Annotate(absl::StrCat("entry ", declarations.size() + 1), declaration.status()));
    declarations.push_back(*std::move(declaration));
  }
  return declarations;
}

// Errors omit the file name, in case the user put the token itself in its place.
absl::StatusOr<std::string> ReadCredential(const std::string& token_file) {
  const absl::StatusOr<std::string> text = ReadTextFile(token_file);
  RETURN_IF_ERROR(Annotate("cannot read its token-file", text.status()));
  const absl::string_view token = absl::StripAsciiWhitespace(*text);
  if (token.size() < kMinTokenLength || !absl::c_all_of(token, absl::ascii_isgraph))
    return InvalidArgument(
        "its token must be one word of 32 characters or more; 'openssl rand -hex 32' makes one");
  return CredentialOfToken(token);
}

bool IsSameGrant(const Grant& a, const Grant& b) {
  return std::tie(a.credential, a.name, a.role, a.scopes) ==
         std::tie(b.credential, b.name, b.role, b.scopes);
}

class GrantsFile final : public GrantStore {
 public:
  GrantsFile(std::unique_ptr<GrantStore> stored, std::string path, const Clock& clock)
      : stored_(std::move(stored)), path_(std::move(path)), clock_(clock) {}

  absl::Status Start() {
    absl::MutexLock lock(&mutex_);
    const absl::Status error = Reload();
    // Starting with no grants would disable access control.
    if (grants_.empty())
      return error.ok() ? InvalidArgument("it has no entries; add one, or remove --grants") : error;
    // Only warn: a token file that was removed while serving must not prevent a restart.
    WarnIfNew(error);
    return absl::OkStatus();
  }

  absl::Status Add(const Grant& grant) override { return stored_->Add(grant); }
  absl::Status Revoke(const std::string& name, absl::Time now) override {
    return stored_->Revoke(name, now);
  }

  absl::StatusOr<std::vector<Grant>> List() const override {
    ASSIGN_OR_RETURN(std::vector<Grant> grants, stored_->List());
    absl::MutexLock lock(&mutex_);
    ReloadIfDue();
    grants.insert(grants.end(), grants_.begin(), grants_.end());
    return grants;
  }

  absl::StatusOr<std::optional<Grant>> Find(const std::string& credential) const override {
    {
      absl::MutexLock lock(&mutex_);
      ReloadIfDue();
      if (const auto found = active_.find(credential); found != active_.end())
        return grants_[found->second];
    }
    return stored_->Find(credential);
  }

 private:
  void ReloadIfDue() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (clock_.Elapsed() >= loaded_at_ + kReloadInterval) WarnIfNew(Reload());
  }

  void WarnIfNew(const absl::Status& status) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (std::exchange(last_error_, status) != status && !status.ok())
      spdlog::warn("{}: {}", Printable(path_), Printable(status.message()));
  }

  // Loads the valid entries, and returns the first error.
  absl::Status Reload() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    loaded_at_ = clock_.Elapsed();
    absl::StatusOr<std::vector<Declaration>> read = ReadDeclarations(path_);
    absl::Status error = read.status();
    if (read.ok()) declarations_ = *std::move(read);

    absl::flat_hash_map<std::string, size_t> before = std::exchange(active_, {});
    for (const Declaration& declaration : declarations_) {
      Grant grant = declaration.grant;
      absl::StatusOr<std::string> credential = declaration.token_file.empty()
                                                   ? grant.credential
                                                   : ReadCredential(declaration.token_file);
      if (credential.ok() && active_.contains(*credential))
        credential =
            InvalidArgument("another entry has the same token or certificate; give each its own");
      error.Update(Annotate(grant.name, credential.status()));
      if (!credential.ok()) continue;
      grant.credential = *credential;
      if (const auto known = before.find(*credential);
          known != before.end() && IsSameGrant(grants_[known->second], grant)) {
        grants_[known->second].expires = grant.expires;
        active_.insert(before.extract(known));
        continue;
      }
      grant.id = -1 - static_cast<int64_t>(grants_.size());
      grant.created = clock_.Now();
      active_.emplace(*credential, grants_.size());
      grants_.push_back(std::move(grant));
    }
    for (const auto& [credential, index] : before) grants_[index].revoked = clock_.Now();
    return error;
  }

  const std::unique_ptr<GrantStore> stored_;
  const std::string path_;
  const Clock& clock_;
  mutable absl::Mutex mutex_;
  mutable absl::Duration loaded_at_ ABSL_GUARDED_BY(mutex_);
  mutable absl::Status last_error_ ABSL_GUARDED_BY(mutex_);
  mutable std::vector<Declaration> declarations_ ABSL_GUARDED_BY(mutex_);
  mutable std::vector<Grant> grants_ ABSL_GUARDED_BY(mutex_);  // Includes revoked grants.
  // Maps each active grant's credential to its index in `grants_`.
  mutable absl::flat_hash_map<std::string, size_t> active_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

absl::StatusOr<std::unique_ptr<GrantStore>> WithGrantsFile(std::unique_ptr<GrantStore> stored,
                                                           const std::string& path,
                                                           const Clock& clock) {
  auto grants = std::make_unique<GrantsFile>(std::move(stored), path, clock);
  RETURN_IF_ERROR(Annotate(path, grants->Start()));
  return grants;
}

}  // namespace rollcall
