#pragma once

// The rule for how much time one machine lost. docs/guides/history.md describes it.

#include <array>
#include <initializer_list>
#include <optional>

#include <absl/time/time.h>

#include "rollcall/v1/verdict.pb.h"

namespace rollcall {

using Stages = std::initializer_list<v1::Machine::Stage>;
inline constexpr Stages kArrivingStages = {v1::Machine::PROVISIONING, v1::Machine::JOINING,
                                           v1::Machine::UPDATING};
inline constexpr Stages kLeavingStages = {v1::Machine::DRAINING, v1::Machine::DELETING};
inline constexpr Stages kFailingStages = {v1::Machine::FAILED, v1::Machine::UNHEALTHY};

// The time spent at each stage.
class StageDurations {
 public:
  void Add(v1::Machine::Stage stage, absl::Duration duration);
  absl::Duration Of(Stages stages) const;
  v1::Machine::Stage Longest(Stages stages) const;

 private:
  std::array<absl::Duration, v1::Machine::Stage_ARRAYSIZE> durations_;
};

// What was observed of one machine.
struct MachineDurations {
  StageDurations stages;
  absl::Duration with_cause;  // Other than a late step.
  bool was_late = false;      // See IsLateStep().
  bool discarded = false;     // It left without ever having been in service.

  void AddCause(const v1::Cause& cause, absl::Duration duration);
};

// How long the pool's machines usually take to enter and leave service, if that is known.
struct MedianDurations {
  std::optional<absl::Duration> arrival;
  std::optional<absl::Duration> departure;
};

struct LostTime {
  absl::Duration duration;
  v1::Machine::Stage stage;  // Where most of it was spent.
};

std::optional<LostTime> LostTimeOf(const MachineDurations& machine, const MedianDurations& medians);

}  // namespace rollcall
