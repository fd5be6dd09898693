#include "services/engine/rollouts/losses.h"

#include <absl/algorithm/container.h>
#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/engine/rollouts/causes.h"
#include "services/engine/rollouts/estimates.h"
#include "services/engine/rollouts/lost_time.h"

namespace rollcall {
namespace {

using Machine = v1::Machine;
using MachineTimes = v1::LossState::MachineTimes;
using CauseTime = v1::LossState::CauseTime;

// All of this state is stored with each verdict, so it is kept small.
constexpr int kMaxNamedMachines = 20;
constexpr int kMaxSummedLosses = 20;
constexpr int kMaxCausesPerMachine = 3;
constexpr int kMaxStageSamples = 32;

// A Node that is not ready this soon after its creation is still joining.
constexpr absl::Duration kMaxNewNodeAge = absl::Minutes(1);

bool IsLeaving(Machine::Stage stage) { return absl::c_linear_search(kLeavingStages, stage); }

MedianDurations MediansOf(const v1::Rollout& rollout) {
  MedianDurations medians;
  if (rollout.has_usual_arrival()) medians.arrival = FromProto(rollout.usual_arrival());
  if (rollout.has_usual_departure()) medians.departure = FromProto(rollout.usual_departure());
  return medians;
}

// Adds the time up to `now` to the machine's present stage and cause.
void CountUntil(int64_t now, MachineTimes& times) {
  if (times.since() == 0) return;
  const int64_t elapsed = std::max<int64_t>(0, now - times.since());
  auto& durations = *times.mutable_stage_durations();
  if (durations.size() <= times.stage()) durations.Resize(times.stage() + 1, 0);
  durations[times.stage()] += elapsed;
  if (times.has_cause()) {
    CauseTime& current = *times.mutable_causes()->rbegin();
    current.set_duration(current.duration() + elapsed);
  }
  times.set_since(now);
}

bool IsShorter(const CauseTime& a, const CauseTime& b) { return a.duration() < b.duration(); }

bool HasCause(const MachineTimes& times, const v1::Cause* cause) {
  if (cause == nullptr || !times.has_cause()) return cause == nullptr && !times.has_cause();
  return IsSameCause(times.causes().rbegin()->cause(), *cause);
}

void SetCause(const v1::Cause* cause, MachineTimes& times) {
  times.set_has_cause(cause != nullptr);
  if (cause == nullptr) return;
  auto& causes = *times.mutable_causes();
  const auto known = absl::c_find_if(
      causes, [cause](const CauseTime& c) { return IsSameCause(c.cause(), *cause); });
  if (known != causes.end())
    return causes.SwapElements(static_cast<int>(known - causes.begin()), causes.size() - 1);
  if (causes.size() == kMaxCausesPerMachine) causes.erase(absl::c_min_element(causes, IsShorter));
  *causes.Add()->mutable_cause() = *cause;
}

// Nothing if the machine lost no time.
std::optional<v1::Loss> LossOf(const MachineTimes& times, const MedianDurations& medians) {
  MachineDurations machine;
  for (int stage = 0; stage < times.stage_durations_size(); ++stage) {
    machine.stages.Add(static_cast<Machine::Stage>(stage),
                       absl::Milliseconds(times.stage_durations(stage)));
  }
  for (const CauseTime& cause : times.causes())
    machine.AddCause(cause.cause(), absl::Milliseconds(cause.duration()));
  machine.discarded = times.is_new() && IsLeaving(times.stage());
  const std::optional<LostTime> lost = LostTimeOf(machine, medians);
  if (!lost) return std::nullopt;
  v1::Loss loss;
  *loss.mutable_duration() = ToProto(lost->duration);
  loss.set_machine(times.name());
  loss.set_machine_count(1);
  loss.set_stage(lost->stage);
  const CauseTime* longest = nullptr;
  for (const CauseTime& cause : times.causes()) {
    // Removal is no reason for having failed to join.
    if (!IsLeaving(lost->stage) && IsRemoval(cause.cause())) continue;
    if (longest == nullptr || IsShorter(*longest, cause)) longest = &cause;
  }
  if (machine.discarded) *loss.mutable_cause() = NeverJoinedCause();
  if (longest != nullptr) *loss.mutable_cause() = longest->cause();
  return loss;
}

// Adds `loss` to the one that has the same cause, whichever machine that was.
void AddToSums(v1::Loss loss, v1::Rollout& rollout) {
  loss.clear_machine();
  auto& sums = *rollout.mutable_losses();
  const auto find = [&] {
    return absl::c_find_if(sums, [&loss](const v1::Loss& sum) {
      return sum.stage() == loss.stage() && sum.state() == loss.state() &&
             IsSameCause(sum.cause(), loss.cause());
    });
  };
  if (sums.size() >= kMaxSummedLosses && find() == sums.end() && loss.has_cause()) {
    loss.mutable_cause()->clear_subject();
    loss.mutable_cause()->clear_description();
  }
  const auto sum = find();
  if (sum == sums.end()) return sums.Add(std::move(loss));
  *sum->mutable_duration() = ToProto(FromProto(sum->duration()) + FromProto(loss.duration()));
  sum->set_machine_count(sum->machine_count() + loss.machine_count());
}

// Reservoir sampling. The machine's hash stands in for a random number, so a replay gives the same.
void AddStageSamples(const MachineTimes& times, v1::Rollout& rollout) {
  for (int stage = 0; stage < times.stage_durations_size() && !times.partly_observed(); ++stage) {
    const int64_t duration = times.stage_durations(stage);
    if (duration == 0) continue;
    const auto known = absl::c_find_if(
        *rollout.mutable_stages(), [stage](const v1::StageTimes& s) { return s.stage() == stage; });
    v1::StageTimes& samples = known != rollout.stages().end() ? *known : *rollout.add_stages();
    samples.set_stage(static_cast<Machine::Stage>(stage));
    samples.set_count(samples.count() + 1);
    if (samples.milliseconds_size() < kMaxStageSamples) {
      samples.add_milliseconds(duration);
    } else if (const uint64_t slot = (times.uid_hash() >> 16U) % samples.count();
               slot < kMaxStageSamples) {
      samples.set_milliseconds(static_cast<int>(slot), duration);
    }
  }
}

void EndPoolLoss(int64_t now, v1::LossState& losses, v1::Rollout& rollout) {
  if (!losses.has_pool_loss()) return;
  v1::Loss loss = losses.pool_loss();
  const absl::Duration duration = absl::Milliseconds(now - losses.pool_since());
  *loss.mutable_duration() = ToProto(duration);
  if (duration >= absl::Seconds(1)) AddToSums(std::move(loss), rollout);
  losses.clear_pool_loss();
  losses.set_pool_since(now);
}

void EndGap(int64_t now, v1::LossState& losses, v1::Rollout& rollout) {
  if (losses.unobserved_since() == 0) return;
  *rollout.mutable_unobserved() =
      ToProto(FromProto(rollout.unobserved()) +
              absl::Milliseconds(std::max<int64_t>(0, now - losses.unobserved_since())));
  losses.clear_unobserved_since();
  losses.set_pool_since(now);
}

// Applies one evaluation of a pool to its LossState.
class LossTracker {
 public:
  LossTracker(const Findings& findings, absl::Time now, RolloutState& state)
      : findings_(findings),
        now_(absl::ToUnixMillis(now)),
        state_(state),
        losses_(*state.mutable_progress()->mutable_losses()),
        rollout_(*state.mutable_progress()->mutable_rollout()) {}

