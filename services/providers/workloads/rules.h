#pragma once

#include "services/fleet/view.h"
#include "services/providers/common/findings.h"
#include "services/providers/common/workload.h"

namespace rollcall::workloads {

// `object` is a StatefulSet or a DaemonSet.
const Rollout& RolloutOf(const Object& object);
Findings JudgeWorkload(View& view, const Object& object);

}  // namespace rollcall::workloads
