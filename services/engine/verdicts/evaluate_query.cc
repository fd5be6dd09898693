#include "services/engine/verdicts/evaluate_query.h"

#include <absl/algorithm/container.h>
#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_join.h>

#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/version.h"
#include "services/engine/clusters/members.h"
#include "services/engine/clusters/selection.h"
#include "services/engine/rollouts/soak.h"
#include "services/engine/verdicts/evidence.h"
#include "services/engine/verdicts/match_counts.h"
#include "services/engine/verdicts/ready_for.h"
#include "services/engine/verdicts/while_loading.h"

namespace rollcall {
namespace {

// A query runs on the thread that every caller shares, so its work is limited. One step is about
// what it takes to test one object against a target.
constexpr size_t kMaxSteps = 3'000'000;
constexpr size_t kStepsPerSource = 10;
constexpr size_t kStepsPerSuggestion = 5;
constexpr size_t kStepsPerRepeatedMatch = 30;
// To suggest a name, every object of the kind must be looked at.
constexpr int kMaxTargetsWithSuggestions = 20;
// For each machine of an object that is evaluated a second time, under other requirements.
constexpr size_t kStepsPerRepeatedMachine = 100;

// What the targets of one query share.
struct QueryState {
  struct Evaluated {
    v1::Verdict summary;  // Only what choosing and counting the object need.
    std::vector<MachineFinding> machines;
    std::optional<v1::Verdict> unreported;
  };

  QueryResult result;
  MatchCounts match_counts;
  // By object, and by the hash of the requirements.
  absl::flat_hash_map<const Object*, std::map<size_t, Evaluated>> evaluated;
  size_t steps = 0;
  int suggestions = 0;
  size_t part = 0;  // The index of the target that is being evaluated.
};

// The objects of one source that match one target.
struct SourceMatches {
  const Source* source = nullptr;
  std::vector<Scope> scopes;   // Where the target's objects are, or would be.
  bool may_have_kind = false;  // The source has the kind, or that is not known yet.
  bool not_installed = false;
  // Where a name is looked for if `scopes` have no such object, and whether it was found there.
  std::vector<Scope> fallback_scopes;
  bool fell_back = false;
  View::Objects objects;
};

void CheckTotals(const Query::Totals& totals, const MatchCounts& match_counts, Findings& findings) {
  if (const int64_t ready = totals.min_ready > 0 ? match_counts.Ready() : 0;
      ready < totals.min_ready) {
    findings.Add(codes::kTooFewReady, absl::StrCat("ready machines: ", ready, " of the ",
                                                   totals.min_ready, " required"));
  }
  if (std::cmp_less(match_counts.sources(), totals.min_sources)) {
    findings
        .Add(codes::kTooFewSources, absl::StrCat("sources with a match: ", match_counts.sources(),
                                                 " of the ", totals.min_sources, " required"))
        .Hint("rollcall sources");
  }
}

// Whether the cached verdict shows that the object still has the problem of `match`, and nothing in
// `part` tolerates it.
bool IsKnownToBeUnready(const Object& object, const UnreadyMatch& match, const Query::Part& part) {
  const Requirements& requirements = part.requirements;
  const PoolEntry& stored = StoredEntryOf(object);
  return !requirements.max_outdated && requirements.ignore.empty() && part.role.empty() &&
         part.exclude.empty() && stored.verdict().state() == match.state &&
         (requirements.goal == v1::Requirements::GOAL_READY ||
          HasOutdatedMachines(stored.memory().soak()));
}

// Reports exclusions that match nothing. A misspelt one would let the machines that it was meant to
// exclude count towards a minimum.
void CheckExclusions(const Fleet& fleet, const AccessScope& access, const Query::Part& part,
                     Findings& findings) {
  for (const Matcher& excluded : part.exclude) {
    const std::string& name = excluded.target.name();
    const auto has_match = [&](const auto& entry) {
      if (excluded.MatchesKind(kFleetCluster)) {
        return absl::c_any_of(entry.second.Lookup(keys::OfKind(kFleetCluster)),
                              [&](const Object* o) {
                                return access.Allows(entry.first, o->record()) &&
                                       HasName(o->As<v1::FleetClusterPayload>(), name, access);
                              });
      }
      return absl::c_any_of(entry.second.state().coverage().scopes(), [&](const auto& covered) {
        const Kind kind{covered.scope().group(), covered.scope().kind()};
        return absl::c_any_of(entry.second.Lookup(keys::Named(kind, "", name)),
                              [&](const Object* o) {
                                return access.Allows(entry.first, o->record()) &&
                                       excluded.Matches(entry.first, o->record());
                              });
      });
    };
    if (name.empty() || absl::c_any_of(fleet.sources(), has_match)) continue;
    findings
        .Add(codes::kNothingExcluded,
             absl::StrCat("there is no ", ShortName(excluded.kinds[0].name, name), " to exclude"))
        .Hint("check its spelling");
  }
}

// Evaluates one target, and adds to the result of the whole query.
class TargetEvaluator {
 public:
  TargetEvaluator(const Providers& providers, const AccessScope& access, const Query::Part& part,
                  Detail detail, absl::Time now, QueryState& state)
      : providers_(providers),
        access_(access),
        part_(part),
        target_(part.matcher.target),
        detail_(detail),
        now_(now),
        state_(state),
        result_(state.result) {}