  void Run() {
    if (findings_.State() == v1::UNKNOWN) return BeginGap();
    const bool is_first = losses_.pool_since() == 0;
    missed_starts_ = losses_.unobserved_since() != 0 || (is_first && rollout_.start_unobserved());
    if (is_first) losses_.set_pool_since(now_);
    EndGap(now_, losses_, rollout_);
    TrackMachines();
    TrackPool();
  }

 private:
  void BeginGap() {
    if (losses_.unobserved_since() != 0) return;
    const int64_t since = std::max(state_.blind_since(), losses_.pool_since());
    for (MachineTimes& times : *losses_.mutable_in_flight()) {
      CountUntil(since, times);
      times.clear_since();
      times.set_partly_observed(true);
    }
    EndPoolLoss(since, losses_, rollout_);
    losses_.set_unobserved_since(since);
  }

  void TrackMachines() {
    auto& in_flight = *losses_.mutable_in_flight();
    const int known_count = in_flight.size();
    absl::flat_hash_map<uint64_t, int> unseen;
    for (int i = 0; i < known_count; ++i) unseen[in_flight[i].uid_hash()] = i;
    std::vector<bool> has_ended(known_count);

    for (const MachineFinding& machine : findings_.machines) {
      const bool in_service = machine.stage == Machine::READY;
      if (in_service && unseen.empty()) continue;
      const uint64_t uid_hash = StableHash(machine.record->uid());
      const auto known = unseen.extract(uid_hash);
      if (known.empty() && in_service) continue;
      MachineTimes& times = known.empty() ? Start(machine, uid_hash) : in_flight[known.mapped()];
      Update(machine, times);
      if (in_service) has_ended[known.mapped()] = true;
    }
    for (const auto& [uid_hash, index] : unseen) {
      CountUntil(now_, in_flight[index]);
      in_flight[index].set_stage(Machine::DELETING);
      has_ended[index] = true;
    }

    int kept = 0;
    for (int i = 0; i < in_flight.size(); ++i) {
      if (i < known_count && has_ended[i]) {
        End(std::move(in_flight[i]));
      } else {
        in_flight.SwapElements(kept++, i);
      }
    }
    in_flight.DeleteSubrange(kept, in_flight.size() - kept);
  }

