#pragma once

#include <string>

#include "rollcall/grants.h"
#include "services/server/dashboard/fleet_snapshot.h"

namespace rollcall {

// Returns the metrics in the Prometheus text format. Their names are a stable interface, and are
// listed in docs/reference/metrics.md.
std::string Metrics(const FleetSnapshot& snapshot, const std::vector<Grant>& expiring);

}  // namespace rollcall
