#pragma once

// What would stop or hurt a rollout that has not started. See docs/reference/drains.md.

#include "services/engine/verdicts/requirements.h"
#include "services/fleet/view.h"

namespace rollcall {

// Replaces the findings of the object's present verdict with those of a preflight check, unless
// that verdict is UNKNOWN. `view.preflight()` must be set.
void RunPreflight(View& view, const Object& object, Findings& findings);

// Applies `ignore` and `block_on`, and makes the state HELD if anything blocks. Call it last.
void DecidePreflight(const Requirements& requirements, Findings& findings);

}  // namespace rollcall
