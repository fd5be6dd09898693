#pragma once

#include <memory>

#include "services/providers/common/provider.h"

namespace rollcall::gke {

// Clusters and node pools, as the GKE API describes them.
std::unique_ptr<Provider> NewProvider();

}  // namespace rollcall::gke
