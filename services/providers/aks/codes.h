#pragma once

#include "services/providers/common/codes.h"

namespace rollcall::codes {

inline constexpr Code kOperationFailed{"OPERATION_FAILED", v1::STALLED};
inline constexpr Code kStopped{"STOPPED", v1::HELD};
inline constexpr Code kWaitingForAks{"WAITING_FOR_AKS", v1::HELD, Code::kHold};

}  // namespace rollcall::codes