  const MatchCounts& match_counts() const { return counts_; }

  absl::Status Run(const Fleet& fleet) {
    // An unqualified key covers new sources too.
    const bool is_one_source = !target_.source().empty() && !IsGlob(target_.source()) &&
                               part_.matcher.kinds[0].kind() != kFleetCluster;
    const auto named =
        is_one_source ? fleet.sources().find(target_.source()) : fleet.sources().end();
    const bool has_named = named != fleet.sources().end();
    result_.keys.push_back(has_named ? keys::InSource(named->first, keys::Freshness())
                                     : keys::Freshness());
    if (part_.matcher.kinds[0].kind() == kFleetCluster) return RunOnFleetClusters(fleet);
    std::vector<SourceMatches> all;
    std::vector<v1::ObjectRef> found;
    const auto last = has_named ? std::next(named) : fleet.sources().end();
    for (auto next = has_named ? named : fleet.sources().begin(); next != last; ++next) {
      const auto& [name, source] = *next;
      if (!MatchesGlob(target_.source(), name) || !MaySearch(source)) continue;
      ++result_.work;
      all.push_back(Search(source));
      if (part_.requirements.conditions.workloads) NoteWorkloads(source);
      RETURN_IF_ERROR(CheckSteps());
    }
    const bool found_first_choice = absl::c_any_of(
        all, [](const SourceMatches& m) { return !m.objects.empty() && !m.fell_back; });
    for (SourceMatches& matches : all) {
      if (matches.fell_back && found_first_choice && !IsGlob(target_.source()))
        matches.objects.clear();
      if (target_.name().empty()) continue;
      for (const Object* object : matches.objects)
        found.push_back(RefTo(matches.source->name(), object->record()));
    }
    RETURN_IF_ERROR(CheckUnambiguous(target_, found));
    if (all.empty()) {
      ReportNoSource(fleet);
      return absl::OkStatus();
    }

    // If the target names no source, finding the named object narrows the search to its source. One
    // of a fallback kind does not, since another source may still have the kind that was meant.
    const bool any_source = target_.source().empty();
    const bool name_resolved = any_source && !target_.name().empty() && found_first_choice;
    const bool any_may_have_kind =
        absl::c_any_of(all, [](const SourceMatches& m) { return m.may_have_kind; });
    for (const SourceMatches& matches : all) {
      // A source that lacks the kind may have got it since, so that must be confirmed too.
      const bool irrelevant = name_resolved || (any_source && any_may_have_kind &&
                                                !matches.may_have_kind && !matches.not_installed);
      if (matches.objects.empty() && irrelevant) continue;
      const size_t before_source = verdicts_;
      EvaluateMatches(matches);
      if (!any_source && verdicts_ == before_source) ReportNoMatch({&matches, 1});
      RETURN_IF_ERROR(CheckSteps());
    }
    if (verdicts_ == 0) ReportNoMatch(all);
    // Nodes and their groups are upgraded one after another.
    if (unchanged_groups_ > 0 && unchanged_groups_ >= verdicts_)
      result_.change = QueryResult::Change::kNotArrived;
    return CheckSteps();
  }

  // Evaluates one object that matched when its record was `before`, if it still does.
  void RunOn(const Source& source, const Object& object, const v1::Record& before) {
    // A fleet cluster's record seldom changes, and takes the whole selection to match.
    const bool matches =
        IsFleetCluster(before) ? object.Equals(before) : Selects(source, object.record());
    if (matches) AddVerdict(source, object);
  }

