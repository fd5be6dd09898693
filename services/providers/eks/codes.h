#pragma once

#include "services/providers/common/codes.h"

namespace rollcall::codes {

inline constexpr Code kUpdateFailed{"UPDATE_FAILED", v1::STALLED};

}  // namespace rollcall::codes
