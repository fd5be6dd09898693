#pragma once

#include "services/fleet/records.h"

namespace rollcall::example {

inline constexpr const char* kCloudName = "example";
inline constexpr Kind kPool{"example.test", "ExamplePool"};

}  // namespace rollcall::example
