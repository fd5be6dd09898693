#pragma once

// What `rollcall db` does. Every error names the file. DATA_LOSS means that it is damaged, and
// RESOURCE_EXHAUSTED that the disk is full.

#include <string>

#include <absl/status/statusor.h>

namespace rollcall {

// Reads every page and every entry, also while a service runs. Returns how many entries there are.
absl::StatusOr<int64_t> CheckDatabase(const std::string& path);

// Writes a consistent copy to `to`, which must not exist, also while a service runs. The copy has
// its name only once it is whole and checked.
absl::Status BackUpDatabase(const std::string& path, const std::string& to);

// Makes `path`, which no service may be using, a copy of `backup`. Returns where the file that was
// there has been moved; empty if there was none.
absl::StatusOr<std::string> RestoreDatabase(const std::string& backup, const std::string& path);

}  // namespace rollcall