 private:
  absl::Status RunOnFleetClusters(const Fleet& fleet) {
    result_.work += fleet.sources().size();
    result_.keys.push_back(keys::OfKind(kFleetCluster));
    ClusterSelection selection = SelectFleetClusters(fleet, providers_, part_, access_, now_);
    state_.steps +=
        fleet.sources().size() +
        selection.examined * (1 + target_.selector().size() / 64 + part_.exclude.size());
    std::vector<v1::ObjectRef> found;
    for (const auto& [source, cluster] : selection.matches) {
      RETURN_IF_ERROR(CheckSteps());
      found.push_back(RefTo(source->name(), cluster->record()));
      // The clusters of a silent source already say so.
      if (AddVerdict(*source, *cluster) == v1::UNKNOWN) selection.problems.erase(source->name());
    }
    RETURN_IF_ERROR(CheckUnambiguous(target_, found));
    for (auto& [source, scopes] : selection.scopes_to_confirm)
      result_.scopes_to_confirm[source].merge(scopes);
    for (auto& [source, problems] : selection.problems) Report(source, problems);
    for (const auto& [source, record] : selection.deleted) {
      AddEvaluation(EvaluateDeleted(providers_, View(*source, now_, {.access = &access_}), *record,
                                    part_.requirements),
                    true);
    }
    if (verdicts_ == 0 && !selection.has_source) ReportNoSource(fleet);
    if (verdicts_ == 0) ReportNoFleetCluster(std::move(selection.names));
    if (unchanged_groups_ > 0 && unchanged_groups_ >= verdicts_)
      result_.change = QueryResult::Change::kNotArrived;
    return CheckSteps();
  }

  void ReportNoFleetCluster(std::vector<std::string> names) {
    const std::vector<std::string> near = SimilarNames(target_.name(), std::move(names));
    // A cluster that is hidden from the caller must not count as deleted.
    const bool may_be_hidden = target_.source().empty() || IsGlob(target_.source())
                                   ? !access_.AllowsEverything()
                                   : !access_.Allows(target_.source(), target_.namespace_());
    Findings findings;
    findings
        .Add(WantsDeletion() && !may_be_hidden ? codes::kNeverSeen : codes::kNotFound,
             DescribeNoMatch(target_.namespace_(), target_.source()))
        .Hint(near.empty() ? "rollcall fleet -o json  # lists every cluster, with its labels"
                           : "did you mean " + absl::StrJoin(near, " or ") + "?");
    Report(target_.source(), findings);
  }

  std::string DescribeNoMatch(const std::string& ns, const std::string& source) const {
    std::string where = ns.empty() ? "" : " in namespace " + ns;
    if (!target_.source().empty())
      absl::StrAppend(&where, ns.empty() ? " in" : " of", " source ", source);
    const std::string& kind = part_.matcher.kinds[0].name;
    if (!target_.name().empty())
      return absl::StrCat(ShortName(kind, target_.name()), " was not found", where);
    return absl::StrCat("no ", ShortName(kind, ""),
                        target_.selector().empty() ? " was found" : " matches the selector ",
                        target_.selector(), where);
  }

  absl::Status CheckSteps() const {
    if (state_.steps <= kMaxSteps) return absl::OkStatus();
    return InvalidArgument(
        "the request takes too much work; use fewer targets, name their sources, and give "
        "overlapping targets the same requirements");
  }
  bool WantsDeletion() const { return part_.requirements.goal == v1::Requirements::GOAL_DELETED; }

  bool IsAllowed(const Source& source, const v1::Scope& watched) const {
    return watched.namespace_().empty() || access_.Allows(source.name(), watched.namespace_());
  }

  // A source that watches only other tenants' namespaces is skipped, so that its coverage is not
  // revealed either.
  bool MaySearch(const Source& source) const {
    if (access_.AllowsAllOf(source.name())) return true;
    if (!target_.namespace_().empty()) return access_.Allows(source.name(), target_.namespace_());
    bool watches_others = false;
    for (const v1::ScopeCoverage& entry : source.state().coverage().scopes()) {
      if (!part_.matcher.MatchesKind({entry.scope().group(), entry.scope().kind()}) ||
          entry.scope().namespace_().empty())
        continue;
      if (IsAllowed(source, entry.scope())) return true;
      watches_others = true;
    }
    return !watches_others && access_.AllowsSource(source.name());
  }

