#include "services/engine/rollouts/tracking.h"

#include <absl/algorithm/container.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/common/version.h"
#include "services/engine/rollouts/estimates.h"
#include "services/engine/rollouts/losses.h"

namespace rollcall {
namespace {

using Rollout = v1::Rollout;

// A pool first seen below this age, with no outdated machines, is still being created.
constexpr absl::Duration kMaxCreatingAge = absl::Hours(1);
// A pool first seen at or below this age counts as observed from its creation.
constexpr absl::Duration kMaxObservedStartAge = absl::Minutes(1);

// A node group's rollout begins with its first new Node, if an old one starts to leave this soon.
constexpr absl::Duration kMaxSurgeTime = absl::Minutes(30);

// False if either version is unknown.
bool VersionsDiffer(absl::string_view a, absl::string_view b) {
  return !a.empty() && !b.empty() && !SameVersion(a, b);
}

void KeepNewer(absl::string_view version, absl::string_view& newest) {
  if (newest.empty() || OlderVersion(newest, version)) newest = version;
}

// The newest desired version. A minor-only version such as 1.32 is not specific enough to count.
absl::string_view DesiredVersion(const Findings& findings) {
  absl::string_view newest;
  for (const std::string& version : findings.versions.desired) {
    if (Version::Parse(version).value_or(Version()).numbers.size() > 2) KeepNewer(version, newest);
  }
  return newest;
}

// A pool with no desired version is moving to the newest version among its up-to-date machines.
absl::string_view TargetVersion(const Findings& findings) {
  absl::string_view newest = DesiredVersion(findings);
  if (!newest.empty()) return newest;
  for (const MachineFinding& machine : findings.machines) {
    if (machine.up_to_date) KeepNewer(machine.version, newest);
  }
  return newest;
}

// The version that the pool is moving away from, or empty if there is no sign of one.
absl::string_view PreviousVersion(const Findings& findings) {
  const absl::string_view target = TargetVersion(findings);
  for (const MachineFinding& machine : findings.machines) {
    if (!machine.up_to_date && VersionsDiffer(machine.version, target)) return machine.version;
  }
  for (const std::string& version : findings.versions.reported) {
    if (VersionsDiffer(version, target)) return version;
  }
  if (findings.timing.operation && findings.lag) return findings.lag->pool_version();
  return "";
}

RolloutBaseline BaselineOf(const Findings& findings) {
  RolloutBaseline baseline;
  baseline.set_version(std::string(TargetVersion(findings)));
  baseline.set_size(findings.counts.desired());
  baseline.set_outdated(findings.counts.outdated());
  baseline.set_edits(findings.timing.spec_revision);
  if (const auto& images = findings.timing.images) {
    baseline.mutable_images()->Add(images->begin(), images->end());
    return baseline;
  }
  for (const MachineFinding& machine : findings.machines)
    baseline.set_members(baseline.members() + StableHash(machine.record->uid()));
  return baseline;
}

bool HaveOtherImages(const RolloutBaseline& before, const RolloutBaseline& after) {
  return !before.images().empty() && !after.images().empty() &&
         absl::c_find_first_of(before.images(), after.images()) == before.images().end();
}

// Applies one evaluation of a pool to its RolloutState.
class Tracker {
 public:
  Tracker(const v1::ObjectRef& object, const v1::Record& pool, Findings& findings, absl::Time now,
          RolloutState& state)
      : object_(object), pool_(pool), findings_(findings), now_(now), state_(state) {}

  std::vector<Rollout> Run() {
    if (pool_.deleting_since() != 0) {
      End(Rollout::POOL_DELETED);
    } else if (findings_.State() == v1::READY) {
      HandleReady();
    } else {
      HandleNotReady();
    }
    state_.set_seen(true);
    state_.clear_blind_since();
    return std::move(to_log_);
  }

 private:
  RolloutState::Progress& progress() { return *state_.mutable_progress(); }
  Rollout& rollout() { return *progress().mutable_rollout(); }

