#pragma once

#include "rollcall/v1/past.pb.h"
#include "services/fleet/access_scope.h"

namespace rollcall {

// Returns whether the reader may see `wait`, which was evaluated under its own caller's scopes. A
// reader with different scopes must be allowed to see every verdict in it, and does not get the
// fields that could name other objects, such as the caller's exclusions.
bool RedactForReader(const AccessScope& access, v1::FinishedWait& wait);

}  // namespace rollcall
