#pragma once

// The rules for plain Nodes. docs/nodes.md says the same in words.

#include <functional>

#include "services/fleet/view.h"
#include "services/providers/common/findings.h"

namespace rollcall::nodes {

Findings JudgeNode(View& view, const Object& node);

// Leaves out the Nodes that are `owned` by another provider, unless all are.
Findings JudgeGroup(View& view, const Object& group,
                    const std::function<bool(const Object& node)>& owned);

}  // namespace rollcall::nodes
