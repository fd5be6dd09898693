#pragma once

#include <memory>

#include "services/providers/common/provider.h"

namespace rollcall::eks {

// Returns the provider for clusters and managed node groups in the EKS API.
std::unique_ptr<Provider> NewProvider();

}  // namespace rollcall::eks
