#pragma once

#include <optional>

#include "services/fleet/view.h"
#include "services/providers/common/findings.h"

namespace rollcall {

// Returns the pool's state after one more evaluation. Idempotent for the same findings.
//
// The stall timer restarts when the spec is edited, or when the remaining work reaches a new low
// since the last edit or setback. Replacing a machine that never joined therefore does not restart
// it. Time spent HELD or UNKNOWN does not count. With no previous state, the timer starts from the
// newest timestamp on the machines.
PoolState UpdatePoolState(const PoolState& before, const Findings& findings,
                          absl::Time evidence_as_of, absl::Time now);

// Adds a STALLED finding if the pool has stalled, and otherwise schedules a re-evaluation for when
// it could. `stall_after` is the caller's override, if any.
void CheckProgress(View& view, const v1::Record& pool, const PoolState& pool_state,
                   std::optional<absl::Duration> stall_after, Findings& findings);

// The part of CheckProgress() that handles findings with their own stall timer.
void CheckFindingTimers(absl::Time now, std::optional<absl::Duration> stall_after,
                        Findings& findings);

}  // namespace rollcall
