#pragma once

#include <memory>
#include <vector>

#include "services/providers/common/provider.h"

namespace rollcall::nodes {

// The provider for Nodes. It reads them as evidence for every rule, and judges the groups of Nodes
// that belong to no other provider's pool.
std::unique_ptr<Provider> NewProvider();

}  // namespace rollcall::nodes
