#pragma once

#include "services/fleet/records.h"

namespace rollcall::eks {

// A record's location is its region. Its namespace is "ACCOUNT-REGION", or only the region for the
// collector's own account, whose number it does not know in advance.
inline constexpr absl::string_view kGroup = "eks.aws";
inline constexpr Kind kCluster{kGroup, "EKSCluster"};
inline constexpr Kind kNodeGroup{kGroup, "EKSNodeGroup"};
inline constexpr Kind kUpdate{kGroup, "EKSUpdate"};
// The output of `list-nodegroups` or `list-updates`. Only files have this kind.
inline constexpr Kind kNameList{kGroup, "EKSNameList"};

// The secondary key of the updates in files, which do not say whose they are.
inline constexpr absl::string_view kWithoutOwner = "without an owner";

inline constexpr absl::string_view kCloudName = "eks";

inline constexpr absl::string_view kImageLabel = "eks.amazonaws.com/nodegroup-image";
inline constexpr absl::string_view kTemplateIdLabel = "eks.amazonaws.com/sourceLaunchTemplateId";
inline constexpr absl::string_view kTemplateVersionLabel =
    "eks.amazonaws.com/sourceLaunchTemplateVersion";

}  // namespace rollcall::eks
