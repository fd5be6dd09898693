#include "services/engine/clusters/selection.h"

#include <absl/algorithm/container.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>

#include "services/common/text.h"
#include "services/engine/clusters/members.h"
#include "services/engine/verdicts/evidence.h"

namespace rollcall {
namespace {

class Selection {
 public:
  Selection(const Providers& providers, const Query::Part& part, const AccessScope& access,
            absl::Time now)
      : providers_(providers),
        part_(part),
        target_(part.matcher.target),
        access_(access),
        now_(now) {}

  ClusterSelection Run(const Fleet& fleet) {
    for (const auto& [name, source] : fleet.sources()) {
      std::vector<const Object*> clusters;
      absl::c_copy(source.Lookup(keys::OfKind(kFleetCluster)), std::back_inserter(clusters));
      absl::c_sort(clusters, [](const Object* a, const Object* b) {
        return std::tie((*a)->namespace_(), (*a)->name(), (*a)->uid()) <
               std::tie((*b)->namespace_(), (*b)->name(), (*b)->uid());
      });
      for (const Object* cluster : clusters) Examine(source, *cluster);
    }
    // As with any kind, finding a name ends the search, unless the sources are given by a glob.
    const bool is_resolved =
        !target_.name().empty() && !result_.matches.empty() && !IsGlob(target_.source());
    for (const auto& [name, source] : fleet.sources()) {
      if (!MatchesGlob(target_.source(), name) || !access_.AllowsSource(name)) continue;
      result_.has_source = true;
      if (is_resolved) continue;
      Findings problems;
      CheckOwnCluster(source, problems);
      CheckManagedClusters(source, problems);
      if (!source.IsComplete()) CheckPoolsHaveClusters(source, problems);
      if (problems.Blocked()) result_.problems[name] = std::move(problems);
      if (part_.requirements.goal == v1::Requirements::GOAL_DELETED) FindDeleted(source);
    }
    return std::move(result_);
  }

 private:
  static Key KeyOf(const std::string& source, const std::string& uid) {
    return keys::InSource(source, keys::Uid(uid));
  }

  bool Matches(const std::string& source, const v1::Record& record,
               const v1::FleetClusterPayload& payload) const {
    const auto empty_or_equal = [](const std::string& wanted, const std::string& actual) {
      return wanted.empty() || wanted == actual;
    };
    const auto is_excluded_by_name = [&](const Matcher& matcher) {
      return matcher.MatchesKind(kFleetCluster) && matcher.target.namespace_().empty() &&
             matcher.target.source().empty() && HasName(payload, matcher.target.name(), access_);
    };
    return (target_.name().empty() || HasName(payload, target_.name(), access_)) &&
           empty_or_equal(target_.namespace_(), record.namespace_()) &&
           empty_or_equal(target_.location(), record.location()) &&
           empty_or_equal(target_.cluster(), record.name()) &&
           IsSeenThrough(payload, target_.source(), access_) &&
           LabelsMatch(record, part_.matcher.selector) && !part_.Excludes(source, record) &&
           absl::c_none_of(part_.exclude, is_excluded_by_name);
  }

  void Examine(const Source& source, const Object& cluster) {
    ++result_.examined;
    if (!access_.Allows(source.name(), cluster.record())) return;
    const auto& payload = cluster.As<v1::FleetClusterPayload>();
    for (const ClusterMember& member : payload.members())
      known_.insert(KeyOf(member.source(), member.uid()));
    if (!target_.name().empty()) result_.names.push_back(cluster->name());
    const std::string& uid = part_.requirements.uid;
    const bool is_successor = part_.requirements.goal == v1::Requirements::GOAL_DELETED &&
                              !uid.empty() && uid != cluster->uid() &&
                              uid != SubjectOf(source, cluster, providers_).uid();
    if (!is_successor && Matches(source.name(), cluster.record(), payload))
      result_.matches.emplace_back(&source, &cluster);
  }

  static Selector::Labels LabelsOf(const Source& source) {
    return [&source](absl::string_view key) { return source.FindLabel(key); };
  }

  // A source whose labels match, and which is in no cluster that the caller can see.
  void CheckOwnCluster(const Source& source, Findings& problems) const {
    const std::string& name = source.name();
    v1::Record record;
    record.set_group(std::string(kFleetCluster.group));
    record.set_kind(std::string(kFleetCluster.name));
    record.set_name(name);
    if (known_.contains(KeyOf(name, "")) || !access_.AllowsAllOf(name) ||
        !target_.namespace_().empty() || !target_.location().empty() ||
        (!target_.name().empty() && target_.name() != name) ||
        !part_.matcher.selector.Matches(LabelsOf(source)) || part_.Excludes(name, record) ||
        !IsWatchedCluster(source, providers_).value_or(false))
      return;
    if (access_.AllowsEverything()) {
      problems.Add(codes::kNotListed, "the cluster of source " + name + " has not been stored yet");
    } else {
      problems
          .Add(codes::kForbidden,
               "source " + name + " is a cluster that is managed from outside this reader's scopes")
          .Hint("add the source that manages it to the token's scopes");
    }
  }