  // A kind from an open-ended family is typed in lower case, so its exact name comes from the
  // source's coverage.
  SourceMatches Search(const Source& source) {
    const v1::Coverage& coverage = source.state().coverage();
    SourceMatches matches{
        .source = &source,
        .may_have_kind = !coverage.discovered() || !coverage.missing_locations().empty()};
    state_.steps += kStepsPerSource;
    std::set<Scope> scopes;
    std::set<Scope> fallback_scopes;
    const bool in_cloud = !part_.matcher.kinds[0].in_kubernetes();
    const std::string ns =
        part_.matcher.kinds[0].namespaced || in_cloud ? target_.namespace_() : "";
    // A selector in one region does not depend on the others.
    const auto is_in_location = [&](const v1::ScopeCoverage& entry) {
      return IsAllowed(source, entry.scope()) && IsInLocations(entry.scope(), target_.location());
    };
    const bool by_location = in_cloud && target_.name().empty() && !target_.location().empty() &&
                             absl::c_any_of(coverage.scopes(), is_in_location);
    for (const v1::ScopeCoverage& entry : coverage.scopes()) {
      const v1::Scope& scope = entry.scope();
      if (!part_.matcher.MatchesKind({scope.group(), scope.kind()})) continue;
      if (!IsAllowed(source, scope) || (by_location && !is_in_location(entry))) continue;
      const bool restricted = ns.empty() && (by_location || !access_.AllowsAllOf(source.name()));
      if (part_.matcher.IsFallback({scope.group(), scope.kind()})) {
        // Release 0.1.0 needed no permission for these kinds.
        if (entry.status() != v1::ScopeCoverage::NOT_INSTALLED &&
            entry.status() != v1::ScopeCoverage::FORBIDDEN &&
            Overlaps(scope, {scope.group(), scope.kind()}, target_.namespace_())) {
          fallback_scopes.insert(
              {scope.group(), scope.kind(),
               target_.namespace_().empty() ? scope.namespace_() : target_.namespace_()});
        }
        continue;
      }
      scopes.insert({scope.group(), scope.kind(), restricted ? scope.namespace_() : ns});
      matches.not_installed |= entry.status() == v1::ScopeCoverage::NOT_INSTALLED;
      matches.may_have_kind |=
          entry.status() != v1::ScopeCoverage::NOT_INSTALLED &&
          (ns.empty() || scope.namespace_().empty() || scope.namespace_() == ns);
    }
    if (scopes.empty()) {
      for (const KindInfo& kind : part_.matcher.kinds) scopes.insert({kind.group, kind.name, ns});
    }
    matches.scopes.assign(scopes.begin(), scopes.end());
    matches.objects = Select(source, matches.scopes, ns);
    if (!matches.objects.empty() || fallback_scopes.empty()) return matches;
    matches.fallback_scopes.assign(fallback_scopes.begin(), fallback_scopes.end());
    matches.objects = Select(source, matches.fallback_scopes, "");
    matches.fell_back = !matches.objects.empty();
    matches.may_have_kind = true;
    return matches;
  }

  View::Objects Select(const Source& source, const std::vector<Scope>& scopes,
                       const std::string& ns) {
    // The objects of a cloud, or of a declared kind, may or may not have a namespace.
    const KindInfo& info = part_.matcher.kinds[0];
    const bool any_namespace = !info.in_kubernetes() || info.declared;
    View::Objects objects;
    const auto depend_on = [&](Key key) {
      result_.keys.push_back(target_.source().empty() ? key : keys::InSource(source.name(), key));
      return key;
    };
    for (const Scope& scope : scopes) {
      const Kind kind{scope.group, scope.kind};
      const auto in_scope = [&scope](const Object* object) {
        return scope.ns.empty() || (*object)->namespace_().empty() ||
               (*object)->namespace_() == scope.ns;
      };
      const Key key = depend_on(target_.name().empty()
                                    ? keys::OfKind(kind)
                                    : keys::Named(kind, any_namespace ? "" : ns, target_.name()));
      state_.steps +=
          source.Lookup(key).size() * (1 + target_.selector().size() / 64 + part_.exclude.size());
      if (state_.steps > kMaxSteps) return objects;
      for (const Object* object : source.Lookup(key)) {
        if (in_scope(object) && Selects(source, object->record())) objects.push_back(object);
      }
      if (!info.declared || !objects.empty() || target_.name().empty()) continue;
      for (const Object* object :
           source.Lookup(depend_on(keys::BySecondaryKey(kind, kUnknownPools)))) {
        if (objects.empty() && in_scope(object) && access_.Allows(source.name(), object->record()))
          objects.push_back(object);
      }
    }
    absl::c_sort(objects, [](const Object* a, const Object* b) {
      return std::tie((*a)->namespace_(), (*a)->cluster(), (*a)->name(), (*a)->uid()) <
             std::tie((*b)->namespace_(), (*b)->cluster(), (*b)->name(), (*b)->uid());
    });
    return objects;
  }

