#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "services/collector/kubernetes/client/api.h"

namespace rollcall::kube {

using GroupKind = std::pair<std::string, std::string>;

struct Discovered {
  // Each kind that can be listed, once for each version that has it, the preferred version first.
  std::vector<Collection> collections;
  // API groups that exist but whose discovery failed, with the error. They do not count as absent.
  std::map<std::string, std::string> failed_groups;
  // Kinds that are not served but may still have objects, with an explanation.
  std::map<GroupKind, std::string> unserved;

  bool Serves(const std::string& group) const;
};

// Runs API discovery for the groups that `wanted` accepts. The core group is "".
absl::StatusOr<Discovered> Discover(Api& api,
                                    const std::function<bool(const std::string& group)>& wanted);

// The API server's release, such as "v1.32.1".
absl::StatusOr<std::string> ReadServerVersion(Api& api);

}  // namespace rollcall::kube
