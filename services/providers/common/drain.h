#pragma once

// What keeps a Node from being drained, whoever drains it. See docs/reference/drains.md.

#include "services/fleet/view.h"
#include "services/providers/common/findings.h"

namespace rollcall::workloads {

inline constexpr absl::string_view kDoNotDisrupt = "karpenter.sh/do-not-disrupt";

// Whether the Node is cordoned, marked for replacement or being removed.
bool IsDueForDrain(const Object& node);

// Reports the pods that cannot leave `nodes`, and the volumes that will not detach from them, with
// one finding for each cause. The caller must have demanded their BoundPods.
void ReportDrainObstacles(View& view, const View::Objects& nodes, Findings& findings);

// Warns of the pods on `nodes` that a drain would take out of service, or lose for good.
void ReportFragilePods(View& view, const View::Objects& nodes, Findings& findings);

}  // namespace rollcall::workloads
