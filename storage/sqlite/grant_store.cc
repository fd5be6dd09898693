#include <filesystem>

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/synchronization/mutex.h>

#include "services/common/status_macros.h"
#include "storage/sqlite/schema.h"
#include "storage/sqlite/sqlite_store.h"

namespace rollcall {
namespace {

using sqlite::Connection;
using sqlite::Row;

#define SELECT_GRANTS \
  "SELECT id, name, credential, role, scopes, created, revoked IS NOT NULL, revoked FROM grants "

Grant Decode(const Row& row) {
  Grant grant{.id = row.Int(0),
              .name = std::string(row.Bytes(1)),
              .credential = std::string(row.Bytes(2)),
              .role = static_cast<Grant::Role>(row.Int(3)),
              .scopes = absl::StrSplit(row.Bytes(4), '\n', absl::SkipEmpty()),
              .created = absl::FromUnixMillis(row.Int(5))};
  if (row.Int(6) != 0) grant.revoked = absl::FromUnixMillis(row.Int(7));
  return grant;
}

class SqliteGrants final : public GrantStore {
 public:
  explicit SqliteGrants(std::unique_ptr<Connection> database) : database_(std::move(database)) {}

  absl::Status Add(const Grant& grant) override {
    absl::MutexLock lock(&mutex_);
    ASSIGN_OR_RETURN(
        const int64_t id,
        database_->Number("INSERT OR IGNORE INTO grants (name, credential, role, scopes, created)"
                          " VALUES (?, ?, ?, ?, ?) RETURNING id",
                          {grant.name, grant.credential, static_cast<int64_t>(grant.role),
                           absl::StrJoin(grant.scopes, "\n"), absl::ToUnixMillis(grant.created)}));
    return id != 0 ? absl::OkStatus()
                   : absl::AlreadyExistsError("that name or certificate is in use");
  }

  absl::Status Revoke(const std::string& name, absl::Time now) override {
    absl::MutexLock lock(&mutex_);
    ASSIGN_OR_RETURN(
        const int64_t id,
        database_->Number(
            "UPDATE grants SET revoked = ? WHERE name = ? AND revoked IS NULL RETURNING id",
            {absl::ToUnixMillis(now), name}));
    return id != 0 ? absl::OkStatus() : absl::NotFoundError("no token in force has that name");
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
    RETURN_IF_ERROR(database_->Run(SELECT_GRANTS "WHERE credential = ? AND revoked IS NULL",
                                   {credential},
                                   [&grant](const Row& row) { grant = Decode(row); }));
    return grant;
  }

 private:
  mutable absl::Mutex mutex_;
  std::unique_ptr<Connection> database_ ABSL_GUARDED_BY(mutex_);
};

absl::StatusOr<std::unique_ptr<Connection>> OpenIfCurrent(const std::string& file) {
  ASSIGN_OR_RETURN(std::unique_ptr<Connection> database,
                   Connection::Open(file, /*read_only=*/false));
  ASSIGN_OR_RETURN(const int64_t version, sqlite::VersionOf(*database));
  if (version < std::ssize(sqlite::Migrations())) return nullptr;
  RETURN_IF_ERROR(database->RunScript("PRAGMA synchronous = FULL"));
  return database;
}

}  // namespace

absl::StatusOr<std::unique_ptr<GrantStore>> OpenSqliteGrants(const std::string& path, bool create) {
  const std::string file = sqlite::AsFileName(path);
  std::error_code ignored;
  const bool exists = std::filesystem::exists(file, ignored);
  if (!exists && !create)
    return sqlite::Refusal(path, absl::NotFoundError("there is no such file; check --db"));
  absl::StatusOr<std::unique_ptr<Connection>> database = exists ? OpenIfCurrent(file) : nullptr;
  if (database.ok() && *database == nullptr) {
    // Only whoever has the file to themselves may change its schema.
    RETURN_IF_ERROR(OpenSqliteStore(path).status());
    database = OpenIfCurrent(file);
  }
  RETURN_IF_ERROR(sqlite::Refusal(path, database.status()));
  return std::make_unique<SqliteGrants>(*std::move(database));
}

}  // namespace rollcall
