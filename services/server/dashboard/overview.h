#pragma once

#include <string>

#include "services/common/http/server.h"
#include "services/server/dashboard/fleet_snapshot.h"
#include "services/server/dashboard/pool_search.h"

namespace rollcall {

// Returns the fleet page's data as JSON: totals, sources, and one page of pools, most urgent first.
// The request may have the parameters `state`, `source`, `show` and `page`.
std::string Overview(const FleetSnapshot& snapshot, const PoolSearch& search,
                     const WebRequest& request);

}  // namespace rollcall
