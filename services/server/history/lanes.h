#pragma once

#include <vector>

#include "services/server/history/timeline.h"

namespace rollcall {

// Gives each lane its time at each stage and the time that it lost, and puts into `timeline`, whose
// gaps must be there already, as many as the query allows.
void MeasureLanes(std::vector<v1::Lane> lanes, const TimelineQuery& query, v1::Timeline& timeline);

}  // namespace rollcall
