#pragma once

#include <optional>

#include "services/server/history/history.h"

namespace rollcall {

struct TimelineQuery {
  absl::Time start;
  absl::Time end;
  int max_machines = 0;
  // What a machine is compared with. Where there is none, the other machines in the stretch serve.
  std::optional<absl::Duration> usual_arrival;
  std::optional<absl::Duration> usual_departure;
};

// Puts together what the log says of one pool. `last` gets its last verdict in the stretch.
absl::StatusOr<v1::Timeline> ReadTimeline(const Store& store, const KnownObject& pool,
                                          const TimelineQuery& query, v1::Verdict* last = nullptr);

}  // namespace rollcall