  bool AnyMachineInStage(std::initializer_list<v1::Machine::Stage> stages) const {
    return absl::c_any_of(findings_.machines, [&stages](const MachineFinding& machine) {
      return absl::c_linear_search(stages, machine.stage);
    });
  }
  bool HasMachinesInTransition() const {
    return AnyMachineInStage({v1::Machine::PROVISIONING, v1::Machine::JOINING,
                              v1::Machine::DRAINING, v1::Machine::DELETING});
  }
  // A pool that is HELD before any machine has started to change has no rollout yet.
  bool IsActive() const {
    if (findings_.timing.operation) return *findings_.timing.operation != Rollout::KIND_UNSPECIFIED;
    if (findings_.timing.images && findings_.counts.outdated() == 0) return IsRolling(state_);
    return findings_.State() != v1::HELD || HasMachinesInTransition();
  }
  // An autoscaler may add a Node with a newer image, and leave the others as they are.
  bool IsReplacingNodes() const {
    const auto is_being_replaced = [](const MachineFinding& machine) {
      return !machine.up_to_date && machine.IsLeaving();
    };
    return findings_.counts.outdated() < state_.rest().size() ||
           absl::c_any_of(findings_.machines, is_being_replaced);
  }

  bool HasMachines() const {
    return findings_.timing.operation || findings_.counts.desired() + findings_.counts.total() > 0;
  }
  absl::Duration Age() const { return now_ - absl::FromUnixSeconds(pool_.created()); }

  void HandleReady() {
    const RolloutBaseline baseline = BaselineOf(findings_);
    const RolloutBaseline& before = state_.rest();
    // A cloud's pool gains or loses all its machines when a link to its Nodes is made or ended.
    const bool link_changed =
        findings_.timing.operation && (before.members() == 0 || baseline.members() == 0);
    const bool replaced = findings_.timing.images
                              ? HaveOtherImages(before, baseline)
                              : before.members() != baseline.members() && !link_changed;
    // Detects a rollout that started and finished between two evaluations.
    const bool changed =
        state_.has_rest() &&
        ((HasMachines() && VersionsDiffer(before.version(), baseline.version())) || replaced);
    if (IsSuperseded()) {
      End(Rollout::SUPERSEDED);  // It was rolled back.
    } else if (changed && !state_.has_progress()) {
      Begin();
    }
    if (state_.has_progress()) {
      TrackMachines(findings_, now_, state_);
      Rollout::Kind kind = Rollout::KIND_UNSPECIFIED;
      if (changed && !IsRolling(state_)) {
        kind = before.edits() == baseline.edits() && !findings_.timing.images
                   ? Rollout::REPAIR
                   : Rollout::TEMPLATE_CHANGE;
        if (VersionsDiffer(before.version(), baseline.version())) kind = Rollout::UPGRADE;
      }
      if (changed && before.size() != baseline.size()) kind = std::max(kind, Rollout::SCALE);
      UpdateRollout(kind);
      RecordConcurrency(now_, state_);
      End(Rollout::FINISHED);
    }
    *state_.mutable_rest() = baseline;
  }

  void HandleNotReady() {
    // An upgrade that the provider interrupts stays open. Any other rollout ends with its
    // operation.
    const bool stays_open =
        IsRolling(state_) && (!findings_.timing.operation || rollout().kind() == Rollout::UPGRADE);
    if (!IsActive() && !stays_open) return End(Rollout::FINISHED);
    if (IsSuperseded()) {
      RolloutState::Progress before = progress();
      End(Rollout::SUPERSEDED);
      Begin();
      // In-flight machines carry over to the new rollout.
      progress().mutable_flights()->Swap(before.mutable_flights());
      rollout().set_from_size(before.rollout().to_size());
    }
    const bool may_only_have_joined = findings_.timing.images && !IsRolling(state_);
    if (may_only_have_joined &&
        now_ - FromProto(state_.progress().rollout().start_time()) > kMaxSurgeTime)
      state_.clear_progress();
    if (!state_.has_progress()) Begin();
    ChooseSentinel();
    TrackMachines(findings_, now_, state_);
    if (may_only_have_joined && !IsReplacingNodes()) return;
    if (UpdateRollout(InferKind()) && IsRolling(state_))
      to_log_.push_back(WithLosses(state_, now_, /*finished=*/false));
    if (!IsActive()) PauseRollout(now_, state_);
    UpdateEstimate(findings_, now_, state_);
  }

