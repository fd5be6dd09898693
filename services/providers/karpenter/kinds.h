#pragma once

#include <string>

#include <absl/strings/str_cat.h>

#include "services/providers/common/drain.h"
#include "services/providers/common/events.h"
#include "services/providers/common/workload.h"

namespace rollcall::karpenter {

inline constexpr absl::string_view kGroup = "karpenter.sh";

inline constexpr Kind kNodePool{kGroup, "NodePool"};
inline constexpr Kind kNodeClaim{kGroup, "NodeClaim"};
using workloads::kDeployment;
using workloads::kPod;

inline constexpr absl::string_view kPoolLabel = "karpenter.sh/nodepool";
using workloads::kDoNotDisrupt;

// A NodeClaim's name is a prefix followed by five random characters. The prefix is the pool's name
// and a dash, truncated to 58 characters.
inline std::string ClaimPrefixOfPool(absl::string_view pool) {
  return absl::StrCat(pool, "-").substr(0, 58);
}
inline absl::string_view PrefixOfClaim(absl::string_view claim) {
  return claim.substr(0, claim.size() < 5 ? 0 : claim.size() - 5);
}

// The secondary key of the Events about NodeClaims that failed to launch. Those NodeClaims have
// been deleted, so only the name prefix identifies their pool.
inline std::string LaunchFailureKey(absl::string_view claim_prefix) {
  return EventKey("launches", "", claim_prefix);
}

}  // namespace rollcall::karpenter
