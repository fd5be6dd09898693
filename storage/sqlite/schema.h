#pragma once

#include <string>

#include <absl/types/span.h>

#include "storage/sqlite/connection.h"

namespace rollcall::sqlite {

// The files in migrations/, in order. A database's user_version is the number applied to it.
absl::Span<const char* const> Migrations();

// Returns the schema version, or 0 for an empty file. Fails if the file is another program's, or if
// its version is above `max_version`.
absl::StatusOr<int64_t> VersionOf(Connection& database, size_t max_version = Migrations().size());

// DATA_LOSS if SQLite finds pages damaged. If `thorough`, it compares the indexes too.
absl::Status CheckPages(Connection& database, bool thorough);

// Creates temporary views that let a read-only connection run the current log queries on an older
// schema.
absl::Status CreateCompatibilityViews(Connection& database);

// Checks VersionOf(), turns on WAL, and applies the missing migrations in one transaction.
absl::Status Migrate(Connection& database, absl::Span<const char* const> migrations);

// Opens a database for writing, creating or migrating it. A file that is refused is not modified.
absl::StatusOr<std::unique_ptr<Connection>> OpenAndMigrate(const std::string& path,
                                                           const char* vfs = nullptr);

// Returns `path` in a form that SQLite cannot interpret as ":memory:" or a "file:" URI.
std::string AsFileName(const std::string& path);
// Returns `status` with the same code, and a message that names the database and the remedy.
absl::Status OpenError(const std::string& path, const absl::Status& status);

}  // namespace rollcall::sqlite
