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
#include "services/engine/verdicts/decide.h"
#include "services/engine/verdicts/drains.h"
#include "services/engine/verdicts/evidence.h"
#include "services/engine/verdicts/preflight.h"
#include "services/engine/verdicts/shares.h"
#include "services/engine/verdicts/stalls.h"
#include "services/engine/verdicts/view_access.h"

namespace rollcall {
namespace {

v1::Versions VersionsOf(const Findings& findings) {
  v1::Versions versions;
  versions.set_control_plane(findings.versions.control_plane);
  const std::vector<std::string>& desired = findings.versions.desired;
  if (!desired.empty() &&
      absl::c_all_of(desired, [&](const std::string& v) { return SameVersion(v, desired[0]); })) {
    versions.set_desired(desired[0]);
  }
  std::vector<std::string> current;
  const auto add = [&current](absl::string_view version) {
    if (version.empty() || absl::c_linear_search(current, version)) return;
    // Insertion sort, because versions lack the total order that std::sort requires.
    const auto newer = [version](const std::string& other) { return OlderVersion(version, other); };
    current.emplace(absl::c_find_if(current, newer), version);
  };
  for (const MachineFinding& machine : findings.machines) add(machine.version);
  for (const std::string& version : findings.versions.reported) add(version);
  versions.mutable_current()->Add(current.begin(), current.end());
  return versions;
}

// When waiting for a deletion, only findings that delay it matter. Evidence is checked afterwards.
void KeepOnlyDeletionFindings(const v1::Record& record, std::string summary, Findings& findings) {
  std::erase_if(findings.all, [](const Finding& finding) {
    const Code& code = finding.code();
    return &code != &codes::kMachineDeleting && &code != &codes::kPaused &&
           &code != &codes::kHookBlocking;
  });
  for (Finding& finding : findings.all) finding.set_blocks(true);
  findings.Add(codes::kNotDeleted, std::move(summary)).Since(TimeIfKnown(record.deleting_since()));
}

// The rule for a cloud's object reads only its cluster, and a cloud charges a call for each one.
std::set<Scope> ScopesToConfirm(const View& view, const v1::Record& record) {
  if (record.location().empty()) return ViewAccess::ReadsOf(view).scopes;
  std::set<Scope> scopes;
  for (Scope scope : ViewAccess::ReadsOf(view).scopes) {
    scope.cluster = record.cluster();
    scopes.insert(std::move(scope));
  }
  return scopes;
}

void AddDemands(const View& view, Evaluation& evaluation) {
  const ReadSet& reads = ViewAccess::ReadsOf(view);
  if (reads.on_demand.empty()) return;
  evaluation.scopes[view.source_name()].insert(reads.on_demand.begin(), reads.on_demand.end());
  if (!reads.unrequested.empty()) evaluation.unrequested[view.source_name()] = reads.unrequested;
  evaluation.awaits_demand |= reads.awaits_demand;
}

Evaluation MakeEvaluation(const View& view, const v1::Record& record, Findings& findings,
                          absl::Time as_of) {
  Evaluation evaluation{
      .verdict = MakeVerdict(RefTo(ViewAccess::SourceOf(view).name(), record), findings),
      .keys = ViewAccess::ReadsOf(view).keys,
      .scopes = {{ViewAccess::SourceOf(view).name(), ScopesToConfirm(view, record)}},
      .settle_time = findings.timing.settle_time,
      .recheck_at = findings.timing.recheck_at};
  for (const View& linked : ViewAccess::LinkedViewsOf(view)) {
    evaluation.keys.insert(evaluation.keys.end(), ViewAccess::ReadsOf(linked).keys.begin(),
                           ViewAccess::ReadsOf(linked).keys.end());
    evaluation.scopes[ViewAccess::SourceOf(linked).name()].insert(
        ViewAccess::ReadsOf(linked).scopes.begin(), ViewAccess::ReadsOf(linked).scopes.end());
  }
  AddDemands(view, evaluation);
  for (const View& linked : ViewAccess::LinkedViewsOf(view)) AddDemands(linked, evaluation);
  if (record.category() == v1::Record::CATEGORY_POOL) {
    for (v1::Share& share : SharesOf(findings)) *evaluation.verdict.add_shares() = std::move(share);
  }
  evaluation.verdict.set_generation(record.generation());
  *evaluation.verdict.mutable_evidence()->mutable_as_of() = ToProto(as_of);
  evaluation.machines = std::move(findings.machines);
  return evaluation;
}

// The estimate covers the whole pool, so it is omitted for a caller who sees only part of it.
void AddEstimate(const RolloutState& state, const v1::Counts& pool_counts, v1::Verdict& verdict) {
  if (state.progress().has_estimate() && verdict.state() == v1::PROGRESSING &&
      verdict.counts().SerializeAsString() == pool_counts.SerializeAsString())
    *verdict.mutable_estimated_finish() = state.progress().estimate();
}

}  // namespace

Evaluation Evaluate(const Providers& providers, View view, const Object& object,
                    const Requirements& requirements, Detail detail) {
  view.set_providers(providers);
  const v1::Record& record = view.Use(object).record();
  Findings findings;
  if (const Provider* provider = providers.ProviderOf(record)) {
    findings = provider->Judge(view, object);
  } else {
    findings.Add(codes::kUnsupportedVersion, "this service has no rule for " + ShortName(record))
        .Hint("upgrade the service");
  }
  if (requirements.goal == v1::Requirements::GOAL_DELETED) {
    KeepOnlyDeletionFindings(record, ShortName(record) + " still exists", findings);
  }
  absl::Time as_of = CheckEvidence(view, providers, findings);
  if (!record.location().empty()) {
    const Scope scope{record.group(), record.kind(), record.namespace_(), record.cluster()};
    const bool is_pool = record.category() == v1::Record::CATEGORY_POOL;
    CheckLocation(ViewAccess::SourceOf(view), scope, record.location(), findings);
    CheckUnread(ViewAccess::SourceOf(view), scope, is_pool ? record.name() : "", findings);
  }

  // The pool state must not depend on the caller, so compute it before applying the requirements.
  const PoolEntry& stored =
      object.pool_entry() ? *object.pool_entry() : PoolEntry::default_instance();
  PoolState pool_state = UpdatePoolState(stored.memory(), findings, as_of, view.now());
  if (detail == Detail::kPreflight) {
    findings =
        Decide(std::move(findings), {.ignore = requirements.ignore}, view, record, pool_state);
    RunPreflight(view, object, findings);
    as_of = CheckEvidence(view, providers, findings);
    WarnIfRecorded(ViewAccess::SourceOf(view), findings);
    DecidePreflight(requirements, findings);
    return MakeEvaluation(view, record, findings, as_of);
  }
  findings = Decide(std::move(findings), requirements, view, record, pool_state);
  WorkloadBaselineMap workloads_seen;
  if (!requirements.conditions.empty() && findings.State() != v1::UNKNOWN) {
    workloads_seen = requirements.conditions.Check(view, object, pool_state, findings);
    as_of = CheckEvidence(view, providers, findings);
    requirements.ApplyCodeOverrides(findings);
  }
  std::vector<v1::Rollout> rollouts;
  if (detail == Detail::kStored) {
    rollouts = TrackRollout(RefTo(ViewAccess::SourceOf(view).name(), record), record, findings,
                            as_of, view.now(), *pool_state.mutable_rollout());
  } else if (IsPool(record)) {
    view.PoolStateOf(object);  // Adds a dependency, so that waits see each new estimate.
  }
  ReportSlowMachines(pool_state.rollout(), view.now(), findings);
  ExplainDrains(view, object, findings);
  const bool may_be_hidden =
      findings.timing.lacks_history || ViewAccess::SourceOf(view).IsComplete();
  if (detail == Detail::kWithMachines && may_be_hidden && !findings.Blocked() &&
      findings.timing.settle_time > absl::ZeroDuration()) {
    findings
        .Add(codes::kChangeMayBeHidden,
             absl::StrCat("a change requested in the last ",
                          FormatRoundedDuration(findings.timing.settle_time), " may not show yet"))
        .Hint("use 'rollcall wait', with --version if one was requested");
  }
  WarnIfRecorded(ViewAccess::SourceOf(view), findings);
  for (const View& linked : ViewAccess::LinkedViewsOf(view))
    WarnIfRecorded(ViewAccess::SourceOf(linked), findings);
  WarnIfFromOlderCollector(record, providers, findings);
  requirements.ApplyCodeOverrides(findings);  // --block-on applies to these warnings too.
  // Unreliable evidence must not end a lag.
  if (findings.State() == v1::UNKNOWN && findings.lag_state) findings.lag_state = pool_state.lag();
  Evaluation evaluation = MakeEvaluation(view, record, findings, as_of);
  AddEstimate(pool_state.rollout(),
              detail == Detail::kStored ? findings.counts : stored.verdict().counts(),
              evaluation.verdict);
  evaluation.pool_state = std::move(pool_state);
  evaluation.rollouts = std::move(rollouts);
  evaluation.workloads_seen = std::move(workloads_seen);
  if (detail == Detail::kWithMachines) {
    for (const MachineFinding& machine : evaluation.machines)
      *evaluation.verdict.add_machines() = ToMachine(machine);
    SortMachines(evaluation.verdict);
  }
  return evaluation;
}

Evaluation EvaluateDeleted(const Providers& providers, View view, const v1::Record& deleted,
                           const Requirements& requirements) {
  view.Find(KindOf(deleted), deleted.namespace_(), deleted.name());
  view.set_providers(providers);
  const Provider* provider = providers.ProviderOf(deleted);
  Findings findings = provider != nullptr ? provider->FindOrphans(view, deleted) : Findings();
  if (const int left = findings.counts.total(); left > 0) {
    KeepOnlyDeletionFindings(
        deleted, absl::StrCat(ShortName(deleted), " was deleted, but its machines still exist"),
        findings);
  } else if (deleted.uid().empty()) {
    findings.Add(codes::kNeverSeen, absl::StrCat(ShortName(deleted), " has not been seen at all"))
        .Hint("check the spelling, the namespace and the source");
  }
  const absl::Time as_of = CheckEvidence(view, providers, findings);
  requirements.ApplyCodeOverrides(findings);
  return MakeEvaluation(view, deleted, findings, as_of);
}

void SortMachines(v1::Verdict& verdict) {
  auto& machines = *verdict.mutable_machines();
  std::sort(machines.pointer_begin(), machines.pointer_end(),
            [](const v1::Machine* a, const v1::Machine* b) {
              return std::tie(a->name(), a->uid()) < std::tie(b->name(), b->uid());
            });
}

v1::Verdict MakeVerdict(v1::ObjectRef object, const Findings& findings) {
  v1::Verdict verdict;
  for (v1::Reason& reason : findings.Reasons(object.source()))
    *verdict.add_reasons() = std::move(reason);
  *verdict.mutable_object() = std::move(object);
  verdict.set_state(findings.State());
  *verdict.mutable_counts() = findings.counts;
  *verdict.mutable_versions() = VersionsOf(findings);
  verdict.set_role(findings.role);
  verdict.set_size(findings.capacity.size);
  verdict.set_listed_elsewhere(findings.listed_elsewhere);
  if (findings.capacity.autoscaling)
    *verdict.mutable_autoscaling() = *findings.capacity.autoscaling;
  if (findings.lag) *verdict.mutable_lag() = *findings.lag;
  verdict.set_lag_unknown(findings.lag_unknown);
  if (findings.lag_state && !findings.lag_state->catch_ups().empty()) {
    *verdict.mutable_last_catch_up() = *findings.lag_state->catch_ups().rbegin();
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
      verdict.listed_elsewhere(), verdict.lag_unknown(),
      verdict.estimated_finish().SerializeAsString());
  for (const v1::Share& share : verdict.shares())
    hash = absl::HashOf(hash, share.SerializeAsString());
  for (const v1::Reason& reason : verdict.reasons())
    hash = absl::HashOf(hash, reason.SerializeAsString());
  return hash;
}

}  // namespace rollcall
