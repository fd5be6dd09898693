#pragma once

#include <string>

#include "services/fleet/records.h"

namespace rollcall::gke {

// The namespace of a GKE record is its project ID. An operation read from a file has no namespace,
// because operations identify their project by number.
inline constexpr absl::string_view kGroup = "container.googleapis.com";
inline constexpr Kind kCluster{kGroup, "GKECluster"};
inline constexpr Kind kNodePool{kGroup, "GKENodePool"};
inline constexpr Kind kOperation{kGroup, "GKEOperation"};

inline constexpr absl::string_view kCloudName = "gke";
inline constexpr absl::string_view kPoolLabel = "cloud.google.com/gke-nodepool";

// The secondary key of a cluster's operations: "LOCATION/CLUSTER".
inline std::string ClusterKeyOf(const v1::Record& record) {
  return record.location() + "/" + record.cluster();
}

}  // namespace rollcall::gke
