#pragma once

#include <memory>
#include <string>

#include "rollcall/clock.h"
#include "rollcall/grants.h"

namespace rollcall {

// Returns a store with the grants in `stored` plus those in the YAML file at `path`. The file's
// grants are never written to the database, and have negative IDs.
//
// The file and its token files are reread about once a second. A grant is revoked if it has been
// removed or changed, or if its token cannot be read. While the file is invalid, its last valid
// version stays in use. Startup fails if the file yields no usable grant.
absl::StatusOr<std::unique_ptr<GrantStore>> WithGrantsFile(std::unique_ptr<GrantStore> stored,
                                                           const std::string& path,
                                                           const Clock& clock);

}  // namespace rollcall
