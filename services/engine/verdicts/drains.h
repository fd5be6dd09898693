#pragma once

#include "services/fleet/view.h"
#include "services/providers/common/findings.h"

namespace rollcall {

// Adds what blocks the drain of each Node that is due for one, or says what could not be looked at.
// Call it after Decide(). It never changes the state: a cause blocks only if its machine does.
void ExplainDrains(View& view, const Object& object, Findings& findings);

}  // namespace rollcall
