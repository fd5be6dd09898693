#pragma once

#include <string>

#include "services/server/dashboard/fleet_snapshot.h"

namespace rollcall {

// In Prometheus's text format. docs/reference/metrics.md lists the metrics, whose names are a
// promise.
std::string Metrics(const FleetSnapshot& snapshot);

}  // namespace rollcall
