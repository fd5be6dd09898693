#include "services/server/history/lanes.h"

#include <array>

#include <absl/algorithm/container.h>

#include "services/common/times.h"
#include "services/engine/rollouts/estimates.h"

namespace rollcall {
namespace {

using Machine = v1::Machine;
using Stages = std::initializer_list<Machine::Stage>;

constexpr Stages kArriving = {Machine::PROVISIONING, Machine::JOINING, Machine::UPDATING};
constexpr Stages kLeaving = {Machine::DRAINING, Machine::DELETING};
constexpr Stages kFailing = {Machine::FAILED, Machine::UNHEALTHY};

// The time spent at each stage.
class StageDurations {
 public:
  void Add(Machine::Stage stage, absl::Duration duration) {
    if (Machine::Stage_IsValid(stage)) durations_[stage] += duration;
  }
  absl::Duration Of(Stages stages) const {
    absl::Duration sum;
    for (const Machine::Stage stage : stages) sum += durations_[stage];
    return sum;
  }
  Machine::Stage Longest(Stages stages) const {
    return std::max(stages, [this](Machine::Stage a, Machine::Stage b) {
      return durations_[a] < durations_[b];
    });
  }

 private:
  std::array<absl::Duration, Machine::Stage_ARRAYSIZE> durations_;
};

bool WasEverReady(const v1::Lane& lane) {
  return lane.machine().stage() == Machine::READY ||
         absl::c_any_of(lane.spans(),
                        [](const auto& span) { return span.stage() == Machine::READY; });
}

// Sets the lane's stage durations, and returns them with the time in gaps subtracted.
StageDurations Measure(const v1::Timeline& timeline, v1::Lane& lane) {
  // If the provider has only Nodes, a new Node looks unhealthy while it is joining.
  if (lane.added() && !lane.spans().empty() && lane.spans(0).stage() == Machine::UNHEALTHY)
    lane.mutable_spans(0)->set_stage(Machine::JOINING);
  StageDurations all;
  StageDurations observed;
  for (const v1::Lane::Span& span : lane.spans()) {
    const absl::Time start = FromProto(span.start_time());
    const absl::Time end = FromProto(span.end_time());
    absl::Duration duration = end - start;
    all.Add(span.stage(), duration);
    for (const v1::Period& gap : timeline.gaps()) {
      duration -= std::max(absl::ZeroDuration(), std::min(end, FromProto(gap.end_time())) -
                                                     std::max(start, FromProto(gap.start_time())));
    }
    observed.Add(span.stage(), duration);
  }
  const auto set = [&](Machine::Stage stage, google::protobuf::Duration* (v1::Lane::*field)()) {
    if (all.Of({stage}) > absl::ZeroDuration()) *(lane.*field)() = ToProto(all.Of({stage}));
  };
  set(Machine::PROVISIONING, &v1::Lane::mutable_provisioning);
  set(Machine::JOINING, &v1::Lane::mutable_joining);
  set(Machine::UPDATING, &v1::Lane::mutable_updating);
  set(Machine::UNHEALTHY, &v1::Lane::mutable_unhealthy);
  set(Machine::FAILED, &v1::Lane::mutable_failed);
  set(Machine::DRAINING, &v1::Lane::mutable_draining);
  set(Machine::DELETING, &v1::Lane::mutable_deleting);
  return observed;
}

void SetLostTime(const StageDurations& durations, std::optional<absl::Duration> median_arrival,
                 std::optional<absl::Duration> median_departure, v1::Lane& lane) {
  const auto excess = [&durations](Stages stages, std::optional<absl::Duration> median) {
    return median && durations.Of(stages) >= SlowThreshold(*median) ? durations.Of(stages) - *median
                                                                    : absl::ZeroDuration();
  };
  const absl::Duration failing = excess(kFailing, absl::ZeroDuration());
  const bool discarded = lane.added() && !WasEverReady(lane) &&
                         (lane.removed() || durations.Of(kLeaving) > absl::ZeroDuration());
  const bool never_joined = discarded && failing == absl::ZeroDuration();
  const absl::Duration arriving =
      excess(kArriving, never_joined ? absl::ZeroDuration() : median_arrival);
  const absl::Duration leaving = excess(kLeaving, median_departure);
  const absl::Duration largest = std::max({failing, arriving, leaving});
  if (largest == absl::ZeroDuration()) return;
  *lane.mutable_lost() = ToProto(failing + arriving + leaving);
  lane.set_lost_in(durations.Longest(
      largest == failing ? kFailing : (largest == arriving ? kArriving : kLeaving)));
}

absl::Time FirstChangeTime(const v1::Lane& lane) {
  for (const v1::Lane::Span& span : lane.spans()) {
    if (lane.added() || span.stage() != Machine::READY) return FromProto(span.start_time());
  }
  return lane.removed() && !lane.spans().empty() ? FromProto(lane.spans().rbegin()->end_time())
                                                 : absl::InfiniteFuture();
}

}  // namespace

void MeasureLanes(std::vector<v1::Lane> lanes, const TimelineQuery& query, v1::Timeline& timeline) {
  std::vector<StageDurations> lane_durations;
  std::vector<absl::Duration> arrivals;
  std::vector<absl::Duration> departures;
  for (v1::Lane& lane : lanes) {
    const StageDurations& durations = lane_durations.emplace_back(Measure(timeline, lane));
    if (!WasEverReady(lane) || durations.Of(kFailing) > absl::ZeroDuration()) continue;
    if (durations.Of(kArriving) > absl::ZeroDuration() && lane.machine().stage() == Machine::READY)
      arrivals.push_back(durations.Of(kArriving));
    if (durations.Of(kLeaving) > absl::ZeroDuration() && lane.removed())
      departures.push_back(durations.Of(kLeaving));
  }
  const auto arrival =
      query.median_arrival ? query.median_arrival : MedianDuration(std::move(arrivals));
  const auto departure =
      query.median_departure ? query.median_departure : MedianDuration(std::move(departures));
  for (size_t i = 0; i < lanes.size(); ++i)
    SetLostTime(lane_durations[i], arrival, departure, lanes[i]);

  const auto in_order = [](const v1::Lane& a, const v1::Lane& b) {
    return std::tuple(FirstChangeTime(a), a.added(), absl::string_view(a.machine().name())) <
           std::tuple(FirstChangeTime(b), b.added(), absl::string_view(b.machine().name()));
  };
  timeline.set_machine_count(static_cast<int32_t>(lanes.size()));
  if (std::ssize(lanes) > query.max_machines) {
    absl::c_sort(lanes, [&in_order](const v1::Lane& a, const v1::Lane& b) {
      const absl::Duration difference = FromProto(a.lost()) - FromProto(b.lost());
      return difference != absl::ZeroDuration() ? difference > absl::ZeroDuration()
                                                : in_order(a, b);
    });
    lanes.resize(query.max_machines);
  }
  absl::c_sort(lanes, in_order);
  for (v1::Lane& lane : lanes) *timeline.add_machines() = std::move(lane);
}

}  // namespace rollcall
