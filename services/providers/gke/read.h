#pragma once

#include <string>

#include "gke/payload.pb.h"
#include "services/providers/common/provider.h"
#include "services/providers/gke/kinds.h"

namespace rollcall::gke {

// Reads a cluster, a node pool, an operation, or a list of any of them. Only the fields that the
// rules use are taken, so `masterAuth` and node metadata go no further. `project` is the one that
// was asked; if it is empty, links say. NOT_FOUND if the value is nothing of GKE's.
absl::StatusOr<CloudReply> ReadReply(JsonParser& parser, const Json& value,
                                     const std::string& project);

// Reads the reply of either upgrade-info method.
UpgradeInfo ReadUpgradeInfo(const Json& reply);

}  // namespace rollcall::gke
