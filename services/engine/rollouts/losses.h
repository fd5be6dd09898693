#pragma once

// Adds up where a rollout's time goes while it runs. The totals are stored with the rollout, so a
// report need not read its timeline, and they outlast the timeline's retention.

#include "rollcall/stored_types.h"
#include "services/providers/common/findings.h"

namespace rollcall {

// Updates `state` from one evaluation, after TrackRollout() and AssignCauses(). It changes `state`
// only if a stage or a cause has changed.
void TrackLosses(const Findings& findings, absl::Time now, RolloutState& state);

// The current rollout, with its medians, and its losses and stage times up to `now`. With
// `finished`, the machines in flight have completed their stages.
v1::Rollout WithLosses(const RolloutState& state, absl::Time now, bool finished);

}  // namespace rollcall
