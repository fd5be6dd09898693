#pragma once

#include "services/providers/common/codes.h"

namespace rollcall::codes {

inline constexpr Code kUpgrading{"UPGRADING"};
inline constexpr Code kBeingChanged{"BEING_CHANGED"};
inline constexpr Code kUpgradeFailed{"UPGRADE_FAILED", v1::STALLED};
inline constexpr Code kNeedsRepair{"NEEDS_REPAIR", v1::STALLED};
inline constexpr Code kProviderWarning{"PROVIDER_WARNING", v1::HELD, Code::kWarning};

// The causes of a lag. Each accompanies MACHINES_OUTDATED, which reports the lag itself.
inline constexpr Code kAutoUpgradeOff{"AUTO_UPGRADE_OFF", v1::HELD, Code::kHold};
inline constexpr Code kMaintenanceExclusion{"MAINTENANCE_EXCLUSION", v1::HELD, Code::kHold};
inline constexpr Code kOutsideWindow{"OUTSIDE_MAINTENANCE_WINDOW", v1::HELD, Code::kHold};
inline constexpr Code kPausedByGoogle{"PAUSED_BY_GOOGLE", v1::HELD, Code::kHold};
inline constexpr Code kWaitingForGke{"WAITING_FOR_GKE", v1::HELD, Code::kHold};

}  // namespace rollcall::codes
