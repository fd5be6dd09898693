#include "services/engine/clusters/catalog.h"

#include <absl/algorithm/container.h>
#include <absl/hash/hash.h>
#include <absl/strings/str_cat.h>

namespace rollcall {
namespace {

using Labels = std::map<std::string, std::string>;

// A source that is renamed or rebuilt gets a new record, since a stored object keeps its name.
std::string UidOfOwnCluster(const Source& source) {
  return absl::StrCat("fleetcluster/source/", source.name(), "/", source.state().identity());
}

std::string UidOfManagedCluster(const std::string& uid) { return "fleetcluster/" + uid; }

// The secondary key of the record of a source's own cluster.
constexpr absl::string_view kOwnCluster = "own";

}  // namespace

void ClusterCatalog::Apply(const LogEntry& entry) {
  if (!entry.IsDelta()) return;
  const v1::Record& record = *entry.record;
  if (std::optional<std::string> source = workload_sources_.Apply(entry))
    dirty_.insert({*std::move(source)});
  if (IsFleetCluster(record)) {
    // A peer may have written it from older data, and a rename moves it to another source.
    const v1::FleetClusterPayload payload = PayloadOf(record);
    const bool is_managed_by_kubernetes = !record.cluster().empty() && record.location().empty();
    for (const ClusterMember& member : payload.members()) {
      dirty_.insert({entry.source, member.uid()});
      if (entry.IsDeletion() || !is_managed_by_kubernetes || !member.uid().empty()) continue;
      workload_sources_.Restore(member.source(), member.identity_hash(),
                                {entry.source, record.namespace_(), record.name()});
      dirty_.insert({member.source()});
    }
    return;
  }
  const bool is_cluster = record.category() == v1::Record::CATEGORY_CLUSTER;
  if (is_cluster || (entry.type != LogEntry::Type::kChanged &&
                     (IsPool(record) || record.category() == v1::Record::CATEGORY_NODE)))
    dirty_.insert({entry.source});
  if (!is_cluster) return;
  dirty_.insert({entry.source, record.uid()});
  if (record.location().empty()) return;
  if (!entry.IsDeletion()) {
    cloud_sources_[record.uid()].insert(entry.source);
  } else if (cloud_sources_[record.uid()].erase(entry.source);
             cloud_sources_[record.uid()].empty()) {
    cloud_sources_.erase(record.uid());
  }
}

void ClusterCatalog::NoteState(const std::string& source) {
  dirty_.insert({source});
  const Source* found = fleet_.FindSource(source);
  if (found == nullptr) {
    state_hashes_.erase(source);
    return;
  }
  const v1::SourceState& state = found->state();
  const size_t hash =
      absl::HashOf(state.identity(), Labels(state.labels().begin(), state.labels().end()),
                   fleet_.links().policy().needs_permission);
  if (std::exchange(state_hashes_[source], hash) != hash) InvalidateSource(source);
}

void ClusterCatalog::NoteLinks() {
  std::map<std::string, std::set<std::string>> uids_by_source;
  for (const Link& link : fleet_.links().all()) {
    if (link.IsUsed()) uids_by_source[link.nodes_source].insert(link.cluster_uid);
  }
  std::set<std::pair<Member, Member>> links;
  for (const Link& link : fleet_.links().all()) {
    // A source that is linked to several clusters does not make them one.
    if (!link.IsUsed() || uids_by_source[link.nodes_source].size() > 1) continue;
    const Member cluster{link.cluster.source, link.cluster_uid};
    links.emplace(cluster, Member{link.nodes_source});
    links.emplace(Member{link.nodes_source}, cluster);
  }
  std::vector<std::pair<Member, Member>> changed;
  absl::c_set_symmetric_difference(links, links_, std::back_inserter(changed));
  for (const auto& [from, to] : changed) dirty_.insert(from);
  links_ = std::move(links);
}

void ClusterCatalog::InvalidateSource(const std::string& source) {
  dirty_.insert({source});
  const Source* found = fleet_.FindSource(source);
  if (found == nullptr) return;
  for (const Object* cluster : ManagedClustersOf(*found, providers_))
    dirty_.insert({source, (*cluster)->uid()});
  for (const Object* stored : found->Lookup(keys::OfKind(kFleetCluster))) {
    for (const ClusterMember& member : stored->As<v1::FleetClusterPayload>().members())
      dirty_.insert({source, member.uid()});
  }
}

std::vector<LogEntry> ClusterCatalog::Update(absl::Time now) {
  std::vector<Member> due(dirty_.begin(), dirty_.end());
  dirty_.clear();
  std::set<std::string> refreshed;
  std::set<std::string> affected;
  const auto refresh = [&](const Member& member) {
    if (member.uid.empty() && refreshed.insert(member.source).second)
      affected.merge(workload_sources_.Refresh(member.source));
  };
  for (const Member& member : due) {
    refresh(member);
    if (const auto last = last_members_.find(member); last != last_members_.end())
      absl::c_for_each(last->second, refresh);
  }
  for (const std::string& source : affected) due.push_back({source});

  std::vector<LogEntry> entries;
  std::set<Member> done;
  while (!due.empty()) {
    const Member next = std::move(due.back());
    due.pop_back();
    if (done.contains(next)) continue;
    std::vector<Member> members = MembersWith(next);
    std::optional<v1::Record> record;
    if (members.empty()) {
      members = {next};
    } else {
      record = NewRecord(members);
    }
    for (const Member& member : members) {
      if (!done.insert(member).second) continue;
      // Those that have left the cluster need a record of their own.
      if (const auto last = last_members_.extract(member); !last.empty())
        absl::c_copy(last.mapped(), std::back_inserter(due));
      if (members.size() > 1) last_members_[member] = members;
      Reconcile(member, std::exchange(record, std::nullopt), now, entries);
    }
  }
  return entries;
}

const Object* ClusterCatalog::ObjectOf(const Member& member) const {
  const Source* source = fleet_.FindSource(member.source);
  const Object* object = source != nullptr ? source->FindByUid(member.uid) : nullptr;
  if (object == nullptr) return nullptr;
  const std::optional<KindInfo> kind = providers_.Describe(KindOf(object->record()));
  return kind && kind->is_managed_cluster() ? object : nullptr;
}

const Object* ClusterCatalog::StoredRecordOf(const Member& member) const {
  const Source* source = fleet_.FindSource(member.source);
  if (source == nullptr) return nullptr;
  if (!member.uid.empty()) return source->FindByUid(UidOfManagedCluster(member.uid));
  const auto found = source->Lookup(keys::BySecondaryKey(kFleetCluster, kOwnCluster));
  return found.empty() ? nullptr : found[0];
}

// Without permission, one tenant could hide its cluster inside another's, or read that one.
bool ClusterCatalog::MayJoin(const std::string& source, const std::string& other) const {
  const LinkPolicy& policy = fleet_.links().policy();
  return policy.Allows(source, other) || policy.Allows(other, source);
}

std::vector<ClusterCatalog::Member> ClusterCatalog::NeighboursOfSource(const Source& source) const {
  std::vector<Member> neighbours;
  for (const Source* other : fleet_.WithSameIdentity(source)) {
    const auto may_be_cluster = [this](const Source& each) {
      return IsWatchedCluster(each, providers_).value_or(true);
    };
    if (MayJoin(source.name(), other->name()) && may_be_cluster(source) && may_be_cluster(*other))
      neighbours.push_back({other->name()});
  }
  if (const WorkloadSources::Cluster* cluster = workload_sources_.ClusterOf(source.name())) {
    for (const Object* object : workload_sources_.ObjectsOf(*cluster))
      neighbours.push_back({cluster->source, (*object)->uid()});
  }
  // The Nodes in files belong to their cloud cluster, if they have only one.
  if (!source.IsComplete() && source.node_count() > 0) {
    const std::vector<const Object*> clusters = ManagedClustersOf(source, providers_);
    if (clusters.size() == 1 && !(*clusters[0])->location().empty())
      neighbours.push_back({source.name(), (*clusters[0])->uid()});
  }
  return neighbours;
}

std::vector<ClusterCatalog::Member> ClusterCatalog::NeighboursOfObject(
    const Member& member, const Object& cluster) const {
  std::vector<Member> neighbours;
  const Source& source = *fleet_.FindSource(member.source);
  if (cluster->location().empty()) {
    for (const Source* other : fleet_.WithSameIdentity(source)) {
      if (MayJoin(member.source, other->name())) neighbours.push_back({other->name(), member.uid});
    }
    for (const std::string& name :
         workload_sources_.SourcesOf({member.source, cluster->namespace_(), cluster->name()}))
      neighbours.push_back({name});
    return neighbours;
  }
  for (const std::string& other : cloud_sources_.at(member.uid)) {
    if (MayJoin(member.source, other)) neighbours.push_back({other, member.uid});
  }
  if (!source.IsComplete() && absl::c_linear_search(NeighboursOfSource(source), member))
    neighbours.push_back({member.source});
  return neighbours;
}

std::vector<ClusterCatalog::Member> ClusterCatalog::MembersWith(const Member& member) const {
  std::vector<Member> members;
  std::set<Member> seen;
  for (std::vector<Member> next = {member}; !next.empty();) {
    const Member each = std::move(next.back());
    next.pop_back();
    const Source* source = fleet_.FindSource(each.source);
    const Object* object = each.uid.empty() ? nullptr : ObjectOf(each);
    if (source == nullptr || (!each.uid.empty() && object == nullptr) || !seen.insert(each).second)
      continue;
    members.push_back(each);
    absl::c_move(
        object != nullptr ? NeighboursOfObject(each, *object) : NeighboursOfSource(*source),
        std::back_inserter(next));
    for (auto link = links_.lower_bound({each, {}}); link != links_.end() && link->first == each;
         ++link)
      next.push_back(link->second);
  }
  // A record stays where it is, so that its history continues.
  const auto rank = [this](const Member& each) {
    return std::tuple(each.uid.empty(), StoredRecordOf(each) == nullptr, each);
  };
  absl::c_sort(members, [&rank](const Member& a, const Member& b) { return rank(a) < rank(b); });
  if (members.empty() || !members[0].uid.empty()) return members;
  const bool is_cluster = absl::c_any_of(members, [this](const Member& each) {
    return IsWatchedCluster(*fleet_.FindSource(each.source), providers_)
        .value_or(StoredRecordOf(each) != nullptr);
  });
  return is_cluster ? members : std::vector<Member>();
}

v1::Record ClusterCatalog::NewRecord(const std::vector<Member>& members) const {
  v1::FleetClusterPayload payload;
  Labels of_managers;
  Labels of_own_sources;
  Labels labels;
  const auto note_provider = [&](const v1::Record& cluster) {
    const std::optional<KindInfo> kind = providers_.Describe(KindOf(cluster));
    if (kind && payload.provider().empty()) payload.set_provider(kind->cluster_provider);
  };
  for (const Member& member : members) {
    ClusterMember& added = *payload.add_members();
    added.set_source(member.source);
    added.set_name(member.source);
    const Source& source = *fleet_.FindSource(member.source);
    if (member.uid.empty()) added.set_identity_hash(IdentityHashOf(source));
    (member.uid.empty() ? of_own_sources : of_managers)
        .insert(source.state().labels().begin(), source.state().labels().end());
    const Object* object =
        member.uid.empty() ? FindSelfDescription(source, providers_) : ObjectOf(member);
    if (object == nullptr) continue;
    const v1::Record& cluster = object->record();
    note_provider(cluster);
    for (const v1::Record::Pair& label : cluster.labels())
      labels.emplace(label.key(), label.value());
    if (member.uid.empty()) continue;
    added.set_uid(member.uid);
    added.set_group(cluster.group());
    added.set_kind(cluster.kind());
    added.set_name(cluster.name());
    if (auto support = providers_.ProviderOf(KindOf(cluster))->SupportOf(*object))
      *payload.mutable_support() = *std::move(support);
  }
  if (payload.provider().empty()) payload.set_provider("kubernetes");

  v1::Record record;
  record.set_group(std::string(kFleetCluster.group));
  record.set_kind(std::string(kFleetCluster.name));
  record.set_category(v1::Record::CATEGORY_FLEET_CLUSTER);
  record.set_name(payload.members(0).name());
  if (members[0].uid.empty()) {
    record.set_uid(UidOfOwnCluster(*fleet_.FindSource(members[0].source)));
    record.set_alias(std::string(kOwnCluster));
  } else {
    const v1::Record& cluster = ObjectOf(members[0])->record();
    record.set_uid(UidOfManagedCluster(cluster.uid()));
    record.set_namespace_(cluster.namespace_());
    record.set_location(cluster.location());
    record.set_cluster(cluster.cluster());
    record.set_created(cluster.created());
    record.set_deleting_since(cluster.deleting_since());
    record.set_incarnation(cluster.incarnation());
  }
  // merge() keeps the keys that are there, so the more specific label wins.
  labels.merge(of_own_sources);
  labels.merge(of_managers);
  for (const auto& [key, value] : labels) {
    v1::Record::Pair& pair = *record.add_labels();
    pair.set_key(key);
    pair.set_value(value);
  }
  record.set_payload(payload.SerializeAsString());
  return record;
}

void ClusterCatalog::Reconcile(const Member& member, std::optional<v1::Record> wanted,
                               absl::Time now, std::vector<LogEntry>& entries) const {
  const Source* source = fleet_.FindSource(member.source);
  if (source == nullptr || !leases_.IsHeld(member.source)) return;
  const auto add = [&](LogEntry::Type type, std::shared_ptr<const v1::Record> record) {
    entries.push_back({.type = type,
                       .source = member.source,
                       .observed = source->ClockAt(now),
                       .record = std::move(record)});
  };
  const Object* stored = StoredRecordOf(member);
  if (stored != nullptr && (!wanted || wanted->uid() != (*stored)->uid() ||
                            wanted->incarnation() != (*stored)->incarnation()))
    add(LogEntry::Type::kDeleted, std::exchange(stored, nullptr)->shared_record());
  if (!wanted || (stored != nullptr && stored->Equals(*wanted))) return;
  add(stored != nullptr ? LogEntry::Type::kChanged : LogEntry::Type::kAdded,
      std::make_shared<const v1::Record>(*std::move(wanted)));
}

}  // namespace rollcall
