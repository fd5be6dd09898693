#pragma once

#include "services/providers/common/codes.h"

namespace rollcall::codes {

inline constexpr Code kWorkloadClusterUnreachable{"WORKLOAD_CLUSTER_UNREACHABLE", v1::UNKNOWN};
inline constexpr Code kInfrastructureNotReady{"INFRASTRUCTURE_NOT_READY"};
inline constexpr Code kControlPlaneNotReady{"CONTROL_PLANE_NOT_READY"};
inline constexpr Code kMachineSetPending{"MACHINE_SET_PENDING", v1::PROGRESSING, Code::kEffect};
inline constexpr Code kPoolMissing{"POOL_MISSING"};
inline constexpr Code kTopologyPending{"TOPOLOGY_PENDING"};
inline constexpr Code kUpgradeDeferred{"UPGRADE_DEFERRED", v1::HELD};
inline constexpr Code kUpgradeHeld{"UPGRADE_HELD", v1::HELD};
inline constexpr Code kMachineInNoPool{"MACHINE_IN_NO_POOL", v1::HELD, Code::kWarning};
inline constexpr Code kClusterNotSeen{"CLUSTER_NOT_SEEN", v1::HELD,
                                      Code::kWarning | Code::kHidesHolds};
inline constexpr Code kControlPlaneNotSeen{"CONTROL_PLANE_NOT_SEEN", v1::HELD,
                                           Code::kWarning | Code::kHidesHolds};
inline constexpr Code kVersionTextDiffers{"VERSION_TEXT_DIFFERS", v1::HELD, Code::kWarning};

}  // namespace rollcall::codes
