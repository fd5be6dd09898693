#include "services/engine/rollouts/tracking.h"

#include <absl/algorithm/container.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/common/version.h"
#include "services/engine/rollouts/estimates.h"

namespace rollcall {
namespace {

using Memory = RolloutState;
using Rollout = v1::Rollout;

// A pool that is first seen this young, with nothing outdated, is still being made.
constexpr absl::Duration kYoung = absl::Hours(1);
// One that is first seen this young has been watched from its start.
constexpr absl::Duration kNewborn = absl::Minutes(1);

bool Differ(absl::string_view a, absl::string_view b) {
  return !a.empty() && !b.empty() && !SameVersion(a, b);
}

void KeepNewer(absl::string_view version, absl::string_view& newest) {
  if (newest.empty() || OlderVersion(newest, version)) newest = version;
}

// A whole series, such as 1.32, is no one version.
absl::string_view VersionAskedFor(const Findings& findings) {
  absl::string_view newest;
  for (const std::string& version : findings.desired_versions) {
    if (Version::Parse(version).value_or(Version()).numbers.size() > 2) KeepNewer(version, newest);
  }
  return newest;
}

// A pool that asks for no version is heading for that of its newest machines.
absl::string_view VersionAimedFor(const Findings& findings) {
  absl::string_view newest = VersionAskedFor(findings);
  if (!newest.empty()) return newest;
  for (const MachineFinding& machine : findings.machines) {
    if (machine.up_to_date) KeepNewer(machine.version, newest);
  }
  return newest;
}

// Empty if nothing shows a version that is being left.
absl::string_view VersionBeingLeft(const Findings& findings) {
  const absl::string_view aim = VersionAimedFor(findings);
  for (const MachineFinding& machine : findings.machines) {
    if (!machine.up_to_date && Differ(machine.version, aim)) return machine.version;
  }
  for (const std::string& version : findings.reported_versions) {
    if (Differ(version, aim)) return version;
  }
  if (findings.operation && findings.lag) return findings.lag->pool_version();
  return "";
}

Memory::Rest RestOf(const Findings& findings) {
  Memory::Rest rest;
  rest.set_version(std::string(VersionAimedFor(findings)));
  rest.set_size(findings.counts.desired());
  rest.set_outdated(findings.counts.outdated());
  rest.set_edits(findings.edits);
  for (const MachineFinding& machine : findings.machines)
    rest.set_members(rest.members() + StableHash(machine.record->uid()));
  return rest;
}

// One look at one pool.
class Tracker {
 public:
  Tracker(const v1::ObjectRef& object, const v1::Record& pool, Findings& findings, absl::Time now,
          Memory& memory)
      : object_(object), pool_(pool), findings_(findings), now_(now), memory_(memory) {}

  std::vector<Rollout> Run() {
    if (pool_.deleting_since() != 0) {
      End(Rollout::POOL_DELETED);
    } else if (findings_.State() == v1::READY) {
      Rest();
    } else {
      Work();
    }
    memory_.set_seen(true);
    memory_.clear_blind_since();
    return std::move(answers_changed_);
  }

 private:
  Memory::Progress& progress() { return *memory_.mutable_progress(); }
  Rollout& rollout() { return *progress().mutable_rollout(); }

  bool AnyMachineAt(std::initializer_list<v1::Machine::Stage> stages) const {
    return absl::c_any_of(findings_.machines, [&stages](const MachineFinding& machine) {
      return absl::c_linear_search(stages, machine.stage);
    });
  }
  bool MachinesAreMoving() const {
    return AnyMachineAt({v1::Machine::PROVISIONING, v1::Machine::JOINING, v1::Machine::DRAINING,
                         v1::Machine::DELETING});
  }
  // Work that is held before it has begun is no rollout yet.
  bool IsAtWork() const {
    if (findings_.operation) return *findings_.operation != Rollout::KIND_UNSPECIFIED;
    return findings_.State() != v1::HELD || MachinesAreMoving();
  }
  bool HasMachines() const {
    return findings_.operation || findings_.counts.desired() + findings_.counts.total() > 0;
  }
  absl::Duration Age() const { return now_ - absl::FromUnixSeconds(pool_.created()); }