  void Begin() {
    const bool after_gap = state_.seen() && state_.blind_since() != 0;
    const absl::Time start = after_gap ? absl::FromUnixMillis(state_.blind_since()) : now_;
    *rollout().mutable_object() = object_;
    *rollout().mutable_start_time() = ToProto(std::min(start, now_));
    rollout().set_start_unobserved(after_gap || (!state_.seen() && Age() > kMaxObservedStartAge));
    rollout().set_from_size(state_.has_rest() ? state_.rest().size() : findings_.counts.desired());
    rollout().set_causes_recorded(true);
    if (start < now_) *rollout().mutable_unobserved() = ToProto(now_ - start);
    progress().set_paused(absl::ToInt64Milliseconds(now_ - std::min(start, now_)));
    progress().set_last_step(absl::ToUnixMillis(now_));
    progress().set_done(findings_.counts.up_to_date_and_ready());
  }

  void End(Rollout::Outcome outcome) {
    if (IsRolling(state_)) to_log_.push_back(EndedRollout(state_, outcome, now_));
    state_.clear_progress();
  }

  bool IsSuperseded() {
    if (!IsRolling(state_)) return false;
    const bool retargeted = VersionsDiffer(rollout().to_version(), DesiredVersion(findings_));
    // A provider that reports operations shows a cluster's new version only once the control plane
    // runs it.
    if (findings_.timing.operation) {
      return retargeted && *findings_.timing.operation == Rollout::UPGRADE &&
             (pool_.category() == v1::Record::CATEGORY_POOL ||
              VersionsDiffer(rollout().from_version(), rollout().to_version()));
    }
    if (retargeted) return true;
    // A cluster's pools become outdated one after another, and so may a pool's machines. So a new
    // rollout starts only if the spec is edited after machines have begun to change.
    const bool has_started =
        !progress().flights().empty() || progress().arrived() + progress().departed() > 0;
    return pool_.category() == v1::Record::CATEGORY_POOL && has_started &&
           findings_.timing.spec_revision != progress().edits() && FindSentinel() != nullptr &&
           !FindSentinel()->up_to_date;
  }

  // The sentinel is a machine that was up to date when it was chosen. If it becomes outdated, the
  // rollout's target has changed. Null if there is none.
  const MachineFinding* FindSentinel() {
    const auto found = absl::c_find_if(findings_.machines, [this](const MachineFinding& machine) {
      return StableHash(machine.record->uid()) == progress().witness();
    });
    return found == findings_.machines.end() ? nullptr : &*found;
  }

  void ChooseSentinel() {
    if (const MachineFinding* sentinel = FindSentinel();
        sentinel != nullptr && sentinel->up_to_date)
      return;
    const auto next = absl::c_find_if(
        findings_.machines, [](const MachineFinding& m) { return m.up_to_date && !m.IsLeaving(); });
    progress().set_witness(next == findings_.machines.end() ? 0 : StableHash(next->record->uid()));
    progress().set_edits(findings_.timing.spec_revision);
  }

  Rollout::Kind InferKind() const {
    if (findings_.timing.operation) return *findings_.timing.operation;
    if (findings_.timing.images) return Rollout::TEMPLATE_CHANGE;
    const v1::Counts& counts = findings_.counts;
    const bool has_unhealthy = AnyMachineInStage({v1::Machine::FAILED, v1::Machine::UNHEALTHY});
    const bool has_joined =
        absl::c_any_of(findings_.machines, [](const auto& m) { return !m.node.empty(); });
    if (!state_.has_rest() && counts.outdated() == 0 && counts.desired() > 0 &&
        (Age() < kMaxCreatingAge || (counts.ready() == 0 && !has_joined && !state_.seen())))
      return Rollout::CREATE;
    // A machine can be outdated from the moment that it joins, with no edit to the pool.
    const int joined = state_.has_rest() && state_.rest().edits() == findings_.timing.spec_revision
                           ? std::max(0, counts.desired() - state_.rest().size())
                           : 0;
    if (counts.outdated() > state_.rest().outdated() + joined) return Rollout::TEMPLATE_CHANGE;
    const bool unsettled = HasMachinesInTransition() || counts.total() != counts.desired();
    if (state_.has_rest() ? counts.desired() != state_.rest().size() : unsettled && !has_unhealthy)
      return Rollout::SCALE;
    return unsettled || has_unhealthy ? Rollout::REPAIR : Rollout::KIND_UNSPECIFIED;
  }

