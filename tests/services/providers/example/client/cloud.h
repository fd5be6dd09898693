#pragma once

#include "services/providers/common/cloud.h"

namespace rollcall::example {

Cloud NewCloud();

}  // namespace rollcall::example
