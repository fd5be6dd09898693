#pragma once

#include <vector>

#include "services/providers/common/findings.h"

namespace rollcall {

// A pool's desired and ready machines by zone. A pool with one zone wants them all there. Otherwise
// they are wanted where they are, and those still to come have no zone.
std::vector<v1::Share> SharesOf(const Findings& findings);

}  // namespace rollcall
