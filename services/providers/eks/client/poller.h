#pragma once

#include <memory>
#include <set>
#include <string>

#include "services/providers/common/cloud.h"
#include "services/providers/eks/client/api.h"

namespace rollcall::eks {

struct PollerOptions {
  ApiOptions api;
  std::string partition;
  std::set<std::string> clusters;  // Empty means all.
  // Accounts that another poller reads, through a role. Their clusters are left out.
  std::set<std::string> other_accounts;
  // If set, the account of the keys is the source's identity, so that keys for another account do
  // not make every cluster look deleted.
  std::optional<Endpoint> sts;
};

// Returns a client for one region of one account. A poll takes one call, three for each cluster,
// two for each node group, and one for each update that is new or running. One more a day reads
// the support dates.
std::unique_ptr<CloudApi> NewPoller(PollerOptions options, const Clock& clock);

}  // namespace rollcall::eks
