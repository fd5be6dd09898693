#pragma once

#include <memory>
#include <string>

#include "storage/postgres/connection.h"

namespace rollcall::postgres {

// Keys of advisory locks. Each lock lasts for one transaction.
inline constexpr int64_t kMigrationLock = 0x526f6c6c'00000001;  // "Roll"
inline constexpr int64_t kMaintenanceLock = 0x526f6c6c'00000002;

// Connects, and applies the files in migrations/ that the schema `rollcall` lacks, in one
// transaction and on one replica at a time. Refuses a schema from a newer release or another
// program. Without `create`, also refuses a database with no schema. Errors name the database.
absl::StatusOr<std::unique_ptr<Connection>> OpenAndMigrate(const std::string& url,
                                                           Connection::Options options,
                                                           bool create = true);

}  // namespace rollcall::postgres
