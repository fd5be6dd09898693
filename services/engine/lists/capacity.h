#pragma once

#include "services/engine/lists/listing.h"

namespace rollcall {

// Adds up the pools' cached verdicts by cluster, role and zone. docs/guides/check-capacity.md lists
// the reasons.
absl::StatusOr<v1::ListCapacityResponse> ListCapacity(const Pools& pools,
                                                      const v1::ListCapacityRequest& request,
                                                      const AccessScope& access, absl::Time now);

}  // namespace rollcall
