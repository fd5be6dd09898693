#include "services/server/history/lanes.h"

#include <absl/algorithm/container.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/engine/rollouts/causes.h"
#include "services/engine/rollouts/estimates.h"
#include "services/engine/rollouts/lost_time.h"

namespace rollcall {
namespace {

using Machine = v1::Machine;

bool WasEverReady(const v1::Lane& lane) {
  return lane.machine().stage() == Machine::READY ||
         absl::c_any_of(lane.spans(),
                        [](const auto& span) { return span.stage() == Machine::READY; });
}

absl::Duration ObservedTime(const v1::Timeline& timeline, absl::Time start, absl::Time end) {
  absl::Duration duration = end - start;
  for (const v1::Period& gap : timeline.gaps()) {
    duration -= std::max(absl::ZeroDuration(), std::min(end, FromProto(gap.end_time())) -
                                                   std::max(start, FromProto(gap.start_time())));
  }
  return duration;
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
    all.Add(span.stage(), end - start);
    observed.Add(span.stage(), ObservedTime(timeline, start, end));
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

void SetLostTime(const v1::Timeline& timeline, const StageDurations& durations,
                 const std::vector<CauseSpan>& causes, const MedianDurations& medians,
                 v1::Lane& lane) {
  MachineDurations machine{
      .stages = durations,
      .discarded = lane.added() && !WasEverReady(lane) &&
                   (lane.removed() || durations.Of(kLeavingStages) > absl::ZeroDuration())};
  std::map<std::pair<std::string, std::string>, std::pair<absl::Duration, const v1::Cause*>> totals;
  for (const auto& [cause, start, end] : causes) {
    const absl::Duration duration =
        ObservedTime(timeline, start, std::min(end, FromProto(timeline.end_time())));
    machine.AddCause(cause, duration);
    totals.try_emplace({cause.code(), cause.subject()}, absl::ZeroDuration(), &cause)
        .first->second.first += duration;
  }
  const std::optional<LostTime> lost = LostTimeOf(machine, medians);
  if (!lost) return;
  *lane.mutable_lost() = ToProto(lost->duration);
  lane.set_lost_in(lost->stage);
  if (machine.discarded) *lane.mutable_cause() = NeverJoinedCause();
  const auto longest = absl::c_max_element(
      totals, [](const auto& a, const auto& b) { return a.second.first < b.second.first; });
  if (longest != totals.end()) *lane.mutable_cause() = *longest->second.second;
}

absl::Time FirstChangeTime(const v1::Lane& lane) {
  for (const v1::Lane::Span& span : lane.spans()) {
    if (lane.added() || span.stage() != Machine::READY) return FromProto(span.start_time());
  }
  return lane.removed() && !lane.spans().empty() ? FromProto(lane.spans().rbegin()->end_time())
                                                 : absl::InfiniteFuture();
}

}  // namespace

void MeasureLanes(std::vector<v1::Lane> lanes, const CausesByUid& causes,
                  const TimelineQuery& query, v1::Timeline& timeline) {
  std::vector<StageDurations> lane_durations;
  std::vector<absl::Duration> arrivals;
  std::vector<absl::Duration> departures;
  for (v1::Lane& lane : lanes) {
    const StageDurations& durations = lane_durations.emplace_back(Measure(timeline, lane));
    if (!WasEverReady(lane) || durations.Of(kFailingStages) > absl::ZeroDuration()) continue;
    if (durations.Of(kArrivingStages) > absl::ZeroDuration() &&
        lane.machine().stage() == Machine::READY)
      arrivals.push_back(durations.Of(kArrivingStages));
    if (durations.Of(kLeavingStages) > absl::ZeroDuration() && lane.removed())
      departures.push_back(durations.Of(kLeavingStages));
  }
  const auto arrival =
      query.median_arrival ? query.median_arrival : MedianDuration(std::move(arrivals));
  const auto departure =
      query.median_departure ? query.median_departure : MedianDuration(std::move(departures));
  const std::vector<CauseSpan> no_causes;
  for (size_t i = 0; i < lanes.size(); ++i) {
    const auto found = causes.find(StableHash(lanes[i].machine().uid()));
    SetLostTime(timeline, lane_durations[i], found != causes.end() ? found->second : no_causes,
                {arrival, departure}, lanes[i]);
  }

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
