#pragma once

#include <memory>
#include <string>

#include "rollcall/clock.h"
#include "rollcall/grants.h"

namespace rollcall {

// `stored`, and beside them the grants that the YAML file at `path` lists. Those are never written
// to the database, and have negative ids.
//
// The file and its tokens are read again about once a second. A grant that has gone or changed, or
// whose token cannot be read, is then revoked. While the list itself makes no sense, the last that
// did stays in use. At the start, any fault is INVALID_ARGUMENT.
absl::StatusOr<std::unique_ptr<GrantStore>> WithGrantsFile(std::unique_ptr<GrantStore> stored,
                                                           const std::string& path,
                                                           const Clock& clock);

}  // namespace rollcall
