#pragma once

#include <memory>

#include "services/providers/common/provider.h"

namespace rollcall::karpenter {

// Karpenter v1 and v1beta1, with any cloud's NodeClass, and the Deployments that wait for it.
std::unique_ptr<Provider> NewProvider();

}  // namespace rollcall::karpenter