  void Rest() {
    const Memory::Rest rest = RestOf(findings_);
    const Memory::Rest& before = memory_.rest();
    // The work was done between two looks.
    const bool changed =
        memory_.has_rest() && ((HasMachines() && Differ(before.version(), rest.version())) ||
                               before.members() != rest.members());
    if (IsSuperseded()) {
      End(Rollout::SUPERSEDED);  // By a return to where it began.
    } else if (changed && !memory_.has_progress()) {
      Begin();
    }
    if (memory_.has_progress()) {
      FollowMachines(findings_, now_, memory_);
      Rollout::Kind kind = Rollout::KIND_UNSPECIFIED;
      if (changed && !IsRolling(memory_)) {
        kind = before.edits() == rest.edits() ? Rollout::REPAIR : Rollout::TEMPLATE_CHANGE;
        if (Differ(before.version(), rest.version())) kind = Rollout::UPGRADE;
      }
      if (changed && before.size() != rest.size()) kind = std::max(kind, Rollout::SCALE);
      Describe(kind);
      RecordConcurrency(now_, memory_);
      End(Rollout::FINISHED);
    }
    *memory_.mutable_rest() = rest;
  }

  void Work() {
    // An upgrade that its provider breaks off is still owed. Any other operation is simply over.
    const bool owed =
        IsRolling(memory_) && (!findings_.operation || rollout().kind() == Rollout::UPGRADE);
    if (!IsAtWork() && !owed) return End(Rollout::FINISHED);
    if (IsSuperseded()) {
      Memory::Progress before = progress();
      End(Rollout::SUPERSEDED);
      Begin();
      // Machines that are on their way stay so.
      progress().mutable_flights()->Swap(before.mutable_flights());
      rollout().set_from_size(before.rollout().to_size());
    }
    if (!memory_.has_progress()) Begin();
    ChooseWitness();
    FollowMachines(findings_, now_, memory_);
    if (Describe(KindInSight()) && IsRolling(memory_))
      answers_changed_.push_back(WithMedianDurations(memory_));
    if (!IsAtWork()) Pause(now_, memory_);
    UpdateEstimate(findings_, now_, memory_);
  }

  void Begin() {
    const bool was_blind = memory_.seen() && memory_.blind_since() != 0;
    const absl::Time start = was_blind ? absl::FromUnixMillis(memory_.blind_since()) : now_;
    *rollout().mutable_object() = object_;
    *rollout().mutable_start_time() = ToProto(std::min(start, now_));
    rollout().set_start_unobserved(was_blind || (!memory_.seen() && Age() > kNewborn));
    rollout().set_from_size(memory_.has_rest() ? memory_.rest().size()
                                               : findings_.counts.desired());
    progress().set_paused(absl::ToInt64Milliseconds(now_ - std::min(start, now_)));
    progress().set_last_step(absl::ToUnixMillis(now_));
    progress().set_done(findings_.counts.up_to_date_and_ready());
  }

  void End(Rollout::Outcome outcome) {
    if (IsRolling(memory_)) answers_changed_.push_back(Ended(memory_, outcome, now_));
    memory_.clear_progress();
  }

  bool IsSuperseded() {
    if (!IsRolling(memory_)) return false;
    const bool retargeted = Differ(rollout().to_version(), VersionAskedFor(findings_));
    // Such a provider tells a cluster's new version only once its control plane has it.
    if (findings_.operation) {
      return retargeted && *findings_.operation == Rollout::UPGRADE &&
             (pool_.category() == v1::Record::CATEGORY_POOL ||
              Differ(rollout().from_version(), rollout().to_version()));
    }
    if (retargeted) return true;
    // A cluster's pools fall out of date one after another, and a pool's machines may be marked so
    // one by one. Only a new edit, once machines have begun to move, is a new rollout.
    const bool has_moved =
        !progress().flights().empty() || progress().arrived() + progress().departed() > 0;
    return pool_.category() == v1::Record::CATEGORY_POOL && has_moved &&
           findings_.edits != progress().edits() && Witness() != nullptr && !Witness()->up_to_date;
  }

  const MachineFinding* Witness() {
    const auto found = absl::c_find_if(findings_.machines, [this](const MachineFinding& machine) {
      return StableHash(machine.record->uid()) == progress().witness();
    });
    return found == findings_.machines.end() ? nullptr : &*found;
  }