  bool Selects(const Source& source, const v1::Record& record) const {
    const std::string& uid = part_.requirements.uid;
    return access_.Allows(source.name(), record) && part_.matcher.Matches(source.name(), record) &&
           !part_.Excludes(source.name(), record) &&
           !(WantsDeletion() && !uid.empty() && uid != record.uid());
  }

  // The start of a wait counts even if its target is not there yet.
  void NoteWorkloads(const Source& source) {
    if (!access_.AllowsAllOf(source.name()) || result_.workloads_seen.contains(source.name()) ||
        part_.requirements.conditions.workloads_at_start.contains(source.name()))
      return;
    View view(source, now_, {});
    view.set_providers(providers_);
    if (std::optional<v1::WorkloadBaseline> baseline = PresentBaseline(view))
      result_.workloads_seen[source.name()] = *std::move(baseline);
  }

  bool HasRole(absl::string_view role) const { return part_.role.empty() || part_.role == role; }

  QueryState::Evaluated& EvaluateOnce(const Source& source, const Object& object) {
    auto& by_requirements = state_.evaluated[&object];
    const auto [entry, is_new] = by_requirements.try_emplace(part_.requirements_hash);
    QueryState::Evaluated& evaluated = entry->second;
    if (!is_new) {
      state_.steps += kStepsPerRepeatedMatch;
      return evaluated;
    }
    const auto includes = [this, &source](const v1::Record& pool, absl::string_view role) {
      return HasRole(role) && !part_.Excludes(source.name(), pool);
    };
    View::Caller caller{includes, part_.requirements.version, &access_};
    if (detail_ == Detail::kPreflight) caller.preflight = std::exchange(caller.version, "");
    Evaluation evaluation =
        Evaluate(providers_, View(source, now_, caller), object, part_.requirements, detail_);
    if (by_requirements.size() > 1)
      state_.steps += kStepsPerRepeatedMachine * (1 + evaluation.machines.size());
    const v1::Verdict& verdict = evaluation.verdict;
    if (part_.requirements.change_within) NoteChange(verdict);
    *evaluated.summary.mutable_object() = verdict.object();
    *evaluated.summary.mutable_counts() = verdict.counts();
    evaluated.summary.set_state(verdict.state());
    evaluated.summary.set_role(verdict.role());
    evaluated.summary.set_listed_elsewhere(verdict.listed_elsewhere());
    NoteWork(source, object, evaluation);
    evaluated.machines = std::move(evaluation.machines);
    evaluated.unreported = std::move(evaluation.verdict);
    AddEvaluation(std::move(evaluation), /*keep_verdict=*/false);
    return evaluated;
  }

  void NoteWork(const Source& source, const Object& object, const Evaluation& evaluation) {
    const size_t work = 1 + evaluation.machines.size();
    const v1::State state = evaluation.verdict.state();
    result_.work += work;
    std::optional<UnreadyMatch>& best = result_.unready;
    if (state == v1::READY || IsLeftOut(object, evaluation.verdict) ||
        (best && std::pair(state, best->work) <= std::pair(best->state, work)))
      return;
    best = UnreadyMatch{.part = state_.part,
                        .source = source.name(),
                        .record = object.shared_record(),
                        .state = state,
                        .work = work,
                        .keys = evaluation.keys,
                        .recheck_at = evaluation.recheck_at};
  }

  bool IsLeftOut(const Object& object, const v1::Verdict& verdict) const {
    const bool is_cluster =
        object->category() == v1::Record::CATEGORY_CLUSTER || IsFleetCluster(object.record());
    const bool role_matches = is_cluster || HasRole(verdict.role()) ||
                              (verdict.state() == v1::UNKNOWN && verdict.role().empty());
    return !role_matches || (verdict.listed_elsewhere() && target_.name().empty());
  }

  // Nodes have no spec, so a version has arrived once any of them has it or is being drained.
  bool AreNodesUnchanged(const v1::Verdict& verdict) const {
    const std::string& version = part_.requirements.version;
    return part_.matcher.kinds[0].shared && !version.empty() && verdict.counts().deleting() == 0 &&
           absl::c_none_of(verdict.versions().current(), [&version](const std::string& each) {
             return SatisfiesVersion(each, version);
           });
  }

