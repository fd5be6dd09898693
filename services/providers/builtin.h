#pragma once

// The providers that CMakeLists.txt, beside this file, lists.

#include <vector>

#include "services/providers/common/cloud.h"
#include "services/providers/common/providers.h"

namespace rollcall {

const Providers& BuiltinProviders();

// The same, with the pool kinds that these files define. INVALID_ARGUMENT if a file is wrong.
absl::StatusOr<std::unique_ptr<Providers>> ProvidersWithKinds(
    const std::vector<std::string>& paths);

// The clouds of those providers that have an API client.
const std::vector<Cloud>& BuiltinClouds();

}  // namespace rollcall
