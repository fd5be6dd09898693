#pragma once

// The AKS rules, which docs/providers/aks.md describes.

#include "aks/payload.pb.h"
#include "services/fleet/view.h"
#include "services/providers/common/findings.h"

namespace rollcall::aks {

// Whether the last operation worked. That may have been a stop.
bool HasSucceeded(const State& state);

Findings JudgeCluster(View& view, const Object& cluster);
Findings JudgeNodePool(View& view, const Object& pool);

}  // namespace rollcall::aks
