#pragma once

#include <vector>

#include "services/server/history/timeline.h"

namespace rollcall {

// Computes each lane's time at each stage and its lost time, and adds up to `query.max_machines`
// lanes to `timeline`. The timeline's gaps must already be set.
void MeasureLanes(std::vector<v1::Lane> lanes, const TimelineQuery& query, v1::Timeline& timeline);

}  // namespace rollcall
