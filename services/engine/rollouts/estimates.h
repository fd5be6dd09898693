#pragma once

// How long a pool's machines take, and so how long its rollout will. docs/guides/history.md has the
// method.

#include <optional>
#include <vector>

#include "services/providers/common/findings.h"

namespace rollcall {

// The median. One machine makes no habit, so there is none for fewer than two.
std::optional<absl::Duration> MedianDuration(std::vector<absl::Duration> lengths);

// Whoever takes longer than this is far slower than usual.
absl::Duration SlowAfter(absl::Duration usual);

// These need `memory.progress`.

// Times each machine that has come into service or left, and notes those that have set out.
void FollowMachines(const Findings& findings, absl::Time now, RolloutState& memory);
// Stops the rollout's clock, until FollowMachines() finds the pool at work.
void Pause(absl::Time since, RolloutState& memory);
// Makes a new estimate if there has been a step or the last has run out, and asks for a look then.
void UpdateEstimate(Findings& findings, absl::Time now, RolloutState& memory);
// Keeps the pace of a rollout that has just finished, for the next.
void RecordConcurrency(absl::Time now, RolloutState& memory);
// The rollout, with the pool's usual times.
v1::Rollout WithMedianDurations(const RolloutState& memory);

// Warns of machines that are far slower than usual, and asks for a look when another could be.
void ReportSlowMachines(const RolloutState& memory, absl::Time now, Findings& findings);

}  // namespace rollcall
