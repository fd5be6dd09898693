#pragma once

#include <memory>
#include <vector>

#include "services/providers/common/provider.h"

namespace rollcall::nodes {

// Reads Nodes, as evidence for every rule, and judges the groups of those that none of `others`
// owns. They must outlive it.
std::unique_ptr<Provider> NewProvider(const std::vector<std::unique_ptr<Provider>>& others);

}  // namespace rollcall::nodes
