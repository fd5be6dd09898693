#pragma once

#include <memory>

#include "services/providers/common/provider.h"

namespace rollcall::example {

// Pools of an imaginary cloud, whose API answers
//   {"examplePools": [{"account": "shop", "zone": "north", "cluster": "edge", "name": "web",
//                      "state": "DONE"}], "unreachableZones": []}
std::unique_ptr<Provider> NewProvider();

}  // namespace rollcall::example
