#pragma once

#include <memory>
#include <set>
#include <string>

#include "services/providers/aks/client/api.h"
#include "services/providers/common/cloud.h"

namespace rollcall::aks {

struct PollerOptions {
  ApiOptions api;
  std::string subscription;               // In lower case.
  std::set<std::string> resource_groups;  // In lower case. Empty means all.
  std::set<std::string> clusters;         // Empty means all.
};

// Returns a client for one subscription. A poll takes one list, which has the pools in it, and
// every few minutes one call for the maintenance schedule of each cluster that lags.
std::unique_ptr<CloudApi> NewPoller(PollerOptions options, const Clock& clock);

}  // namespace rollcall::aks
