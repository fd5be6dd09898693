#pragma once

#include <string>

#include "services/common/http/server.h"
#include "services/server/dashboard/fleet_snapshot.h"

namespace rollcall {

// What the fleet page shows, as JSON: totals, sources, and one page of pools with those that need
// attention first. The request may have `q`, `state`, `source`, `show` and `page`.
std::string Overview(const FleetSnapshot& snapshot, const WebRequest& request);

}  // namespace rollcall
