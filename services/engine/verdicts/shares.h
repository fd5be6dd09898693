#pragma once

#include <vector>

#include "services/providers/common/findings.h"

namespace rollcall {

// A pool's desired and ready machines by zone. In a single-zone pool, all desired machines count in
// that zone. Otherwise each counts in its current zone, and those not yet created have no zone.
std::vector<v1::Share> SharesOf(const Findings& findings);

}  // namespace rollcall
