#pragma once

#include <string>

#include "services/fleet/object.h"

namespace rollcall::cluster_api {

// Summarizes an object for the history, such as "draining, v1.31.4" or
// "wants 3 on v1.32.1; reports 4, 3 ready".
std::string DescribeObject(const Object& object);

}  // namespace rollcall::cluster_api
