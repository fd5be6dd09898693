#pragma once

#include "services/fleet/view.h"
#include "services/providers/common/findings.h"

namespace rollcall::workloads {

// Whether the DaemonSet's controller wants a pod on the Node.
bool ShouldRunOn(const Object& daemon_set, const Object& node);

// Reports each of `nodes` that should have a ready, current pod of the DaemonSet, and has none. The
// caller must have demanded its DaemonPods.
void CheckDaemonPods(View& view, const Object& daemon_set, const View::Objects& nodes,
                     Findings& findings);

}  // namespace rollcall::workloads
