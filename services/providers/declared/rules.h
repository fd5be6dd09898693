#pragma once

// The one rule for every declared kind, as documented in docs/providers/declared.md. It needs only
// the records, and not their definition.

#include "services/fleet/view.h"
#include "services/providers/common/findings.h"

namespace rollcall::declared {

Findings JudgePool(View& view, const Object& object);
Findings JudgeMachine(View& view, const Object& machine);

// Reports the machines that remain after their pool was deleted.
Findings FindOrphanedMachines(View& view, const v1::Record& deleted);

}  // namespace rollcall::declared
