#include "storage/database.h"

#include <absl/strings/match.h>

#include "services/common/status_macros.h"
#include "storage/sqlite/sqlite_store.h"

namespace rollcall {

absl::Status CheckIsPath(const std::string& database) {
  if (!absl::StrContains(database, "://") && !absl::StrContains(database, "password=") &&
      !absl::StrContains(database, "dbname="))
    return absl::OkStatus();
  return InvalidArgument(
      "the database must be a file path, or a URL that begins with postgresql://");
}

std::string NameOfDatabase(const std::string& database) {
  return IsPostgresUrl(database) ? DescribePostgres(database).value_or("postgresql://") : database;
}

absl::StatusOr<SharedStore> OpenStore(const std::string& database) {
  if (IsPostgresUrl(database)) return OpenPostgresStore(database);
  RETURN_IF_ERROR(CheckIsPath(database));
  ASSIGN_OR_RETURN(std::unique_ptr<Store> store, OpenSqliteStore(database));
  return SharedStore{std::move(store)};
}

absl::StatusOr<std::unique_ptr<RouteStore>> OpenRoutes(const std::string& database) {
  return IsPostgresUrl(database) ? OpenPostgresRoutes(database) : OpenSqliteRoutes(database);
}

absl::StatusOr<std::unique_ptr<GrantStore>> OpenGrants(const std::string& database, bool create) {
  if (IsPostgresUrl(database)) return OpenPostgresGrants(database, create);
  RETURN_IF_ERROR(CheckIsPath(database));
  return OpenSqliteGrants(database, create);
}

}  // namespace rollcall