  MachineTimes& Start(const MachineFinding& machine, uint64_t uid_hash) {
    const bool is_new_node =
        machine.stage == Machine::UNHEALTHY &&
        machine.record->category() == v1::Record::CATEGORY_NODE &&
        absl::FromUnixMillis(now_) - absl::FromUnixSeconds(machine.record->created()) <
            kMaxNewNodeAge;
    MachineTimes& times = *losses_.add_in_flight();
    times.set_uid_hash(uid_hash);
    times.set_stage(is_new_node ? Machine::JOINING : machine.stage);
    times.set_is_new(times.stage() == Machine::PROVISIONING || times.stage() == Machine::JOINING);
    times.set_partly_observed(missed_starts_);
    return times;
  }

  void Update(const MachineFinding& machine, MachineTimes& times) const {
    const bool still_joining = times.is_new() && times.stage() == Machine::JOINING &&
                               machine.stage == Machine::UNHEALTHY &&
                               machine.record->category() == v1::Record::CATEGORY_NODE;
    const Machine::Stage stage = still_joining ? Machine::JOINING : machine.stage;
    if (times.since() != 0 && stage == times.stage() && HasCause(times, machine.cause.get()))
      return;
    CountUntil(now_, times);
    times.set_since(now_);
    times.set_stage(stage);
    SetCause(machine.cause.get(), times);
    times.set_name(machine.record->name());
  }

  void End(MachineTimes times) {
    losses_.set_pool_since(now_);
    AddStageSamples(times, rollout_);
    // Until the medians are known, any machine may turn out to have been slow.
    const MedianDurations medians = MediansOf(WithMedianDurations(state_));
    const MedianDurations lowest{medians.arrival.value_or(absl::ZeroDuration()),
                                 medians.departure.value_or(absl::ZeroDuration())};
    if (!LossOf(times, lowest)) return;
    auto& ended = *losses_.mutable_ended();
    ended.Add(std::move(times));
    if (ended.size() <= kMaxNamedMachines) return;
    const auto lost = [&medians](const MachineTimes& each) {
      return FromProto(LossOf(each, medians).value_or(v1::Loss()).duration());
    };
    const auto least = absl::c_min_element(
        ended, [&lost](const MachineTimes& a, const MachineTimes& b) { return lost(a) < lost(b); });
    if (std::optional<v1::Loss> loss = LossOf(*least, medians))
      AddToSums(*std::move(loss), rollout_);
    ended.erase(least);
  }

  void TrackPool() {
    const v1::State state = findings_.State();
    const bool is_stopped =
        losses_.in_flight().empty() && (state == v1::HELD || state == v1::STALLED);
    const std::optional<v1::Cause> cause = is_stopped ? LeadingCause(findings_) : std::nullopt;
    const v1::Loss& current = losses_.pool_loss();
    if (cause && current.state() == state && IsSameCause(current.cause(), *cause)) return;
    EndPoolLoss(now_, losses_, rollout_);
    if (!cause) return;
    losses_.mutable_pool_loss()->set_state(state);
    *losses_.mutable_pool_loss()->mutable_cause() = *cause;
    // A stall is reported only after a while, and that time is lost too.
    int64_t since = now_;
    for (const Finding& finding : findings_.all) {
      if (finding.blocks() && finding.state() == v1::STALLED && finding.since())
        since = std::min(since, absl::ToUnixMillis(*finding.since()));
    }
    losses_.set_pool_since(std::max({since, losses_.pool_since(), state_.progress().last_step()}));
  }

  const Findings& findings_;
  const int64_t now_;
  RolloutState& state_;
  v1::LossState& losses_;
  v1::Rollout& rollout_;
  bool missed_starts_ = false;
};

}  // namespace

void TrackLosses(const Findings& findings, absl::Time now, RolloutState& state) {
  if (state.progress().rollout().causes_recorded()) LossTracker(findings, now, state).Run();
}

v1::Rollout WithLosses(const RolloutState& state, absl::Time now, bool finished) {
  const int64_t now_ms = absl::ToUnixMillis(now);
  v1::Rollout rollout = WithMedianDurations(state);
  v1::LossState losses = state.progress().losses();
  EndPoolLoss(now_ms, losses, rollout);
  EndGap(now_ms, losses, rollout);
  for (MachineTimes& times : *losses.mutable_in_flight()) {
    CountUntil(now_ms, times);
    if (finished) AddStageSamples(times, rollout);
  }

  std::vector<v1::Loss> of_machines;
  for (const auto* list : {&losses.ended(), &losses.in_flight()}) {
    for (const MachineTimes& times : *list) {
      if (std::optional<v1::Loss> loss = LossOf(times, MediansOf(rollout)))
        of_machines.push_back(*std::move(loss));
    }
  }
  const auto is_larger = [](const v1::Loss& a, const v1::Loss& b) {
    return FromProto(a.duration()) > FromProto(b.duration());
  };
  absl::c_stable_sort(of_machines, is_larger);
  for (; of_machines.size() > kMaxNamedMachines; of_machines.pop_back())
    AddToSums(std::move(of_machines.back()), rollout);
  for (v1::Loss& loss : of_machines) *rollout.add_losses() = std::move(loss);
  absl::c_stable_sort(*rollout.mutable_losses(), is_larger);
  return rollout;
}

}  // namespace rollcall
