#pragma once

#include <string>

#include "services/fleet/object.h"

namespace rollcall::openshift {

// Returns a one-line summary, such as "Provisioned, with no Node yet" or "wants 3; reports 3, 2
// ready".
std::string DescribeObject(const Object& object);

}  // namespace rollcall::openshift
