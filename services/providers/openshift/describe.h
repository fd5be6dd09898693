#pragma once

#include <string>

#include "services/fleet/object.h"

namespace rollcall::openshift {

// "provisioned, with no Node yet"; "wants 3; reports 3, 2 ready".
std::string DescribeObject(const Object& object);

}  // namespace rollcall::openshift
