#pragma once

#include "services/providers/common/cloud.h"

namespace rollcall::gke {

// Returns GKE's flags, and a factory for the client that they configure.
Cloud NewCloud();

}  // namespace rollcall::gke
