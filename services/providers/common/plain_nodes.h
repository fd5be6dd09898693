#pragma once

// The rule for Nodes that have no machine object, as documented in docs/providers/nodes.md.

#include <string>

#include "services/fleet/view.h"
#include "services/providers/common/findings.h"

namespace rollcall::nodes {

// Returns the major and minor version, such as "1.32". Empty if `version` cannot be parsed.
std::string MinorOf(absl::string_view version);

// Judges Nodes that should be alike: each must be usable and on the `requested` version, or
// else on the control plane's minor version. All must have the same kubelet patch, image and launch
// template.
Findings JudgePlainNodes(View& view, const View::Objects& members, const std::string& requested);

}  // namespace rollcall::nodes
