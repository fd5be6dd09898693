#pragma once

#include <memory>
#include <string>

#include "rollcall/grants.h"
#include "rollcall/routes.h"
#include "rollcall/store.h"

namespace rollcall {

// Opens the database at `path`, creating or migrating it as needed, and locks it against other
// services. A file that is damaged, another program's or from a newer release is refused and not
// modified. `vfs` names a registered SQLite VFS.
absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const std::string& path,
                                                       const char* vfs = nullptr);

// Opens an in-memory store, for direct mode and for reading files.
absl::StatusOr<std::unique_ptr<Store>> OpenMemoryStore();

// Opens the routes of a database that OpenSqliteStore() has opened.
absl::StatusOr<std::unique_ptr<RouteStore>> OpenSqliteRoutes(const std::string& path);

// Opens the grants of the database at `path`, even while a service is using it. Without `create`,
// the file must exist.
absl::StatusOr<std::unique_ptr<GrantStore>> OpenSqliteGrants(const std::string& path, bool create);

}  // namespace rollcall
