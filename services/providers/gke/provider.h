#pragma once

#include <memory>

#include "services/providers/common/provider.h"

namespace rollcall::gke {

// Returns the provider for clusters and node pools in the GKE API.
std::unique_ptr<Provider> NewProvider();

}  // namespace rollcall::gke
