#pragma once

#include <memory>
#include <string>

#include "rollcall/grants.h"
#include "rollcall/store.h"

namespace rollcall {

// Opens the database at `path`, creating or migrating it as needed, and holds it against other
// services. Someone else's file, a damaged one or one from a newer release is refused and left
// untouched. `vfs` names a registered file system of SQLite's.
absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const std::string& path,
                                                       const char* vfs = nullptr);

// A store that lasts as long as the process, for direct mode and files.
absl::StatusOr<std::unique_ptr<Store>> OpenMemoryStore();

// The grants of the database at `path`, whether or not a service is using it. Without `create`, the
// file must exist.
absl::StatusOr<std::unique_ptr<GrantStore>> OpenSqliteGrants(const std::string& path, bool create);

}  // namespace rollcall