  void NoteChange(const v1::Verdict& verdict) {
    using Change = QueryResult::Change;
    const bool is_missing = absl::c_any_of(verdict.reasons(), [&verdict](const v1::Reason& reason) {
      return reason.code() == codes::kChangeNotSeen.name ||
             (reason.code() == codes::kNotFound.name && verdict.object().uid().empty());
    });
    Change change = verdict.state() == v1::UNKNOWN ? Change::kUnknown : Change::kArrived;
    if (is_missing && verdict.state() != v1::READY) change = Change::kNotArrived;
    if (change == Change::kArrived && AreNodesUnchanged(verdict)) {
      ++unchanged_groups_;
      return;
    }
    result_.change = std::max(result_.change, change);
  }

  // Returns the object's state, or nullopt if its verdict shows that the target leaves it out.
  std::optional<v1::State> AddVerdict(const Source& source, const Object& object) {
    auto& [summary, machines, unreported] = EvaluateOnce(source, object);
    if (IsLeftOut(object, summary)) return std::nullopt;
    ++verdicts_;
    if (part_.totals.min_ready + part_.totals.min_sources > 0) {
      state_.steps += machines.size();
      counts_.Add(summary, machines, object.record());
    }
    if (unreported) {
      state_.match_counts.Add(summary, machines, object.record());
      result_.verdicts.push_back(*std::exchange(unreported, std::nullopt));
    }
    return summary.state();
  }

  void EvaluateMatches(const SourceMatches& matches) {
    const Source& source = *matches.source;
    bool reported_unknown = false;
    for (const Object* object : matches.objects) {
      if (state_.steps > kMaxSteps) return;
      reported_unknown |= AddVerdict(source, *object) == v1::UNKNOWN;
    }
    if (!target_.name().empty() && !matches.objects.empty() && !matches.fell_back) return;

    // Other matches can be ruled out only if the whole scope is fresh.
    Findings evidence_problems;
    const bool is_pool = part_.matcher.kinds[0].category == v1::Record::CATEGORY_POOL;
    std::vector<Scope> searched = matches.scopes;
    if (matches.objects.empty())
      absl::c_copy(matches.fallback_scopes, std::back_inserter(searched));
    for (Scope& scope : searched) {
      scope.cluster = part_.matcher.CloudClusterName();
      result_.scopes_to_confirm[source.name()].insert(scope);
      if (access_.Allows(source.name(), scope.ns))
        CheckUnread(source, scope, is_pool ? target_.name() : "", evidence_problems);
      CheckScope(source, scope, providers_, now_, evidence_problems);
      CheckLocation(source, scope, target_.location(), evidence_problems);
    }
    if (evidence_problems.Blocked() && !reported_unknown) Report(source.name(), evidence_problems);
    if (WantsDeletion() && !evidence_problems.Blocked() && !matches.fell_back)
      EvaluateDeletions(matches);
  }

  void EvaluateDeletions(const SourceMatches& matches) {
    const Source& source = *matches.source;
    const bool machines = part_.matcher.kinds[0].category == v1::Record::CATEGORY_MACHINE ||
                          part_.matcher.kinds[0].category == v1::Record::CATEGORY_NODE;
    std::set<std::string> seen;
    for (const Object* object : matches.objects) seen.insert(FullName(RefTo("", object->record())));
    const auto& deleted = source.recently_deleted(machines);
    // Newest first, since several objects may have had the same name.
    for (size_t i = deleted.size(); i > 0; --i) {
      const v1::Record& record = *deleted[i - 1];
      if (!Selects(source, record) || !seen.insert(FullName(RefTo("", record))).second) continue;
      state_.steps += kStepsPerRepeatedMachine;
      AddEvaluation(EvaluateDeleted(providers_, View(source, now_, {.access = &access_}), record,
                                    part_.requirements),
                    true);
    }
    if (!seen.empty() && !target_.name().empty()) return;

    // Orphaned machines may exist even if their owner was never seen.
    v1::Record placeholder;
    placeholder.set_name(target_.name());
    for (const Scope& scope : matches.scopes) {
      const auto kind = providers_.Describe({scope.group, scope.kind});
      if (kind && !kind->namespaced && kind->in_kubernetes() && !access_.AllowsAllOf(source.name()))
        continue;
      placeholder.set_namespace_(scope.ns);
      placeholder.set_group(scope.group);
      placeholder.set_kind(scope.kind);
      Evaluation evaluation = EvaluateDeleted(providers_, View(source, now_, {.access = &access_}),
                                              placeholder, part_.requirements);
      const bool has_orphans =
          evaluation.verdict.counts().total() > 0 || evaluation.verdict.state() == v1::UNKNOWN;
      AddEvaluation(std::move(evaluation), has_orphans);
    }
  }

