#pragma once

#include "services/providers/common/codes.h"

namespace rollcall::codes {

inline constexpr Code kUpgradeFailed{"UPGRADE_FAILED", v1::STALLED};

// The causes of a lag. Each accompanies MACHINES_OUTDATED, which reports the lag itself.

inline constexpr Code kPausedByGoogle{"PAUSED_BY_GOOGLE", v1::HELD, Code::kHold};
inline constexpr Code kWaitingForGke{"WAITING_FOR_GKE", v1::HELD, Code::kHold};

}  // namespace rollcall::codes
