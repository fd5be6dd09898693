#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "services/collector/kubernetes/client/api.h"

namespace rollcall::kube {

struct Discovered {
  // Each kind that can be listed, once for each version that has it, the preferred version first.
  std::vector<Collection> collections;
  // Groups that exist and did not answer, with why. That is not the same as "not installed".
  std::map<std::string, std::string> failed_groups;

  bool Serves(const std::string& group) const;
};

// Asks the server what it serves in the groups of interest. The core group is "".
absl::StatusOr<Discovered> Discover(Api& api,
                                    const std::function<bool(const std::string& group)>& wanted);

// The API server's release, such as "v1.32.1".
absl::StatusOr<std::string> ReadServerVersion(Api& api);

// Text that tells this cluster from any other; empty if there is no permission to find out.
absl::StatusOr<std::string> ReadIdentity(Api& api);

}  // namespace rollcall::kube
