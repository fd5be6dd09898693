#pragma once

#include <memory>
#include <string>

#include "storage/postgres/connection.h"

namespace rollcall::postgres {

// Advisory locks. Each is held for one transaction.
inline constexpr int64_t kMigrationLock = 0x526f6c6c'00000001;  // "Roll"
inline constexpr int64_t kMaintenanceLock = 0x526f6c6c'00000002;

// Connects, and applies the files of migrations/ that the schema `rollcall` lacks, in one
// transaction and one replica at a time. A schema from a newer release, or someone else's, is
// refused. Without `create`, so is a database that has none. Errors name the database.
absl::StatusOr<std::unique_ptr<Connection>> OpenCurrent(const std::string& url,
                                                        Connection::Options options,
                                                        bool create = true);

}  // namespace rollcall::postgres
