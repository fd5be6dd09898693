#pragma once

#include "services/providers/common/codes.h"

namespace rollcall::codes {

inline constexpr Code kNodePoolNotReady{"NODE_POOL_NOT_READY"};
inline constexpr Code kClaimsRetrying{"CLAIMS_RETRYING", v1::PROGRESSING, Code::kChurn};
inline constexpr Code kRegistrationUnhealthy{"REGISTRATION_UNHEALTHY", v1::HELD, Code::kWarning};
inline constexpr Code kNoCapacity{"NO_CAPACITY", v1::PROGRESSING, Code::kChurn};
inline constexpr Code kPodsPending{"PODS_PENDING", v1::PROGRESSING, Code::kChurn | Code::kEffect};
inline constexpr Code kLimitReached{"LIMIT_REACHED", v1::HELD, Code::kHold};
inline constexpr Code kBudgetExhausted{"BUDGET_EXHAUSTED", v1::HELD, Code::kHold};
inline constexpr Code kDisruptionBlocked{"DISRUPTION_BLOCKED", v1::HELD, Code::kHold};
inline constexpr Code kPodsNotStarting{"PODS_NOT_STARTING"};

inline constexpr Code kDeadlineExceeded{"PROGRESS_DEADLINE_EXCEEDED", v1::STALLED, Code::kEffect};

}  // namespace rollcall::codes
