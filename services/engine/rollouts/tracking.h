#pragma once

#include <vector>

#include "services/providers/common/findings.h"

namespace rollcall {

// Updates `state` from one evaluation of a pool. Returns the rollouts that must be logged: those
// that ended, began, or changed kind or version. It is independent of the provider, and idempotent
// for the same findings.
std::vector<v1::Rollout> TrackRollout(const v1::ObjectRef& object, const v1::Record& pool,
                                      Findings& findings, absl::Time evidence_as_of, absl::Time now,
                                      RolloutState& state);

// The rollout's ID in the API. It is derived, so that rollouts of any release have one.
std::string RolloutId(const v1::Rollout& rollout);

// Whether the log has an unfinished rollout for this pool.
bool IsRolling(const RolloutState& state);

// Returns the current rollout with its outcome and end time set.
v1::Rollout EndedRollout(const RolloutState& state, v1::Rollout::Outcome outcome, absl::Time now);

}  // namespace rollcall
