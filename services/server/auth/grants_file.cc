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
#include "services/server/auth/tokens.h"

namespace rollcall {
namespace {

constexpr absl::Duration kReadEvery = absl::Seconds(1);
constexpr size_t kMinTokenLength = 32;

struct Declaration {
  Grant grant;
  std::string token_file;  // If there is one, the credential is yet to be read from it.
};

absl::StatusOr<Declaration> ParseDeclaration(const Json& entry, const std::string& path) {
  if (!entry.IsObject())
    return InvalidArgument("it needs name, role, scope or source, and token-file or certificate");
  RETURN_IF_ERROR(
      CheckKeys(entry, {"name", "role", "scope", "source", "token-file", "certificate"}));
  const std::string role = entry["role"].String();
  if (role != "reader" && role != "collector")
    return InvalidArgument("role must be reader or collector");
  const bool reads = role == "reader";
  Grant grant{.name = entry["name"].String(),
              .role = reads ? Grant::Role::kReader : Grant::Role::kCollector,
              .scopes = TextsOf(entry[reads ? "scope" : "source"])};
  if (grant.scopes.empty() || entry[reads ? "source" : "scope"].exists())
    return InvalidArgument(reads ? "a reader needs a scope, and no source"
                                 : "a collector needs a source, and no scope");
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

// The file's name is left out of errors: it may be a token that was given in its place.
absl::StatusOr<std::string> ReadCredential(const std::string& token_file) {
  const absl::StatusOr<std::string> text = ReadTextFile(token_file);
  RETURN_IF_ERROR(Annotate("cannot read its token-file", text.status()));
  const absl::string_view token = absl::StripAsciiWhitespace(*text);
  if (token.size() < kMinTokenLength || !absl::c_all_of(token, absl::ascii_isgraph))
    return InvalidArgument(
        "its token must be one word of 32 characters or more; 'openssl rand -hex 32' makes one");
  return CredentialOfToken(token);
}

bool AreAlike(const Grant& a, const Grant& b) {
  return std::tie(a.credential, a.name, a.role, a.scopes) ==
         std::tie(b.credential, b.name, b.role, b.scopes);
}

class GrantsFile final : public GrantStore {
 public:
  GrantsFile(std::unique_ptr<GrantStore> stored, std::string path, const Clock& clock)
      : stored_(std::move(stored)), path_(std::move(path)), clock_(clock) {}

  absl::Status Start() {
    absl::MutexLock lock(&mutex_);
    const absl::Status fault = Read();
    // No grant at all would mean no access control.
    if (grants_.empty())
      return fault.ok() ? InvalidArgument("it lists nobody; add an entry, or drop --grants")
                        : fault;
    // A token that was taken away while serving must not keep everyone out after a restart.
    Warn(fault);
    return absl::OkStatus();
  }

  absl::Status Add(const Grant& grant) override { return stored_->Add(grant); }
  absl::Status Revoke(const std::string& name, absl::Time now) override {
    return stored_->Revoke(name, now);
  }

  absl::StatusOr<std::vector<Grant>> List() const override {
    ASSIGN_OR_RETURN(std::vector<Grant> grants, stored_->List());
    absl::MutexLock lock(&mutex_);
    Refresh();
    grants.insert(grants.end(), grants_.begin(), grants_.end());
    return grants;
  }

  absl::StatusOr<std::optional<Grant>> Find(const std::string& credential) const override {
    {
      absl::MutexLock lock(&mutex_);
      Refresh();
      if (const auto found = in_force_.find(credential); found != in_force_.end())
        return grants_[found->second];
    }
    return stored_->Find(credential);
  }

 private:
  void Refresh() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (clock_.Elapsed() >= read_at_ + kReadEvery) Warn(Read());
  }

  void Warn(const absl::Status& status) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (std::exchange(problem_, status) != status && !status.ok())
      spdlog::warn("{}: {}", Printable(path_), Printable(status.message()));
  }

  // Takes in what is sound, and returns the first fault.
  absl::Status Read() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    read_at_ = clock_.Elapsed();
    absl::StatusOr<std::vector<Declaration>> read = ReadDeclarations(path_);
    absl::Status fault = read.status();
    if (read.ok()) declarations_ = *std::move(read);

    absl::flat_hash_map<std::string, size_t> before = std::exchange(in_force_, {});
    for (const Declaration& declaration : declarations_) {
      Grant grant = declaration.grant;
      absl::StatusOr<std::string> credential = declaration.token_file.empty()
                                                   ? grant.credential
                                                   : ReadCredential(declaration.token_file);
      if (credential.ok() && in_force_.contains(*credential))
        credential =
            InvalidArgument("another entry has the same token or certificate; give each its own");
      fault.Update(Annotate(grant.name, credential.status()));
      if (!credential.ok()) continue;
      grant.credential = *credential;
      if (const auto known = before.find(*credential);
          known != before.end() && AreAlike(grants_[known->second], grant)) {
        in_force_.insert(before.extract(known));
        continue;
      }
      grant.id = -1 - static_cast<int64_t>(grants_.size());
      grant.created = clock_.Now();
      in_force_.emplace(*credential, grants_.size());
      grants_.push_back(std::move(grant));
    }
    for (const auto& [credential, index] : before) grants_[index].revoked = clock_.Now();
    return fault;
  }

  const std::unique_ptr<GrantStore> stored_;
  const std::string path_;
  const Clock& clock_;
  mutable absl::Mutex mutex_;
  mutable absl::Duration read_at_ ABSL_GUARDED_BY(mutex_);
  mutable absl::Status problem_ ABSL_GUARDED_BY(mutex_);
  mutable std::vector<Declaration> declarations_ ABSL_GUARDED_BY(mutex_);
  mutable std::vector<Grant> grants_ ABSL_GUARDED_BY(mutex_);  // The revoked too.
  mutable absl::flat_hash_map<std::string, size_t> in_force_
      ABSL_GUARDED_BY(mutex_);  // By credential.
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
