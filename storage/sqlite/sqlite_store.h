#pragma once

#include <memory>
#include <string>

#include "rollcall/store.h"

namespace rollcall {

// Opens the database at `path`, creating or migrating it as needed, and holds it against other
// services. Someone else's file, or one from a newer release, is refused and left untouched.
absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const std::string& path);

// A store that lasts as long as the process, for direct mode and files.
absl::StatusOr<std::unique_ptr<Store>> OpenMemoryStore();

}  // namespace rollcall
