#pragma once

#include "services/providers/common/cloud.h"

namespace rollcall::aks {

// Returns the flags for AKS, and a factory for the clients that they configure.
Cloud NewCloud();

}  // namespace rollcall::aks
