#pragma once

#include <memory>

#include "services/providers/common/provider.h"

namespace rollcall::openshift {

// Returns the provider for OpenShift's Machine API, Machine Config Operator and ClusterVersion.
std::unique_ptr<Provider> NewProvider();

}  // namespace rollcall::openshift
