#pragma once

#include <string>

#include <absl/strings/str_cat.h>

#include "services/fleet/records.h"

namespace rollcall::karpenter {

inline constexpr absl::string_view kGroup = "karpenter.sh";

inline constexpr Kind kNodePool{kGroup, "NodePool"};
inline constexpr Kind kNodeClaim{kGroup, "NodeClaim"};
inline constexpr Kind kDeployment{"apps", "Deployment"};
inline constexpr Kind kPod{"", "Pod"};
inline constexpr Kind kEvent{"", "Event"};

inline constexpr absl::string_view kPoolLabel = "karpenter.sh/nodepool";
inline constexpr absl::string_view kDoNotDisrupt = "karpenter.sh/do-not-disrupt";

// A claim's name is its pool's and a dash, cut to 58 characters, and then five random ones.
inline std::string StemOfPool(absl::string_view pool) {
  return absl::StrCat(pool, "-").substr(0, 58);
}
inline absl::string_view StemOfClaim(absl::string_view claim) {
  return claim.substr(0, claim.size() < 5 ? 0 : claim.size() - 5);
}

// The alias of the Events about an object.
inline std::string Subject(absl::string_view kind, absl::string_view ns, absl::string_view name) {
  return absl::StrCat(kind, "/", ns, "/", name);
}
// The alias of the Events about claims that could not be launched, and are gone.
inline std::string LaunchesOf(absl::string_view stem) { return Subject("launches", "", stem); }

}  // namespace rollcall::karpenter