  // The scopes in which the source has, or would have, the clusters that it manages.
  std::set<Scope> ScopesOfManagedClusters(const Source& source) const {
    const v1::SourceState& state = source.state();
    std::set<Scope> scopes;
    for (const auto& [provider, kind] : providers_.kinds()) {
      if (!kind.is_managed_cluster() || (kind.in_kubernetes() && !target_.location().empty()))
        continue;
      const auto add = [&, &kind = kind](const v1::Scope& scope) {
        const std::string& ns = scope.namespace_();
        if (Overlaps(scope, kind.kind(), target_.namespace_()) &&
            (ns.empty() || access_.Allows(source.name(), ns)) &&
            (target_.location().empty() || IsInLocations(scope, target_.location())))
          scopes.insert({kind.group, kind.name, ns.empty() ? target_.namespace_() : ns});
      };
      for (const v1::ScopeCoverage& entry : state.coverage().scopes()) {
        if (entry.status() != v1::ScopeCoverage::NOT_INSTALLED) add(entry.scope());
      }
      if (state.coverage().discovered()) continue;
      absl::c_for_each(state.listed(), add);
      // Nothing is known of a source that has never been read. Any kind will show that.
      if (state.listed().empty() && scopes.empty()) scopes.insert({kind.group, kind.name});
    }
    return scopes;
  }

  void CheckManagedClusters(const Source& source, Findings& problems) {
    const std::set<Scope> scopes = ScopesOfManagedClusters(source);
    if (scopes.empty()) return;
    Findings found;
    for (const Scope& scope : scopes) {
      if (access_.Allows(source.name(), scope.ns)) CheckUnread(source, scope, "", found);
      CheckScope(source, scope, providers_, now_, found);
      CheckLocation(source, scope, target_.location(), found);
    }
    // A source that is labelled for another wave does not hold this one back while it is down. Its
    // clusters that are known to match are still UNKNOWN.
    if (found.Blocked() && part_.matcher.selector.IsContradictedBy(LabelsOf(source))) return;
    problems.Merge(std::move(found));
    result_.scopes_to_confirm[source.name()] = scopes;
    for (const Object* cluster : ManagedClustersOf(source, providers_)) {
      if (!access_.AllowsEverything() || known_.contains(KeyOf(source.name(), (*cluster)->uid())))
        continue;
      problems.Add(codes::kNotListed,
                   absl::StrCat("a cluster of source ", source.name(), " has not been stored yet"));
    }
  }

  // A file may have pools without the cluster that they belong to.
  void CheckPoolsHaveClusters(const Source& source, Findings& problems) const {
    const std::vector<const Object*> clusters = ManagedClustersOf(source, providers_);
    // Without any, the source's own cluster covers the pools.
    if (clusters.empty() && known_.contains(KeyOf(source.name(), ""))) return;
    if (part_.matcher.selector.IsContradictedBy(LabelsOf(source))) return;
    const auto id = [](const Object& object) {
      return std::tuple(object->namespace_(), object->location(), object->cluster());
    };
    std::set<std::tuple<std::string, std::string, std::string>> seen;
    for (const Object* cluster : clusters) seen.insert(id(*cluster));
    for (const auto& [provider, kind] : providers_.kinds()) {
      if (kind.category != v1::Record::CATEGORY_POOL || !providers_.ManagesClusters(provider))
        continue;
      for (const Object* pool : source.Lookup(keys::OfKind(kind.kind()))) {
        const v1::Record& record = pool->record();
        if (record.cluster().empty() || !access_.Allows(source.name(), record) ||
            (!target_.namespace_().empty() && target_.namespace_() != record.namespace_()) ||
            (!target_.name().empty() && target_.name() != record.cluster()) ||
            !seen.insert(id(*pool)).second)
          continue;
        problems
            .Add(codes::kMissingFromFile, absl::StrCat("the files have pools of cluster ",
                                                       record.cluster(), ", but not that cluster"))
            .Hint("add the cluster's own object to the files");
      }
    }
  }

  void FindDeleted(const Source& source) {
    const auto& deleted = source.recently_deleted(/*machines=*/false);
    for (const auto& record : deleted) {
      if (!IsFleetCluster(*record) || !access_.Allows(source.name(), *record)) continue;
      const v1::FleetClusterPayload payload = PayloadOf(*record);
      if (!Matches(source.name(), *record, payload)) continue;
      const std::string& uid = payload.members(0).uid();
      const auto managed =
          absl::c_find_if(deleted, [&uid](const auto& each) { return each->uid() == uid; });
      if (managed != deleted.end() && source.FindByUid(uid) == nullptr)
        result_.deleted.emplace_back(&source, managed->get());
    }
  }

  const Providers& providers_;
  const Query::Part& part_;
  const v1::Target& target_;
  const AccessScope& access_;
  absl::Time now_;
  absl::flat_hash_set<Key> known_;  // The members of the clusters that the caller may read.
  ClusterSelection result_;
};

}  // namespace

ClusterSelection SelectFleetClusters(const Fleet& fleet, const Providers& providers,
                                     const Query::Part& part, const AccessScope& access,
                                     absl::Time now) {
  return Selection(providers, part, access, now).Run(fleet);
}

}  // namespace rollcall
