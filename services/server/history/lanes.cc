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
constexpr Stages kTroubled = {Machine::FAILED, Machine::UNHEALTHY};

// Time by stage.
class Tally {
 public:
  void Add(Machine::Stage stage, absl::Duration length) {
    if (Machine::Stage_IsValid(stage)) lengths_[stage] += length;
  }
  absl::Duration Of(Stages stages) const {
    absl::Duration sum;
    for (const Machine::Stage stage : stages) sum += lengths_[stage];
    return sum;
  }
  Machine::Stage Longest(Stages stages) const {
    return std::max(
        stages, [this](Machine::Stage a, Machine::Stage b) { return lengths_[a] < lengths_[b]; });
  }

 private:
  std::array<absl::Duration, Machine::Stage_ARRAYSIZE> lengths_;
};

bool HasServed(const v1::Lane& lane) {
  return lane.machine().stage() == Machine::READY ||
         absl::c_any_of(lane.spans(),
                        [](const auto& span) { return span.stage() == Machine::READY; });
}

// Sets the lane's times, and returns those of them that were observed.
Tally Measure(const v1::Timeline& timeline, v1::Lane& lane) {
  // Where only Nodes are seen, a new one is not ready while it joins.
  if (lane.added() && !lane.spans().empty() && lane.spans(0).stage() == Machine::UNHEALTHY)
    lane.mutable_spans(0)->set_stage(Machine::JOINING);
  Tally all;
  Tally observed;
  for (const v1::Lane::Span& span : lane.spans()) {
    const absl::Time start = FromProto(span.start_time());
    const absl::Time end = FromProto(span.end_time());
    absl::Duration length = end - start;
    all.Add(span.stage(), length);
    for (const v1::Period& gap : timeline.gaps()) {
      length -= std::max(absl::ZeroDuration(), std::min(end, FromProto(gap.end_time())) -
                                                   std::max(start, FromProto(gap.start_time())));
    }
    observed.Add(span.stage(), length);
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

void FindLoss(const Tally& tally, std::optional<absl::Duration> usual_arrival,
              std::optional<absl::Duration> usual_departure, v1::Lane& lane) {
  const auto excess = [&tally](Stages stages, std::optional<absl::Duration> usual) {
    return usual && tally.Of(stages) >= SlowAfter(*usual) ? tally.Of(stages) - *usual
                                                          : absl::ZeroDuration();
  };
  const absl::Duration trouble = excess(kTroubled, absl::ZeroDuration());
  const bool given_up = lane.added() && !HasServed(lane) &&
                        (lane.removed() || tally.Of(kLeaving) > absl::ZeroDuration());
  const bool in_vain = given_up && trouble == absl::ZeroDuration();
  const absl::Duration arriving = excess(kArriving, in_vain ? absl::ZeroDuration() : usual_arrival);
  const absl::Duration leaving = excess(kLeaving, usual_departure);
  const absl::Duration most = std::max({trouble, arriving, leaving});
  if (most == absl::ZeroDuration()) return;
  *lane.mutable_lost() = ToProto(trouble + arriving + leaving);
  lane.set_lost_in(
      tally.Longest(most == trouble ? kTroubled : (most == arriving ? kArriving : kLeaving)));
}

absl::Time FirstMove(const v1::Lane& lane) {
  for (const v1::Lane::Span& span : lane.spans()) {
    if (lane.added() || span.stage() != Machine::READY) return FromProto(span.start_time());
  }
  return lane.removed() && !lane.spans().empty() ? FromProto(lane.spans().rbegin()->end_time())
                                                 : absl::InfiniteFuture();
}

}  // namespace

void MeasureLanes(std::vector<v1::Lane> lanes, const TimelineQuery& query, v1::Timeline& timeline) {
  std::vector<Tally> tallies;
  std::vector<absl::Duration> arrivals;
  std::vector<absl::Duration> departures;
  for (v1::Lane& lane : lanes) {
    const Tally& tally = tallies.emplace_back(Measure(timeline, lane));
    if (!HasServed(lane) || tally.Of(kTroubled) > absl::ZeroDuration()) continue;
    if (tally.Of(kArriving) > absl::ZeroDuration() && lane.machine().stage() == Machine::READY)
      arrivals.push_back(tally.Of(kArriving));
    if (tally.Of(kLeaving) > absl::ZeroDuration() && lane.removed())
      departures.push_back(tally.Of(kLeaving));
  }
  const auto arrival =
      query.usual_arrival ? query.usual_arrival : MedianDuration(std::move(arrivals));
  const auto departure =
      query.usual_departure ? query.usual_departure : MedianDuration(std::move(departures));
  for (size_t i = 0; i < lanes.size(); ++i) FindLoss(tallies[i], arrival, departure, lanes[i]);

  const auto in_order = [](const v1::Lane& a, const v1::Lane& b) {
    return std::tuple(FirstMove(a), a.added(), absl::string_view(a.machine().name())) <
           std::tuple(FirstMove(b), b.added(), absl::string_view(b.machine().name()));
  };
  timeline.set_machine_count(static_cast<int32_t>(lanes.size()));
  if (std::ssize(lanes) > query.max_machines) {
    absl::c_sort(lanes, [&in_order](const v1::Lane& a, const v1::Lane& b) {
      const absl::Duration more = FromProto(a.lost()) - FromProto(b.lost());
      return more != absl::ZeroDuration() ? more > absl::ZeroDuration() : in_order(a, b);
    });
    lanes.resize(query.max_machines);
  }
  absl::c_sort(lanes, in_order);
  for (v1::Lane& lane : lanes) *timeline.add_machines() = std::move(lane);
}

}  // namespace rollcall
