#pragma once

#include "services/fleet/records.h"

namespace rollcall::aks {

// A record's namespace is its subscription. Its location is its resource group, and not its region,
// because a name is unique only within a resource group. Both are in lower case.
inline constexpr absl::string_view kGroup = "containerservice.microsoft.com";
inline constexpr Kind kCluster{kGroup, "AKSCluster"};
inline constexpr Kind kNodePool{kGroup, "AKSNodePool"};
// Only files have this kind. A collector puts the schedule in its cluster's record.
inline constexpr Kind kSchedule{kGroup, "AKSSchedule"};

inline constexpr absl::string_view kCloudName = "aks";

}  // namespace rollcall::aks
