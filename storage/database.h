#pragma once

// Opens the database that --db names: a SQLite file, or a PostgreSQL database if it is a URL.

#include <string>

#include "storage/postgres/postgres_store.h"

namespace rollcall {

// Rejects a URL or connection string, which would otherwise be taken for a file name that may
// contain a password.
absl::Status CheckIsPath(const std::string& database);

// The name to use in messages. It never contains a password.
std::string NameOfDatabase(const std::string& database);

absl::StatusOr<SharedStore> OpenStore(const std::string& database);
// OpenStore() must have opened the database first.
absl::StatusOr<std::unique_ptr<RouteStore>> OpenRoutes(const std::string& database);

// Without `create`, Rollcall must have used the database before.
absl::StatusOr<std::unique_ptr<GrantStore>> OpenGrants(const std::string& database, bool create);

}  // namespace rollcall
