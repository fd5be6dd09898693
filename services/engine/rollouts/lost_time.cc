#include "services/engine/rollouts/lost_time.h"

#include "services/engine/rollouts/causes.h"
#include "services/engine/rollouts/estimates.h"

namespace rollcall {
namespace {

using Machine = v1::Machine;

absl::Duration Excess(absl::Duration spent, std::optional<absl::Duration> median) {
  return median && spent >= SlowThreshold(*median) ? spent - *median : absl::ZeroDuration();
}

}  // namespace

void StageDurations::Add(Machine::Stage stage, absl::Duration duration) {
  if (Machine::Stage_IsValid(stage)) durations_[stage] += duration;
}

absl::Duration StageDurations::Of(Stages stages) const {
  absl::Duration sum;
  for (const Machine::Stage stage : stages) sum += durations_[stage];
  return sum;
}

Machine::Stage StageDurations::Longest(Stages stages) const {
  return std::max(
      stages, [this](Machine::Stage a, Machine::Stage b) { return durations_[a] < durations_[b]; });
}

void MachineDurations::AddCause(const v1::Cause& cause, absl::Duration duration) {
  if (IsLateStep(cause)) {
    was_late = true;
  } else {
    with_cause += duration;
  }
}

std::optional<LostTime> LostTimeOf(const MachineDurations& machine,
                                   const MedianDurations& medians) {
  constexpr absl::Duration kNone = absl::ZeroDuration();
  const StageDurations& stages = machine.stages;
  const absl::Duration failing = Excess(stages.Of(kFailingStages), kNone);
  const bool never_joined = machine.discarded && failing == kNone;
  absl::Duration arriving =
      Excess(stages.Of(kArrivingStages), never_joined ? kNone : medians.arrival);
  absl::Duration leaving = Excess(stages.Of(kLeavingStages), medians.departure);
  // There may be no median yet, and if one cause holds up every machine, it is as slow as they are.
  if (arriving + leaving == kNone) {
    const bool mostly_arriving = stages.Of(kArrivingStages) > stages.Of(kLeavingStages);
    const absl::Duration spent = stages.Of(mostly_arriving ? kArrivingStages : kLeavingStages);
    const absl::Duration held_up = std::min(spent, machine.with_cause - stages.Of(kFailingStages));
    (mostly_arriving ? arriving : leaving) = Excess(machine.was_late ? spent : held_up, kNone);
  }
  const absl::Duration largest = std::max({failing, arriving, leaving});
  if (largest == kNone) return std::nullopt;
  return LostTime{failing + arriving + leaving,
                  stages.Longest(largest == failing
                                     ? kFailingStages
                                     : (largest == arriving ? kArrivingStages : kLeavingStages))};
}

}  // namespace rollcall
