#pragma once

#include <memory>

#include "services/providers/common/provider.h"

namespace rollcall::aks {

// Returns the provider for clusters and node pools in the AKS API.
std::unique_ptr<Provider> NewProvider();

}  // namespace rollcall::aks