  void AddEvaluation(Evaluation evaluation, bool keep_verdict) {
    for (auto& [source, scopes] : evaluation.scopes)
      result_.scopes_to_confirm[source].merge(scopes);
    for (auto& [source, scopes] : evaluation.unrequested) result_.unrequested[source].merge(scopes);
    result_.awaits_demand |= evaluation.awaits_demand;
    result_.workloads_seen.merge(evaluation.workloads_seen);
    result_.settle_time = std::max(result_.settle_time, evaluation.settle_time);
    result_.keys.insert(result_.keys.end(), evaluation.keys.begin(), evaluation.keys.end());
    result_.recheck_at = std::min(result_.recheck_at, evaluation.recheck_at);
    if (!keep_verdict) return;
    ++verdicts_;
    result_.verdicts.push_back(std::move(evaluation.verdict));
  }

  void Report(const std::string& source, Findings& findings) {
    v1::ObjectRef object = part_.matcher.AsRef();
    object.set_source(source);
    part_.requirements.ApplyCodeOverrides(findings);
    ++verdicts_;
    result_.verdicts.push_back(MakeVerdict(std::move(object), findings));
    if (part_.requirements.change_within) NoteChange(result_.verdicts.back());
  }

  void ReportNoSource(const Fleet& fleet) {
    std::vector<std::string> names;
    for (const auto& [name, source] : fleet.sources()) {
      if (MaySearch(source)) names.push_back(name);
    }
    const std::vector<std::string> near = SimilarNames(target_.source(), names);
    Findings findings;
    findings
        .Add(codes::kSourceNotFound,
             names.empty() ? (access_.text() == "*" ? "no collector has connected yet"
                                                    : "no source is in this reader's scopes")
                           : "no source is named " + target_.source())
        .Hint(near.empty() ? "rollcall sources"
                           : "did you mean " + absl::StrJoin(near, " or ") + "?");
    Report(target_.source(), findings);
  }

  void ReportNoMatch(absl::Span<const SourceMatches> searched) {
    const std::string source = searched.size() == 1 ? searched[0].source->name() : target_.source();
    const std::string& ns = searched[0].scopes[0].ns;
    Findings findings;
    const bool only_role_differs =
        !target_.name().empty() &&
        absl::c_any_of(searched, [](const SourceMatches& m) { return !m.objects.empty(); });
    // An object that is hidden from the caller must not count as deleted.
    const KindInfo& info = part_.matcher.kinds[0];
    const bool anywhere = (!info.namespaced && info.in_kubernetes()) || ns.empty();
    const bool is_hidden = anywhere && absl::c_any_of(searched, [this](const SourceMatches& m) {
                             return !access_.AllowsAllOf(m.source->name());
                           });
    // Nor must one whose kind no source has under this name.
    const bool is_undeclared =
        !part_.matcher.unknown_kind.ok() && absl::c_none_of(searched, [](const SourceMatches& m) {
          return m.may_have_kind || m.not_installed;
        });
    const bool is_gone = WantsDeletion() && !only_role_differs && !is_hidden && !is_undeclared;
    Finding& finding =
        findings.Add(is_gone ? codes::kNeverSeen : codes::kNotFound, DescribeNoMatch(ns, source));
    if (is_hidden && WantsDeletion())
      finding.Hint(
          "it may be outside this reader's scopes; name its namespace, or use a wider token");
    finding.Hint(Suggest(searched));
    Report(source, findings);
  }

