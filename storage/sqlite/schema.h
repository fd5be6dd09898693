#pragma once

#include <string>

#include <absl/types/span.h>

#include "storage/sqlite/connection.h"

namespace rollcall::sqlite {

// The files in migrations/, in order. A database's user_version counts those it has had.
absl::Span<const char* const> Migrations();

// The schema's version; 0 for an empty file. Fails if it is not Rollcall's, or is above `newest`.
absl::StatusOr<int64_t> VersionOf(Connection& database, size_t newest = Migrations().size());

// DATA_LOSS if SQLite finds pages damaged. If `thorough`, it compares the indexes too.
absl::Status CheckPages(Connection& database, bool thorough);

// Lets a connection that may not migrate its database read the log with today's queries.
absl::Status ViewAsCurrent(Connection& database);

// Checks VersionOf(), and then turns on WAL and applies what the database lacks, all in one
// transaction.
absl::Status Migrate(Connection& database, absl::Span<const char* const> migrations);

// Opens a database for writing, creating or migrating it. One that is refused is left as it was.
absl::StatusOr<std::unique_ptr<Connection>> OpenCurrent(const std::string& path,
                                                        const char* vfs = nullptr);

// Keeps SQLite from reading ":memory:" or "file:" as anything but a file's name.
std::string AsFileName(const std::string& path);
// `status` with the same code, and a message that names the database at `path` and the remedy.
absl::Status OpenError(const std::string& path, const absl::Status& status);

}  // namespace rollcall::sqlite
