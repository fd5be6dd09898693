#pragma once

// Measures how long a pool's machines take to enter and leave service, and estimates when a rollout
// will finish. docs/guides/history.md describes the method.

#include <optional>
#include <vector>

#include "services/providers/common/findings.h"

namespace rollcall {

// Returns nullopt for fewer than two samples, since one sample is not representative.
std::optional<absl::Duration> MedianDuration(std::vector<absl::Duration> durations);

// The duration beyond which a machine is reported as slow.
absl::Duration SlowThreshold(absl::Duration median);

// The next five functions require `state.progress`.

// Records the duration of each machine that has entered or left service, and starts timing those
// that are newly in flight.
void TrackMachines(const Findings& findings, absl::Time now, RolloutState& state);
// Stops the rollout's clock until TrackMachines() finds the pool active again.
void PauseRollout(absl::Time since, RolloutState& state);
// Recomputes the estimate if the remaining work has changed or the estimated time has passed, and
// schedules a re-evaluation for that time.
void UpdateEstimate(Findings& findings, absl::Time now, RolloutState& state);
// Saves the concurrency of a rollout that has just finished, for estimating the next one.
void RecordConcurrency(absl::Time now, RolloutState& state);
// The current rollout, with the pool's median arrival and departure durations.
v1::Rollout WithMedianDurations(const RolloutState& state);

// Adds a warning for each in-flight machine that is far slower than the median, and schedules a
// re-evaluation for when the next one could be.
void ReportSlowMachines(const RolloutState& state, absl::Time now, Findings& findings);

}  // namespace rollcall
