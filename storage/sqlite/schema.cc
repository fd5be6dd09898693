#include "storage/sqlite/schema.h"

#include "services/common/status_macros.h"

namespace rollcall::sqlite {
namespace {

constexpr int64_t kApplicationId = 0x526f6c6c;  // "Roll"

}  // namespace

absl::Span<const char* const> Migrations() {
  static constexpr const char* kMigrations[] = {
#include "sqlite_migrations.inc"
  };
  return kMigrations;
}

absl::Status Migrate(Connection& database, absl::Span<const char* const> migrations) {
  ASSIGN_OR_RETURN(const int64_t application, database.Number("PRAGMA application_id"));
  ASSIGN_OR_RETURN(const int64_t version, database.Number("PRAGMA user_version"));
  ASSIGN_OR_RETURN(const int64_t tables, database.Number("SELECT count(*) FROM sqlite_schema"));
  if (application != kApplicationId && (application != 0 || version != 0 || tables != 0)) {
    return Invalid("it is another program's SQLite database; choose another file");
  }
  if (version < 0 || version > std::ssize(migrations)) {
    return Invalid("it has schema version ", version, ", and this release knows up to ",
                   migrations.size(), "; use a newer Rollcall");
  }

  // FULL syncs the log at every commit, which is what makes an acknowledgement true.
  RETURN_IF_ERROR(database.RunScript(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -32768;"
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

std::string FolderOf(const v1::Record& record) {
  if (record.has_owner()) return record.owner().uid();
  return record.cluster().empty() ? record.uid() : ClusterFolder(record);
}

std::string ClusterFolder(const v1::Record& record) {
  return absl::StrCat("cluster:", record.location(), "/", record.namespace_(), "/",
                      record.cluster());
}

}  // namespace rollcall::sqlite
