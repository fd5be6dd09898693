#pragma once

#include <string>

#include <absl/types/span.h>

#include "rollcall/v1/record.pb.h"
#include "storage/sqlite/connection.h"

namespace rollcall::sqlite {

// The files in migrations/, in order. A database's user_version counts those it has had.
absl::Span<const char* const> Migrations();

// Checks, without writing, that the database is empty or Rollcall's and no newer than `migrations`.
// Then turns on WAL and applies those that it lacks, all in one transaction.
absl::Status Migrate(Connection& database, absl::Span<const char* const> migrations);

// The key of the folder in which the record's history is filed.
std::string FolderOf(const v1::Record& record);
// The key of the folder of those objects of a cluster that have no owner.
std::string ClusterFolder(const v1::Record& record);

}  // namespace rollcall::sqlite
