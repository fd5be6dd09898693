#pragma once

// What --db names: a SQLite file, or with a URL, a PostgreSQL database.

#include <string>

#include "storage/postgres/postgres_store.h"

namespace rollcall {

// Refuses what is meant for some database server, and would be taken for a file with a password in
// its name.
absl::Status CheckIsPath(const std::string& database);

// For messages: it has no password.
std::string NameOfDatabase(const std::string& database);

absl::StatusOr<SharedStore> OpenStore(const std::string& database);
absl::StatusOr<std::unique_ptr<GrantStore>> OpenGrants(const std::string& database, bool create);

}  // namespace rollcall
