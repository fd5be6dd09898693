#pragma once

// The rules for plain Nodes. docs/providers/nodes.md says the same in words.

#include <functional>

#include "services/fleet/view.h"
#include "services/providers/common/findings.h"

namespace rollcall::nodes {

Findings JudgeNode(View& view, const Object& node);

// Leaves out the Nodes that another provider counts in a pool, unless that is all of them.
Findings JudgeGroup(View& view, const Object& group);

}  // namespace rollcall::nodes
