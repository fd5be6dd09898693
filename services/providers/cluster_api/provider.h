#pragma once

#include <memory>

#include "services/providers/common/provider.h"

namespace rollcall::cluster_api {

// The provider for Cluster API v1beta1 and v1beta2, with any control plane that follows the
// contract.
std::unique_ptr<Provider> NewProvider();

}  // namespace rollcall::cluster_api
