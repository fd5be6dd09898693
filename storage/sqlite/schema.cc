#include "storage/sqlite/schema.h"

#include <filesystem>
#include <utility>

#include "services/common/status_macros.h"

namespace rollcall::sqlite {
namespace {

constexpr int64_t kApplicationId = 0x526f6c6c;  // "Roll"
// Reading every page of a larger file would make a restart too slow.
constexpr uintmax_t kMaxBytesCheckedAtStart = uintmax_t{64} << 20U;

}  // namespace

absl::Span<const char* const> Migrations() {
  static constexpr const char* kMigrations[] = {
#include "sqlite_migrations.inc"
  };
  return kMigrations;
}

absl::StatusOr<int64_t> VersionOf(Connection& database, size_t max_version) {
  ASSIGN_OR_RETURN(const int64_t application, database.QueryInt("PRAGMA application_id"));
  ASSIGN_OR_RETURN(const int64_t version, database.QueryInt("PRAGMA user_version"));
  ASSIGN_OR_RETURN(const int64_t tables, database.QueryInt("SELECT count(*) FROM sqlite_schema"));
  if (application != kApplicationId && (application != 0 || version != 0 || tables != 0)) {
    return absl::FailedPreconditionError(
        "it is another program's SQLite database; choose another file");
  }
  if (version < 0 || std::cmp_greater(version, max_version)) {
    return absl::FailedPreconditionError(absl::StrCat("it has schema version ", version,
                                                      ", but this release supports only up to ",
                                                      max_version, "; use a newer Rollcall"));
  }
  return version;
}

absl::Status CheckPages(Connection& database, bool thorough) {
  std::string report;
  RETURN_IF_ERROR(
      database.Run(thorough ? "PRAGMA integrity_check(1)" : "PRAGMA quick_check(1)", {},
                   [&report](const sql::Row& row) { report = std::string(row.Bytes(0)); }));
  if (report == "ok") return absl::OkStatus();
  return absl::DataLossError(
      absl::StrCat("it is damaged (", report.substr(report.rfind('\n') + 1), ")"));
}

absl::Status CreateCompatibilityViews(Connection& database) {
  constexpr int kFirstVersionWithDictionaries = 4;
  constexpr int kFirstVersionWithRetiredDictionaries = 5;
  ASSIGN_OR_RETURN(const int64_t version, VersionOf(database));
  if (version >= kFirstVersionWithRetiredDictionaries) return absl::OkStatus();
  RETURN_IF_ERROR(database.RunScript(R"sql(
    PRAGMA temp_store = MEMORY;
    CREATE TEMP VIEW retired_dictionaries AS
      SELECT NULL AS is_pool, NULL AS owner, NULL AS last_revision, NULL AS dictionary;
  )sql"));
  if (version >= kFirstVersionWithDictionaries) return absl::OkStatus();
  return database.RunScript(R"sql(
    CREATE TEMP VIEW log AS SELECT *, NULL AS packed FROM main.log;
    CREATE TEMP VIEW folders AS SELECT *, NULL AS lexicon FROM main.folders;
    CREATE TEMP VIEW lexicons AS SELECT NULL AS object, NULL AS lexicon;
  )sql");
}

absl::Status Migrate(Connection& database, absl::Span<const char* const> migrations) {
  ASSIGN_OR_RETURN(const int64_t version, VersionOf(database, migrations.size()));
  // FULL syncs the write-ahead log at every commit, so an acknowledged batch survives power loss.
  RETURN_IF_ERROR(database.RunScript(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -16384;"
      "PRAGMA journal_size_limit = 67108864; PRAGMA temp_store = MEMORY"));
  if (version == std::ssize(migrations)) return absl::OkStatus();
  return database.Transact([&] {
    for (const char* migration : migrations.subspan(version)) {
      RETURN_IF_ERROR(database.RunScript(migration));
    }
    return database.RunScript(absl::StrCat("PRAGMA application_id = ", kApplicationId,
                                           "; PRAGMA user_version = ", migrations.size()));
  });
}

absl::StatusOr<std::unique_ptr<Connection>> OpenAndMigrate(const std::string& path,
                                                           const char* vfs) {
  const auto size_of = [](const std::string& file) {
    std::error_code error;
    const uintmax_t size = std::filesystem::file_size(file, error);
    return error ? 0 : size;
  };
  ASSIGN_OR_RETURN(std::unique_ptr<Connection> database,
                   Connection::Open(path, /*read_only=*/false, vfs));
  // If the file is refused, closing it must not checkpoint an existing write-ahead log into it.
  database->SetWalCheckpointOnClose(size_of(path + "-wal") == 0);
  RETURN_IF_ERROR(VersionOf(*database).status());
  if (size_of(path) <= kMaxBytesCheckedAtStart)
    RETURN_IF_ERROR(CheckPages(*database, /*thorough=*/false));
  RETURN_IF_ERROR(Migrate(*database, Migrations()));
  database->SetWalCheckpointOnClose(true);
  return database;
}

std::string AsFileName(const std::string& path) {
  return path.starts_with('/') ? path : "./" + path;
}

absl::Status OpenError(const std::string& path, const absl::Status& status) {
  if (status.ok()) return status;
  if (path.empty()) return InvalidArgument("the database's path is empty; name a file");
  const char* advice = "";
  if (absl::IsDataLoss(status)) advice = "; restore it from a backup, or choose another file";
  if (absl::IsResourceExhausted(status)) advice = "; free some space on its disk";
  return {status.code(),
          absl::StrCat("cannot use the database ", path, ": ", status.message(), advice)};
}

}  // namespace rollcall::sqlite
