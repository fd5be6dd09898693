#pragma once

#include <string>

#include "services/fleet/records.h"

namespace rollcall::gke {

// In their records the namespace is the project. An operation from a file has none, since it names
// the project by number where all else does by id.
inline constexpr absl::string_view kGroup = "container.googleapis.com";
inline constexpr Kind kCluster{kGroup, "GKECluster"};
inline constexpr Kind kNodePool{kGroup, "GKENodePool"};
inline constexpr Kind kOperation{kGroup, "GKEOperation"};

inline constexpr absl::string_view kCloudName = "gke";
inline constexpr absl::string_view kPoolLabel = "cloud.google.com/gke-nodepool";

// The alias under which a cluster's operations are found.
inline std::string PlaceOf(const v1::Record& record) {
  return record.location() + "/" + record.cluster();
}

}  // namespace rollcall::gke
