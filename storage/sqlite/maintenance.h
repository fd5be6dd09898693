#pragma once

// The SQLite side of `rollcall db`. Every error names the file. DATA_LOSS means that the file is
// damaged, and RESOURCE_EXHAUSTED that the disk is full.

#include <string>

#include <absl/status/statusor.h>

namespace rollcall {

// Reads every page and every entry, and returns the number of entries. Safe while a service runs.
absl::StatusOr<int64_t> CheckDatabase(const std::string& path);

// Writes a consistent copy to `to`, which must not exist. The copy gets that name only once it is
// complete and verified. Safe while a service runs.
absl::Status BackUpDatabase(const std::string& path, const std::string& to);

// Replaces the database at `path`, which no service may be using, with a copy of `backup`. Returns
// the path that the old file was moved to, or an empty string if there was none.
absl::StatusOr<std::string> RestoreDatabase(const std::string& backup, const std::string& path);

}  // namespace rollcall
