#pragma once

// The parts of ListRollouts that reports share.

#include "services/server/history/history.h"

namespace rollcall {

// Returns the pools and clusters that `target` selects, with the pools of those clusters. For a
// target without a kind, the result is empty, which means all pools.
absl::StatusOr<std::vector<KnownObject>> PoolsOf(const HistoryReader& history_reader,
                                                 const v1::Target& target,
                                                 const AccessScope& access);

// The log has a rollout's losses only once it has ended. This adds those up to `now`, from the
// entry of its pool's last verdict.
void UpdateRunningRollout(const PoolEntry& last, absl::Time now, v1::Rollout& rollout);

}  // namespace rollcall
