#pragma once

// The EKS rules, which docs/providers/eks.md describes.

#include "services/fleet/view.h"
#include "services/providers/common/findings.h"

namespace rollcall::eks {

Findings JudgeCluster(View& view, const Object& cluster);
Findings JudgeNodeGroup(View& view, const Object& group);

}  // namespace rollcall::eks
