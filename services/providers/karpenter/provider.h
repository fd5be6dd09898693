#pragma once

#include <memory>

#include "services/providers/common/provider.h"

namespace rollcall::karpenter {

// Returns the provider for Karpenter v1 and v1beta1. It also covers any cloud's NodeClass, and
// Deployments whose pods wait for Karpenter.
std::unique_ptr<Provider> NewProvider();

}  // namespace rollcall::karpenter
