#pragma once

#include <memory>

#include "services/providers/common/provider.h"

namespace rollcall::workloads {

// Reads what runs on the Nodes, and what protects it from a drain. StatefulSets and DaemonSets are
// its targets.
std::unique_ptr<Provider> NewProvider();

}  // namespace rollcall::workloads
