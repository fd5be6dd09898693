#pragma once

#include <optional>

#include "services/server/history/history.h"

namespace rollcall {

struct TimelineQuery {
  absl::Time start;
  absl::Time end;
  int max_machines = 0;
  // The durations that each machine is compared with. If unset, they are computed from the machines
  // in the time range.
  std::optional<absl::Duration> median_arrival;
  std::optional<absl::Duration> median_departure;
};

// Builds one pool's timeline from the log. If `last` is not null, it receives the entry of the
// pool's last verdict in the time range.
absl::StatusOr<v1::Timeline> ReadTimeline(const Store& store, const KnownObject& pool,
                                          const TimelineQuery& query,
                                          std::shared_ptr<const PoolEntry>* last = nullptr);

}  // namespace rollcall
