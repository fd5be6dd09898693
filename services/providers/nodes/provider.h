#pragma once

#include <memory>
#include <vector>

#include "services/providers/common/provider.h"

namespace rollcall::nodes {

// Reads Nodes, as evidence for every rule, and judges the groups of those that no other provider
// counts in a pool.
std::unique_ptr<Provider> NewProvider();

}  // namespace rollcall::nodes
