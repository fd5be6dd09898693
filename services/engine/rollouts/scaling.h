#pragma once

// Tells the findings of ordinary scaling from those of a relapse. A verdict under GOAL_ROLLED_OUT
// waits for some of them, since they may be the end of a rollout. They do not interrupt a soak that
// is already running.

#include "services/providers/common/findings.h"

namespace rollcall {

// Whether the code says only that a controller has not caught up yet, as after any edit.
bool IsControllerLag(const Code& code);

// Whether scaling explains every blocker that has this code. `ready` has the findings under
// GOAL_READY. `was_empty` is true if the pool has had no ready machine since it was scaled to zero.
bool IsScaling(const Code& code, const Findings& ready, bool was_empty, absl::Time now);

}  // namespace rollcall
