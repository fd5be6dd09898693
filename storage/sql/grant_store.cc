#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/synchronization/mutex.h>

#include "services/common/status_macros.h"
#include "storage/sql/sql_store.h"

namespace rollcall::sql {
namespace {

#define SELECT_GRANTS                                                                  \
  "SELECT id, name, credential, role, scopes, created, revoked IS NOT NULL, revoked, " \
  "expires FROM grants "

Grant Decode(const Row& row) {
  Grant grant{.id = row.Int(0),
              .name = std::string(row.Bytes(1)),
              .credential = std::string(row.Bytes(2)),
              .role = static_cast<Grant::Role>(row.Int(3)),
              .scopes = absl::StrSplit(row.Bytes(4), '\n', absl::SkipEmpty()),
              .created = absl::FromUnixMillis(row.Int(5))};
  if (row.Int(6) != 0) grant.revoked = absl::FromUnixMillis(row.Int(7));
  if (!row.IsNull(8)) grant.expires = absl::FromUnixMillis(row.Int(8));
  return grant;
}

class SqlGrants final : public GrantStore {
 public:
  explicit SqlGrants(std::unique_ptr<Connection> database) : database_(std::move(database)) {}

  absl::Status Add(const Grant& grant) override {
    absl::MutexLock lock(&mutex_);
    ASSIGN_OR_RETURN(
        const int64_t id,
        database_->QueryInt(
            "INSERT INTO grants (name, credential, role, scopes, created, expires)"
            " VALUES (?, ?, ?, ?, ?, nullif(?, 0)) ON CONFLICT DO NOTHING RETURNING id",
            {grant.name, grant.credential, static_cast<int64_t>(grant.role),
             absl::StrJoin(grant.scopes, "\n"), absl::ToUnixMillis(grant.created),
             grant.expires == absl::InfiniteFuture() ? 0 : absl::ToUnixMillis(grant.expires)}));
    return id != 0 ? absl::OkStatus()
                   : absl::AlreadyExistsError("that name or certificate is in use");
  }

  absl::Status Revoke(const std::string& name, absl::Time now) override {
    absl::MutexLock lock(&mutex_);
    ASSIGN_OR_RETURN(
        const int64_t id,
        database_->QueryInt(
            "UPDATE grants SET revoked = ? WHERE name = ? AND revoked IS NULL RETURNING id",
            {absl::ToUnixMillis(now), name}));
    return id != 0 ? absl::OkStatus() : absl::NotFoundError("no active token has that name");
  }

  absl::StatusOr<std::vector<Grant>> List() const override {
    absl::MutexLock lock(&mutex_);
    std::vector<Grant> grants;
    RETURN_IF_ERROR(database_->Run(SELECT_GRANTS "ORDER BY id", {},
                                   [&grants](const Row& row) { grants.push_back(Decode(row)); }));
    return grants;
  }

  absl::StatusOr<std::optional<Grant>> Find(const std::string& credential) const override {
    absl::MutexLock lock(&mutex_);
    std::optional<Grant> grant;
    // A certificate name may contain a NUL byte, which PostgreSQL's text type cannot.
    if (credential.find('\0') != std::string::npos) return grant;
    RETURN_IF_ERROR(database_->Run(SELECT_GRANTS "WHERE credential = ? AND revoked IS NULL",
                                   {credential},
                                   [&grant](const Row& row) { grant = Decode(row); }));
    return grant;
  }

 private:
  mutable absl::Mutex mutex_;
  std::unique_ptr<Connection> database_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

std::unique_ptr<GrantStore> NewGrantStore(std::unique_ptr<Connection> database) {
  return std::make_unique<SqlGrants>(std::move(database));
}

}  // namespace rollcall::sql
