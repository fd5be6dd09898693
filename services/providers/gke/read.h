#pragma once

#include <optional>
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

// Reads the support dates in the upgrade info of `cluster`. Returns nullopt if there are none, or
// if they may be for another minor version than the one with which the cluster was listed.
std::optional<SupportPeriod> ReadSupportPeriod(const Json& reply, const Cluster& cluster);

}  // namespace rollcall::gke