  std::string Suggest(absl::Span<const SourceMatches> searched) {
    const bool looks_for_names = ++state_.suggestions <= kMaxTargetsWithSuggestions;
    std::vector<std::string> names;
    for (const SourceMatches& matches : searched) {
      if (!matches.objects.empty() && !part_.role.empty())
        return "it has no pool of role " + part_.role;
      if (!looks_for_names) continue;
      for (const Scope& scope : matches.scopes) {
        for (const Object* object :
             matches.source->Lookup(keys::OfKind({scope.group, scope.kind}))) {
          if (!access_.Allows(matches.source->name(), object->record())) continue;
          if ((*object)->name() == target_.name()) {
            return "did you mean " + FullName(RefTo("", object->record())) + "?";
          }
          // Suggestions stop well before they could make the request take too much work.
          if (state_.steps > kMaxSteps / 2) break;
          state_.steps += kStepsPerSuggestion;
          names.push_back((*object)->name());
        }
      }
    }
    if (absl::c_none_of(searched, [](const SourceMatches& m) { return m.may_have_kind; })) {
      if (!part_.matcher.unknown_kind.ok())
        return "no collector declares this kind; give its whole name, not a short one";
      std::set<std::string> kinds;
      for (const KindInfo& kind : part_.matcher.kinds)
        kinds.insert(absl::StrCat(kind.name, kind.group.empty() ? "" : " of ", kind.group));
      return absl::StrCat(
          "looked for ", absl::StrJoin(kinds, " and "),
          searched[0].source->IsComplete() ? ", which is not installed there" : " in the file");
    }
    const std::vector<std::string> near = SimilarNames(target_.name(), std::move(names));
    if (const KindInfo& kind = part_.matcher.kinds[0]; !kind.in_kubernetes() && near.empty()) {
      std::vector<std::string> places;
      for (const SourceMatches& matches : searched) {
        for (const v1::ScopeCoverage& entry : matches.source->state().coverage().scopes()) {
          const v1::Scope& scope = entry.scope();
          if (Overlaps(scope, kind.kind(), "") && !scope.namespace_().empty() &&
              IsAllowed(*matches.source, scope))
            places.push_back(scope.namespace_());
        }
      }
      if (!places.empty())
        return "looked in " + JoinNames(places) + "; check that, and the credentials' account";
    }
    if (target_.name().empty() || near.empty()) return "rollcall status  # lists every pool";
    return "did you mean " + absl::StrJoin(near, " or ") + "?";
  }

  const Providers& providers_;
  const AccessScope& access_;
  const Query::Part& part_;
  const v1::Target& target_;
  Detail detail_;
  absl::Time now_;
  QueryState& state_;
  QueryResult& result_;
  // The verdicts that this target has added, or shares with an earlier target.
  size_t verdicts_ = 0;
  size_t unchanged_groups_ = 0;  // See AreNodesUnchanged().
  MatchCounts counts_;
};

}  // namespace

absl::StatusOr<QueryResult> EvaluateQuery(const Providers& providers, const Fleet& fleet,
                                          const Query& query, Detail detail, absl::Time now) {
  if (std::optional<QueryResult> loading = ResultUntilLoaded(fleet, query))
    return *std::move(loading);
  QueryState state;
  QueryResult& result = state.result;
  Findings overall;
  for (const Query::Part& part : query.parts) {
    TargetEvaluator evaluator(providers, query.access, part, detail, now, state);
    RETURN_IF_ERROR(evaluator.Run(fleet));
    CheckTotals(part.totals, evaluator.match_counts(), overall);
    CheckExclusions(fleet, query.access, part, overall);
    ++state.part;
  }
  if (fleet.IsLoading() && absl::c_linear_search(result.keys, keys::Links()))
    return LoadingResult(query);
  CheckTotals(query.totals, state.match_counts, overall);
  ReportLastSoak(result.verdicts, overall);
  query.requirements.ApplyCodeOverrides(overall);
  result.has_conditions = query.HasConditions();
  result.reasons = overall.Reasons("");
  result.state = overall.State();
  for (const v1::Verdict& verdict : result.verdicts)
    result.state = std::max(result.state, verdict.state());
  return std::move(result);
}

std::optional<UnreadyMatch> EvaluateAgain(const Providers& providers, const Fleet& fleet,
                                          const Query& query, const UnreadyMatch& match,
                                          absl::Time now) {
  const Source* source = fleet.FindSource(match.source);
  const Object* object = source != nullptr ? source->FindByUid(match.record->uid()) : nullptr;
  if (object == nullptr) return std::nullopt;
  // A cached verdict may trail, so it stands in only for an evaluation that is expensive.
  // The match has read its cached verdict's key, so the next change of that verdict leads here too.
  if (match.work >= kLargeMatchWork && now < match.recheck_at &&
      IsKnownToBeUnready(*object, match, query.parts[match.part]))
    return match;
  QueryState state{.part = match.part};
  TargetEvaluator(providers, query.access, query.parts[match.part], Detail::kSummary, now, state)
      .RunOn(*source, *object, *match.record);
  return std::move(state.result.unready);
}

}  // namespace rollcall
