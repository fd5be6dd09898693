#include "storage/postgres/schema.h"

#include "services/common/status_macros.h"

namespace rollcall::postgres {
namespace {

constexpr const char* kMigrations[] = {
#include "postgres_migrations.inc"
};

// Returns the schema version, or 0 if the schema is missing or empty.
absl::StatusOr<int64_t> VersionOf(Connection& database) {
  int64_t tables = 0;
  bool is_ours = false;
  RETURN_IF_ERROR(database.Run(
      "SELECT tablename = 'schema_version' FROM pg_tables WHERE schemaname = 'rollcall'", {},
      [&](const sql::Row& row) {
        ++tables;
        is_ours |= row.Int(0) != 0;
      }));
  if (tables == 0) return 0;
  if (!is_ours)
    return InvalidArgument(
        "its schema 'rollcall' has another program's tables; choose another database");
  ASSIGN_OR_RETURN(const int64_t version,
                   database.QueryInt("SELECT version FROM rollcall.schema_version"));
  if (version <= std::ssize(kMigrations)) return version;
  return InvalidArgument("it has schema version ", version,
                         ", but this release supports only up to ", std::size(kMigrations),
                         "; use a newer Rollcall");
}

absl::Status Migrate(Connection& database, bool create) {
  ASSIGN_OR_RETURN(
      const int64_t is_utf8,
      database.QueryInt("SELECT current_setting('server_encoding') IN ('UTF8', 'SQL_ASCII')"));
  if (is_utf8 == 0)
    return InvalidArgument("its encoding is not UTF8; create it with ENCODING 'UTF8'");
  ASSIGN_OR_RETURN(int64_t version, VersionOf(database));
  if (version == std::ssize(kMigrations)) return absl::OkStatus();
  if (version == 0 && !create) return InvalidArgument("Rollcall has never used it; check --db");
  return database.Transact([&]() -> absl::Status {
    RETURN_IF_ERROR(database.Run("SELECT pg_advisory_xact_lock(?)", {kMigrationLock}));
    ASSIGN_OR_RETURN(version, VersionOf(database));  // Another replica may have migrated it.
    // An administrator may have created the schema, for a role that lacks the privilege to do so.
    ASSIGN_OR_RETURN(
        const int64_t has_schema,
        database.QueryInt("SELECT count(*) FROM pg_namespace WHERE nspname = 'rollcall'"));
    if (has_schema == 0) RETURN_IF_ERROR(database.RunScript("CREATE SCHEMA rollcall"));
    if (version == 0)
      RETURN_IF_ERROR(
          database.RunScript("CREATE TABLE rollcall.schema_version AS SELECT 0 AS version"));
    for (; version < std::ssize(kMigrations); ++version)
      RETURN_IF_ERROR(database.RunScript(kMigrations[version]));
    return database.Run("UPDATE rollcall.schema_version SET version = ?", {version});
  });
}

}  // namespace

absl::StatusOr<std::unique_ptr<Connection>> OpenAndMigrate(const std::string& url,
                                                           Connection::Options options,
                                                           bool create) {
  ASSIGN_OR_RETURN(const std::string name, Describe(url));
  auto database =
      std::make_unique<Connection>(url, Connection::Options{.timeout = absl::Minutes(30)});
  RETURN_IF_ERROR(Annotate("cannot use the database " + name, Migrate(*database, create)));
  database->set_options(options);
  return database;
}

}  // namespace rollcall::postgres
