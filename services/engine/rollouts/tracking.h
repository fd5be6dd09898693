#pragma once

#include <vector>

#include "services/providers/common/findings.h"

namespace rollcall {

// Takes one more look at a pool into `memory`, and returns the rollouts of which the log must hear:
// those that ended, began, or turned out to be of another kind or version. It knows no provider,
// and looking again at the same findings changes nothing.
std::vector<v1::Rollout> TrackRollout(const v1::ObjectRef& object, const v1::Record& pool,
                                      Findings& findings, absl::Time evidence_as_of, absl::Time now,
                                      RolloutState& memory);

// Whether the log has a rollout of this pool that has not ended.
bool IsRolling(const RolloutState& memory);

// That rollout, ended.
v1::Rollout Ended(const RolloutState& memory, v1::Rollout::Outcome outcome, absl::Time now);

}  // namespace rollcall
