#pragma once

#include "services/providers/common/cloud.h"

namespace rollcall::gke {

// GKE's flags, and the client that they configure.
Cloud NewCloud();

}  // namespace rollcall::gke
