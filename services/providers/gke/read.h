#pragma once

#include <string>

#include "gke/payload.pb.h"
#include "services/providers/common/provider.h"
#include "services/providers/gke/kinds.h"

namespace rollcall::gke {

// Reads a cluster, a node pool, an operation, or a list of any of them. Keeps only the fields that
// the rules use, so `masterAuth` and node metadata are dropped. `project` is the project that was
// queried; if it is empty, the project comes from each selfLink. Fails with NOT_FOUND if `value` is
// not a GKE response.
absl::StatusOr<CloudReply> ReadReply(JsonParser& parser, const Json& value,
                                     const std::string& project);

// Reads the reply of either upgrade-info method.
UpgradeInfo ReadUpgradeInfo(const Json& reply);

}  // namespace rollcall::gke