  void ChooseWitness() {
    if (const MachineFinding* witness = Witness(); witness != nullptr && witness->up_to_date)
      return;
    const auto next = absl::c_find_if(
        findings_.machines, [](const MachineFinding& m) { return m.up_to_date && !m.IsLeaving(); });
    progress().set_witness(next == findings_.machines.end() ? 0 : StableHash(next->record->uid()));
    progress().set_edits(findings_.edits);
  }

  Rollout::Kind KindInSight() const {
    if (findings_.operation) return *findings_.operation;
    const v1::Counts& counts = findings_.counts;
    const bool troubled = AnyMachineAt({v1::Machine::FAILED, v1::Machine::UNHEALTHY});
    const bool has_joined =
        absl::c_any_of(findings_.machines, [](const auto& m) { return !m.node.empty(); });
    if (!memory_.has_rest() && counts.outdated() == 0 && counts.desired() > 0 &&
        (Age() < kYoung || (counts.ready() == 0 && !has_joined && !memory_.seen())))
      return Rollout::CREATE;
    if (counts.outdated() > memory_.rest().outdated()) return Rollout::TEMPLATE_CHANGE;
    const bool unsettled = MachinesAreMoving() || counts.total() != counts.desired();
    if (memory_.has_rest() ? counts.desired() != memory_.rest().size() : unsettled && !troubled)
      return Rollout::SCALE;
    return unsettled || troubled ? Rollout::REPAIR : Rollout::KIND_UNSPECIFIED;
  }

  // Returns whether the kind or a version has changed.
  bool Describe(Rollout::Kind kind) {
    const auto before =
        std::tuple(rollout().kind(), rollout().from_version(), rollout().to_version());
    kind = std::max(kind, rollout().kind());
    std::string from = rollout().from_version();
    std::string to(VersionAimedFor(findings_));
    if (to.empty()) to = rollout().to_version();
    if (const absl::string_view left = VersionBeingLeft(findings_);
        !left.empty() && !Differ(from, to))
      from = std::string(left);
    if (from.empty()) from = memory_.rest().version();
    if (findings_.operation && kind != Rollout::UPGRADE) {
      to = from.empty() ? to : from;  // It may lag, and this operation will not change that.
    } else if (HasMachines() && Differ(from, to)) {
      kind = std::max(kind, Rollout::UPGRADE);
    }
    if (from.empty() && kind != Rollout::UPGRADE) from = to;
    rollout().set_kind(kind);
    rollout().set_from_version(kind == Rollout::CREATE ? "" : from);
    rollout().set_to_version(to);
    if (kind == Rollout::CREATE) rollout().set_from_size(0);
    // A provider that counts machines only while it works on them says 0 before and after.
    if (findings_.counts.desired() > 0 || !findings_.operation)
      rollout().set_to_size(findings_.counts.desired());
    if (findings_.operation && findings_.machines.empty() && kind != Rollout::CREATE)
      rollout().set_from_size(rollout().to_size());
    return before != std::tuple(kind, rollout().from_version(), to);
  }

  const v1::ObjectRef& object_;
  const v1::Record& pool_;
  Findings& findings_;
  absl::Time now_;
  Memory& memory_;
  std::vector<Rollout> answers_changed_;
};

}  // namespace

std::vector<Rollout> TrackRollout(const v1::ObjectRef& object, const v1::Record& pool,
                                  Findings& findings, absl::Time evidence_as_of, absl::Time now,
                                  Memory& memory) {
  if (findings.State() != v1::UNKNOWN) return Tracker(object, pool, findings, now, memory).Run();
  if (!memory.seen() || memory.blind_since() != 0) return {};
  const absl::Time since = std::min(evidence_as_of, now);
  memory.set_blind_since(absl::ToUnixMillis(since));
  if (memory.has_progress()) Pause(since, memory);
  return {};
}

bool IsRolling(const Memory& memory) {
  return memory.progress().rollout().kind() != Rollout::KIND_UNSPECIFIED;
}

Rollout Ended(const Memory& memory, Rollout::Outcome outcome, absl::Time now) {
  Rollout rollout = WithMedianDurations(memory);
  rollout.set_outcome(outcome);
  *rollout.mutable_end_time() = ToProto(std::max(now, FromProto(rollout.start_time())));
  return rollout;
}

}  // namespace rollcall
