#include "services/engine/verdicts/evaluate.h"

#include <algorithm>

#include <absl/algorithm/container.h>
#include <absl/hash/hash.h>
#include <absl/strings/str_cat.h>

#include "services/common/times.h"
#include "services/common/version.h"
#include "services/engine/rollouts/estimates.h"
#include "services/engine/rollouts/machine_list.h"
#include "services/engine/rollouts/tracking.h"
#include "services/engine/verdicts/evidence.h"
#include "services/engine/verdicts/shares.h"
#include "services/engine/verdicts/stalls.h"

namespace rollcall {
namespace {

v1::Versions VersionsOf(const Findings& findings) {
  v1::Versions versions;
  versions.set_control_plane(findings.control_plane_version);
  const std::vector<std::string>& desired = findings.desired_versions;
  if (!desired.empty() &&
      absl::c_all_of(desired, [&](const std::string& v) { return SameVersion(v, desired[0]); })) {
    versions.set_desired(desired[0]);
  }
  std::vector<std::string> current;
  const auto add = [&current](absl::string_view version) {
    if (version.empty() || absl::c_linear_search(current, version)) return;
    // Inserted by hand: versions have no total order, which std::sort would need.
    const auto newer = [version](const std::string& other) { return OlderVersion(version, other); };
    current.emplace(absl::c_find_if(current, newer), version);
  };
  for (const MachineFinding& machine : findings.machines) add(machine.version);
  for (const std::string& version : findings.reported_versions) add(version);
  versions.mutable_current()->Add(current.begin(), current.end());
  return versions;
}

// While something is on its way out, only what holds it and what cannot be seen matter.
void KeepOnlyDeletion(const v1::Record& record, std::string summary, Findings& findings) {
  std::erase_if(findings.all, [](const Finding& finding) {
    const Code& code = finding.code();
    return &code != &codes::kMachineDeleting && &code != &codes::kPaused;
  });
  for (Finding& finding : findings.all) finding.set_blocks(true);
  findings.Add(codes::kNotDeleted, std::move(summary)).Since(TimeIfKnown(record.deleting_since()));
}

Judged Finish(const View& view, const v1::Record& record, Findings& findings, absl::Time as_of) {
  Judged judged{.verdict = Conclude(RefTo(view.source().name(), record), findings),
                .keys = view.reads().keys,
                .scopes = {{view.source().name(), view.reads().scopes}},
                .settle = findings.settle,
                .recheck_at = findings.recheck_at};
  for (const View& linked : view.linked()) {
    judged.keys.insert(judged.keys.end(), linked.reads().keys.begin(), linked.reads().keys.end());
    judged.scopes[linked.source().name()].insert(linked.reads().scopes.begin(),
                                                 linked.reads().scopes.end());
  }
  if (record.category() == v1::Record::CATEGORY_POOL) {
    for (v1::Share& share : SharesOf(findings)) *judged.verdict.add_shares() = std::move(share);
  }
  judged.verdict.set_generation(record.generation());
  *judged.verdict.mutable_evidence()->mutable_as_of() = ToProto(as_of);
  judged.machines = std::move(findings.machines);
  return judged;
}

// The estimate is for the whole pool, so it does not hold for a caller who sees a part.
void AddEstimate(const v1::RolloutMemory& memory, const v1::Counts& whole, v1::Verdict& verdict) {
  if (memory.progress().has_estimate() && verdict.state() == v1::PROGRESSING &&
      verdict.counts().SerializeAsString() == whole.SerializeAsString())
    *verdict.mutable_estimated_finish() = memory.progress().estimate();
}

}  // namespace

Judged Judge(const Providers& providers, View view, const Object& object, const Demands& demands,
             Detail detail) {
  const v1::Record& record = view.Use(object).record();
  Findings findings;
  if (const Provider* provider = providers.ProviderOf(KindOf(record))) {
    findings = provider->Judge(view, object);
  } else {
    findings.Add(codes::kUnsupportedVersion, "this service has no rule for " + ShortName(record))
        .Hint("upgrade the service");
  }
  if (demands.goal == v1::Requirements::GOAL_DELETED) {
    KeepOnlyDeletion(record, ShortName(record) + " still exists", findings);
  }
  const absl::Time as_of = CheckEvidence(view, providers, findings);
  if (!record.location().empty()) CheckLocation(view.source(), record.location(), findings);

  // The memory is of the pool itself, so it is taken before the caller's demands.
  const v1::Judgement& stored =
      object.judgement() ? *object.judgement() : v1::Judgement::default_instance();
  v1::PoolMemory memory = Remember(stored.memory(), findings, as_of, view.now());
  // A machine that is stuck is not one that is coming or going.
  if (demands.goal == v1::Requirements::GOAL_ROLLED_OUT)
    CheckOwnClocks(view.now(), demands.stall_after, findings);
  demands.Relax(findings);
  if (demands.goal != v1::Requirements::GOAL_DELETED || record.deleting_since() != 0) {
    CheckProgress(view, record, memory, demands.stall_after, findings);
  }
  if (demands.goal != v1::Requirements::GOAL_DELETED && findings.State() != v1::UNKNOWN) {
    demands.Tighten(record, findings);
  }
  std::vector<v1::Rollout> rollouts;
  if (detail == Detail::kStored) {
    rollouts = TrackRollout(RefTo(view.source().name(), record), record, findings, as_of,
                            view.now(), *memory.mutable_rollout());
  } else if (IsPool(record)) {
    view.MemoryOf(object);  // A new estimate is news to whoever waits.
  }
  ReportSlowMachines(memory.rollout(), view.now(), findings);
  const bool looks_once = detail == Detail::kSingleLook && !view.source().state().recorded();
  if (looks_once && !findings.Blocked() && findings.settle > absl::ZeroDuration()) {
    findings
        .Add(codes::kChangeMayBeHidden,
             absl::StrCat("a change requested in the last ", Approximately(findings.settle),
                          " may not show yet"))
        .Hint("use 'rollcall wait', with --version if one was requested");
  }
  if (view.source().state().replayed()) {
    findings.Add(codes::kEvidenceRecorded,
                 "the evidence is played from a file, not read from a cluster");
  }
  demands.Override(findings);

  // Evidence that cannot be relied on ends no lag.
  if (findings.State() == v1::UNKNOWN && findings.lag_memory) findings.lag_memory = memory.lag();
  Judged judged = Finish(view, record, findings, as_of);
  AddEstimate(memory.rollout(),
              detail == Detail::kStored ? findings.counts : stored.verdict().counts(),
              judged.verdict);
  judged.memory = std::move(memory);
  judged.rollouts = std::move(rollouts);
  if (detail == Detail::kSingleLook) {
    for (const MachineFinding& machine : judged.machines)
      *judged.verdict.add_machines() = ToMachine(machine);
    SortMachines(judged.verdict);
  }
  return judged;
}

Judged JudgeDeparted(const Providers& providers, View view, const v1::Record& departed,
                     const Demands& demands) {
  view.Find(KindOf(departed), departed.namespace_(), departed.name());
  const Provider* provider = providers.ProviderOf(KindOf(departed));
  Findings findings = provider != nullptr ? provider->FindLeftovers(view, departed) : Findings();
  if (const int left = findings.counts.total(); left > 0) {
    KeepOnlyDeletion(departed,
                     absl::StrCat(ShortName(departed), " is gone, and its machines are not"),
                     findings);
  } else if (departed.uid().empty()) {
    findings.Add(codes::kNeverSeen, absl::StrCat(ShortName(departed), " has not been seen at all"))
        .Hint("check the spelling, the namespace and the source");
  }
  const absl::Time as_of = CheckEvidence(view, providers, findings);
  demands.Override(findings);
  return Finish(view, departed, findings, as_of);
}

void SortMachines(v1::Verdict& verdict) {
  auto& machines = *verdict.mutable_machines();
  std::sort(machines.pointer_begin(), machines.pointer_end(),
            [](const v1::Machine* a, const v1::Machine* b) {
              return std::tie(a->name(), a->uid()) < std::tie(b->name(), b->uid());
            });
}

v1::Verdict Conclude(v1::ObjectRef object, const Findings& findings) {
  v1::Verdict verdict;
  for (v1::Reason& reason : findings.Reasons(object.source()))
    *verdict.add_reasons() = std::move(reason);
  *verdict.mutable_object() = std::move(object);
  verdict.set_state(findings.State());
  *verdict.mutable_counts() = findings.counts;
  *verdict.mutable_versions() = VersionsOf(findings);
  verdict.set_role(findings.role);
  verdict.set_size(findings.size);
  verdict.set_listed_elsewhere(findings.listed_elsewhere);
  if (findings.autoscaling) *verdict.mutable_autoscaling() = *findings.autoscaling;
  if (findings.lag) *verdict.mutable_lag() = *findings.lag;
  if (findings.lag_memory && !findings.lag_memory->catch_ups().empty()) {
    *verdict.mutable_last_catch_up() = *findings.lag_memory->catch_ups().rbegin();
  }
  return verdict;
}

bool IsStillListing(const v1::Verdict& verdict) {
  return !verdict.reasons().empty() && verdict.reasons(0).code() == codes::kNotListed.name;
}

size_t Fingerprint(const v1::Verdict& verdict) {
  size_t hash = absl::HashOf(
      verdict.object().SerializeAsString(), verdict.state(), verdict.generation(), verdict.role(),
      verdict.counts().SerializeAsString(), verdict.versions().SerializeAsString(),
      verdict.lag().SerializeAsString(), verdict.size(), verdict.autoscaling().SerializeAsString(),
      verdict.listed_elsewhere(), verdict.estimated_finish().SerializeAsString());
  for (const v1::Share& share : verdict.shares())
    hash = absl::HashOf(hash, share.SerializeAsString());
  for (const v1::Reason& reason : verdict.reasons())
    hash = absl::HashOf(hash, reason.SerializeAsString());
  return hash;
}

}  // namespace rollcall
