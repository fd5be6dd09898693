#pragma once

#include <map>
#include <vector>

#include "services/server/history/timeline.h"

namespace rollcall {

// A period in which a machine had one cause.
struct CauseSpan {
  v1::Cause cause;
  absl::Time start;
  absl::Time end = absl::InfiniteFuture();
};
// Keyed like a MachineMap.
using CausesByUid = std::map<uint64_t, std::vector<CauseSpan>>;

// Computes each lane's time at each stage and its lost time, and adds up to `query.max_machines`
// lanes to `timeline`. The timeline's gaps must already be set.
void MeasureLanes(std::vector<v1::Lane> lanes, const CausesByUid& causes,
                  const TimelineQuery& query, v1::Timeline& timeline);

}  // namespace rollcall
