#include "services/engine/verdicts/evaluate.h"

#include <algorithm>

#include <absl/algorithm/container.h>
#include <absl/hash/hash.h>
#include <absl/strings/str_cat.h>

#include "services/common/times.h"
#include "services/common/version.h"
#include "services/engine/clusters/members.h"
#include "services/engine/clusters/rule.h"
#include "services/engine/rollouts/causes.h"
#include "services/engine/rollouts/estimates.h"
#include "services/engine/rollouts/losses.h"
#include "services/engine/rollouts/machine_list.h"
#include "services/engine/rollouts/soak.h"
#include "services/engine/rollouts/tracking.h"
#include "services/engine/verdicts/decide.h"
#include "services/engine/verdicts/drains.h"
#include "services/engine/verdicts/evidence.h"
#include "services/engine/verdicts/preflight.h"
#include "services/engine/verdicts/ready_for.h"
#include "services/engine/verdicts/shares.h"
#include "services/engine/verdicts/stalls.h"
#include "services/engine/verdicts/view_access.h"

namespace rollcall {
namespace {

v1::Versions VersionsOf(const Findings& findings) {
  v1::Versions versions;
  versions.set_control_plane(findings.versions.control_plane);
  versions.set_release(findings.versions.release.empty() ? findings.versions.desired_release
                                                         : findings.versions.release);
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

std::set<Scope> ScopesToConfirm(const View& view, const v1::Record& record) {
  const ReadSet& reads = ViewAccess::ReadsOf(view);
  std::set<Scope> scopes;
  for (Scope scope : reads.scopes) {
    // The rule for a cloud's object reads only its cluster, and a cloud charges a call for each
    // one.
    if (!record.location().empty()) scope.cluster = record.cluster();
    for (const auto& [subject, part] : reads.narrowed) {
      if (subject == &record && part.group == scope.group && part.kind == scope.kind &&
          part.ns == scope.ns)
        scope = part;
    }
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
      .scopes = {{view.source_name(), ScopesToConfirm(view, record)}},
      .settle_time = findings.timing.settle_time,
      .recheck_at = findings.timing.recheck_at};
  for (const View* each : ViewAccess::AllViewsOf(view)) {
    const ReadSet& reads = ViewAccess::ReadsOf(*each);
    evaluation.keys.insert(evaluation.keys.end(), reads.keys.begin(), reads.keys.end());
    if (each != &view)
      evaluation.scopes[each->source_name()].insert(reads.scopes.begin(), reads.scopes.end());
    AddDemands(*each, evaluation);
  }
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

const v1::Record& UseObject(View& view, const Object& object) {
  if (!IsFleetCluster(object.record())) return view.Use(object).record();
  // No collector watches this kind, so it is neither checked for freshness nor confirmed.
  view.PeekAt(object.uid_key());
  return object.record();
}

void NoteState(v1::State state, absl::Time now, PoolState& pool_state) {
  if (state == v1::UNKNOWN || state == pool_state.known_state()) return;
  if (pool_state.known_state() != v1::STATE_UNSPECIFIED)
    pool_state.set_known_state_since(absl::ToUnixMillis(now));
  pool_state.set_known_state(state);
}

// Applies an object's rule once, and then any requirements to what it found.
class Assessment {
 public:
  Assessment(const Providers& providers, View& view, const Object& object,
             const Requirements& requirements)
      : view_(view),
        record_(object.record()),
        subject_(SubjectOf(ViewAccess::SourceOf(view), object, providers)),
        requirements_(requirements) {
    if (IsFleetCluster(record_)) {
      facts_ = cluster_.emplace(view, object).TakeFacts();
      facts_.Merge(cluster_->Decide(requirements));
    } else if (const Provider* provider = providers.ProviderOf(record_)) {
      facts_ = provider->Judge(view, object);
    } else {
      facts_.Add(codes::kUnsupportedVersion, "this service has no rule for " + ShortName(record_))
          .Hint("upgrade the service");
    }
    if (requirements.goal == v1::Requirements::GOAL_DELETED)
      KeepOnlyDeletionFindings(record_, ShortName(record_) + " still exists", facts_);
    as_of = CheckEvidence(view, providers, facts_);
    if (!cluster_) CheckCloudEvidence(ViewAccess::SourceOf(view), record_, facts_);

    // The pool state must not depend on the caller, so compute it before applying the requirements.
    pool_state = cluster_
                     ? cluster_->pool_state()
                     : UpdatePoolState(StoredEntryOf(object).memory(), facts_, as_of, view.now());
  }

  // The findings under the requirements. Nothing else may be called afterwards.
  Findings Decide() {
    if (!cluster_)
      return rollcall::Decide(std::move(facts_), requirements_, view_, record_, pool_state);
    if (requirements_.goal != v1::Requirements::GOAL_DELETED && facts_.State() != v1::UNKNOWN)
      requirements_.CheckExpectations(subject_, facts_);
    requirements_.ApplyCodeOverrides(facts_);
    return std::move(facts_);
  }

  // The same, and also updates the soak in `pool_state`.
  Findings DecideAndUpdateSoak() {
    const Requirements rolled_out_goal{.goal = v1::Requirements::GOAL_ROLLED_OUT};
    Findings rolled_out;
    if (cluster_) {
      rolled_out = cluster_->Decide(rolled_out_goal);
    } else if (!facts_.all.empty()) {
      rolled_out.all = facts_.all;
      rolled_out.counts = facts_.counts;
      rolled_out.timing = facts_.timing;
      // Stale evidence must not keep a relapse that arrives late from being seen.
      std::erase_if(rolled_out.all, [](const Finding& f) { return f.state() == v1::UNKNOWN; });
      rolled_out =
          rollcall::Decide(std::move(rolled_out), rolled_out_goal, view_, record_, pool_state);
    }
    Findings ready = Decide();
    ready.RecheckAt(rolled_out.timing.recheck_at);
    UpdateSoak({ready, rolled_out, subject_, SourcesOf(view_)}, view_.now(),
               *pool_state.mutable_soak());
    return ready;
  }

  absl::Time as_of;
  PoolState pool_state;

 private:
  View& view_;
  const v1::Record& record_;
  const v1::Record& subject_;
  const Requirements& requirements_;
  std::optional<FleetClusterRule> cluster_;
  Findings facts_;
};

Evaluation EvaluatePreflight(const Providers& providers, View& view, const Object& object,
                             const Requirements& requirements) {
  const Requirements only_ignore{.ignore = requirements.ignore};
  Findings findings = Assessment(providers, view, object, only_ignore).Decide();
  RunPreflight(view, object, findings);
  const absl::Time as_of = CheckEvidence(view, providers, findings);
  WarnIfRecorded(ViewAccess::SourceOf(view), findings);
  DecidePreflight(requirements, findings);
  return MakeEvaluation(view, object.record(), findings, as_of);
}

}  // namespace

Evaluation Evaluate(const Providers& providers, View view, const Object& object,
                    const Requirements& requirements, Detail detail,
                    const v1::SoakHistory* unstored_soak) {
  view.set_providers(providers);
  const v1::Record& record = UseObject(view, object);
  if (detail == Detail::kPreflight) return EvaluatePreflight(providers, view, object, requirements);

  Assessment assessment(providers, view, object, requirements);
  absl::Time as_of = assessment.as_of;
  PoolState& pool_state = assessment.pool_state;
  if (unstored_soak != nullptr) *pool_state.mutable_soak() = *unstored_soak;
  Findings findings =
      detail == Detail::kStored ? assessment.DecideAndUpdateSoak() : assessment.Decide();
  WorkloadBaselineMap workloads_seen;
  if (!requirements.conditions.empty() && findings.State() != v1::UNKNOWN) {
    workloads_seen = requirements.conditions.Check(view, object, pool_state, findings);
    as_of = CheckEvidence(view, providers, findings);
    requirements.ApplyCodeOverrides(findings);
  }
  std::optional<v1::Soak> soak;
  if (requirements.ready_for > absl::ZeroDuration() && !findings.Blocked())
    soak = CheckReadyFor(requirements, view, record, pool_state.soak(), findings);
  std::vector<v1::Rollout> rollouts;
  if (detail == Detail::kStored) {
    rollouts = TrackRollout(RefTo(ViewAccess::SourceOf(view).name(), record), record, findings,
                            as_of, view.now(), *pool_state.mutable_rollout());
  } else if (HasStoredVerdict(record)) {
    view.PoolStateOf(object);  // Adds a dependency, so that waits see each new estimate and soak.
  }
  ReportSlowMachines(pool_state.rollout(), view.now(), findings);
  ExplainDrains(view, object, findings);
  // A fleet cluster's machines and rollouts are in the history of its pools.
  if (detail != Detail::kSummary && !IsFleetCluster(record)) {
    AssignCauses(findings);
    if (detail == Detail::kStored) TrackLosses(findings, view.now(), *pool_state.mutable_rollout());
  }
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
  for (const Source* source : SourcesOf(view)) WarnIfRecorded(*source, findings);
  WarnIfFromOlderCollector(SubjectOf(ViewAccess::SourceOf(view), object, providers), providers,
                           findings);
  requirements.ApplyCodeOverrides(findings);  // --block-on applies to these warnings too.
  // Unreliable evidence must not end a lag.
  if (findings.State() == v1::UNKNOWN && findings.lag_state) findings.lag_state = pool_state.lag();
  Evaluation evaluation = MakeEvaluation(view, record, findings, as_of);
  AddEstimate(
      pool_state.rollout(),
      detail == Detail::kStored ? findings.counts : StoredEntryOf(object).verdict().counts(),
      evaluation.verdict);
  if (detail == Detail::kStored) NoteState(evaluation.verdict.state(), view.now(), pool_state);
  if (evaluation.verdict.state() == pool_state.known_state() &&
      pool_state.known_state_since() != 0) {
    *evaluation.verdict.mutable_state_since() =
        ToProto(absl::FromUnixMillis(pool_state.known_state_since()));
  }
  if (soak) *evaluation.verdict.mutable_soak() = *std::move(soak);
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