  // Updates the rollout's kind, versions and sizes. Returns whether the kind or a version changed.
  bool UpdateRollout(Rollout::Kind kind) {
    const auto before =
        std::tuple(rollout().kind(), rollout().from_version(), rollout().to_version());
    kind = std::max(kind, rollout().kind());
    std::string from = rollout().from_version();
    std::string to(TargetVersion(findings_));
    if (to.empty()) to = rollout().to_version();
    if (const absl::string_view previous = PreviousVersion(findings_);
        !previous.empty() && !VersionsDiffer(from, to))
      from = std::string(previous);
    if (from.empty()) from = state_.rest().version();
    if (findings_.timing.operation && kind != Rollout::UPGRADE) {
      to = from.empty() ? to : from;  // The pool may lag, but this operation does not upgrade it.
    } else if (HasMachines() && VersionsDiffer(from, to)) {
      kind = std::max(kind, Rollout::UPGRADE);
    }
    if (from.empty() && kind != Rollout::UPGRADE) from = to;
    rollout().set_kind(kind);
    rollout().set_listed_elsewhere(findings_.listed_elsewhere);
    rollout().set_from_version(kind == Rollout::CREATE ? "" : from);
    rollout().set_to_version(to);
    if (kind == Rollout::CREATE) rollout().set_from_size(0);
    // A provider that counts machines only during an operation reports 0 before and after it.
    if (findings_.counts.desired() > 0 || !findings_.timing.operation)
      rollout().set_to_size(findings_.counts.desired());
    if (findings_.timing.operation && findings_.machines.empty() && kind != Rollout::CREATE)
      rollout().set_from_size(rollout().to_size());
    return before != std::tuple(kind, rollout().from_version(), to);
  }

  const v1::ObjectRef& object_;
  const v1::Record& pool_;
  Findings& findings_;
  absl::Time now_;
  RolloutState& state_;
  std::vector<Rollout> to_log_;
};

}  // namespace

std::vector<Rollout> TrackRollout(const v1::ObjectRef& object, const v1::Record& pool,
                                  Findings& findings, absl::Time evidence_as_of, absl::Time now,
                                  RolloutState& state) {
  if (findings.State() != v1::UNKNOWN) return Tracker(object, pool, findings, now, state).Run();
  if (!state.seen() || state.blind_since() != 0) return {};
  const absl::Time since = std::min(evidence_as_of, now);
  state.set_blind_since(absl::ToUnixMillis(since));
  if (state.has_progress()) PauseRollout(since, state);
  return {};
}

std::string RolloutId(const Rollout& rollout) {
  const uint64_t hash = StableHash(absl::StrCat(absl::ToUnixMillis(FromProto(rollout.start_time())),
                                                " ", rollout.object().uid()));
  return absl::StrCat(absl::Hex(static_cast<uint32_t>(hash ^ (hash >> 32U)), absl::kZeroPad8));
}

bool IsRolling(const RolloutState& state) {
  return state.progress().rollout().kind() != Rollout::KIND_UNSPECIFIED;
}

Rollout EndedRollout(const RolloutState& state, Rollout::Outcome outcome, absl::Time now) {
  Rollout rollout = WithLosses(state, now, /*finished=*/outcome == Rollout::FINISHED);
  rollout.set_outcome(outcome);
  *rollout.mutable_end_time() = ToProto(std::max(now, FromProto(rollout.start_time())));
  return rollout;
}

}  // namespace rollcall
