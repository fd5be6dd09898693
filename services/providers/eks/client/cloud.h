#pragma once

#include "services/providers/common/cloud.h"

namespace rollcall::eks {

// Returns the flags for EKS, and a factory for the clients that they configure.
Cloud NewCloud();

}  // namespace rollcall::eks
