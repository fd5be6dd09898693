#pragma once

#include "services/engine/verdicts/requirements.h"

namespace rollcall {

// Applies the caller's requirements and the stall timers to the facts that a rule reported. A rule
// reports every fact, and only this function decides which of them block.
Findings Decide(Findings facts, const Requirements& requirements, View& view,
                const v1::Record& object, const PoolState& pool_state);

}  // namespace rollcall
