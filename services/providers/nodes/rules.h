#pragma once

// The rules for plain Nodes, as documented in docs/providers/nodes.md.

#include <functional>

#include "services/fleet/view.h"
#include "services/providers/common/findings.h"

namespace rollcall::nodes {

Findings JudgeNode(View& view, const Object& node);

// Excludes the Nodes that belong to another provider's pool, unless all of them do.
Findings JudgeGroup(View& view, const Object& group);

}  // namespace rollcall::nodes
