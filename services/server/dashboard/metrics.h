#pragma once

#include <string>

#include "rollcall/grants.h"
#include "services/server/dashboard/fleet_snapshot.h"
#include "services/server/notify/statistics.h"

namespace rollcall {

// What the metrics need from outside the engine.
struct MetricsExtras {
  std::string external_url;
  std::vector<Grant> expiring;
  std::optional<NotifierStatistics> notifier;
};

// Returns the metrics in the Prometheus text format. Their names are a stable interface, and are
// listed in docs/reference/metrics.md.
std::string Metrics(const FleetSnapshot& snapshot, const MetricsExtras& extras);

}  // namespace rollcall
