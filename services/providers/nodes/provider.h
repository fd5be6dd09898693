#pragma once

#include <memory>

#include "services/providers/provider.h"

namespace rollcall::nodes {

// Its record's alias is the provider ID, and its payload a nodes::Node.
inline constexpr Kind kNode{"", "Node"};

// Reads Kubernetes Nodes, as evidence for the other providers' rules.
std::unique_ptr<Provider> NewProvider();

}  // namespace rollcall::nodes
