#include "services/engine/clusters/workload_sources.h"

#include "services/engine/clusters/members.h"
#include "services/providers/common/node.h"

namespace rollcall {

std::optional<std::string> WorkloadSources::Apply(const LogEntry& entry) {
  const v1::Record& record = *entry.record;
  if (!record.cluster().empty() && record.location().empty() && IsPool(record))
    managers_.insert(entry.source);
  const bool is_node = record.category() == v1::Record::CATEGORY_NODE;
  const bool is_machine = record.category() == v1::Record::CATEGORY_MACHINE;
  if (record.alias().empty() || !(is_node || (is_machine && !record.cluster().empty())))
    return std::nullopt;
  const Key key = keys::BySecondaryKey(nodes::kNode, record.alias());
  if (entry.IsDeletion()) {
    if (is_node) source_of_node_.erase(key);
    return std::nullopt;
  }

  if (is_node) {
    const std::string* name = &*node_sources_.insert(entry.source).first;
    const Source& source = *fleet_.FindSource(entry.source);
    const bool is_new = std::exchange(source_of_node_[key], name) != name;
    return is_new && !IsShownByNode(*name) &&
                   TryAllManagers(source, *source.FindByUid(record.uid()))
               ? std::optional(*name)
               : std::nullopt;
  }
  if (entry.type == LogEntry::Type::kAdded) managers_.insert(entry.source);
  const auto found = source_of_node_.find(key);
  if (found == source_of_node_.end()) return std::nullopt;
  // A source's own objects take precedence over those of another.
  const Source& own = *fleet_.FindSource(entry.source);
  const Source* source = own.Lookup(key).empty() ? fleet_.FindSource(*found->second) : &own;
  if (source == nullptr) return std::nullopt;
  if (IsShownByNode(source->name()) &&
      (source != &own || matches_.at(own.name()).cluster.source == own.name()))
    return std::nullopt;
  for (const Object* node : source->Lookup(key)) {
    if (TryManager(*source, *node, entry.source)) return source->name();
  }
  return std::nullopt;
}

void WorkloadSources::Restore(const std::string& source, uint64_t identity_hash, Cluster cluster) {
  if (!matches_.contains(source))
    SetMatch(source,
             {.cluster = std::move(cluster), .identity_hash = identity_hash, .is_restored = true});
}

std::set<std::string> WorkloadSources::Refresh(const std::string& source) {
  std::set<std::string> affected = RivalsOf(source);
  if (const Source* found = fleet_.FindSource(source)) {
    Recheck(*found);
  } else {
    managers_.erase(source);
    Unmatch(source);
  }
  affected.merge(RivalsOf(source));
  return affected;
}

void WorkloadSources::Recheck(const Source& source) {
  const auto nodes = source.Lookup(keys::OfKind(nodes::kNode));
  const auto found = matches_.find(source.name());
  if (found == matches_.end()) {
    // A pool without machine objects may have claimed the Nodes since they were added.
    if (!nodes.empty()) TryAllManagers(source, *nodes[0]);
    return;
  }
  const Match match = found->second;
  const Cluster& cluster = match.cluster;
  const Object* known = source.FindByUid(match.node_uid);
  if (known != nullptr && TryManager(source, *known, cluster.source)) return;
  const bool may_remain = match.identity_hash == IdentityHashOf(source) &&
                          !ObjectsOf(cluster).empty() &&
                          fleet_.links().policy().Allows(source.name(), cluster.source);
  if (may_remain && match.node_uid.empty() && !match.is_restored) return;
  Unmatch(source.name());
  for (const Object* node : nodes) {
    if (TryAllManagers(source, *node)) return;
  }
  if (may_remain) SetMatch(source.name(), {cluster, match.identity_hash});
}

// The other sources that claim to be the same cluster.
std::set<std::string> WorkloadSources::RivalsOf(const std::string& source) const {
  const auto found = matches_.find(source);
  if (found == matches_.end()) return {};
  std::set<std::string> others = sources_by_cluster_.at(found->second.cluster);
  others.erase(source);
  return others;
}

const WorkloadSources::Cluster* WorkloadSources::ClusterOf(const std::string& source) const {
  const auto found = matches_.find(source);
  if (found == matches_.end() || !SourcesOf(found->second.cluster).contains(source)) return nullptr;
  return &found->second.cluster;
}

std::set<std::string> WorkloadSources::SourcesOf(const Cluster& cluster) const {
  const auto found = sources_by_cluster_.find(cluster);
  if (found == sources_by_cluster_.end()) return {};
  std::map<uint64_t, std::set<std::string>> by_identity;
  std::set<uint64_t> shown_by_nodes;
  for (const std::string& name : found->second) {
    const Match& match = matches_.at(name);
    by_identity[match.identity_hash].insert(name);
    if (!match.node_uid.empty()) shown_by_nodes.insert(match.identity_hash);
  }
  if (found->second.contains(cluster.source))
    return by_identity[matches_.at(cluster.source).identity_hash];
  if (shown_by_nodes.size() == 1) return by_identity[*shown_by_nodes.begin()];
  return by_identity.size() == 1 ? found->second : std::set<std::string>();
}

std::vector<const Object*> WorkloadSources::ObjectsOf(const Cluster& cluster) const {
  std::vector<const Object*> objects;
  const Source* manager = fleet_.FindSource(cluster.source);
  for (const Providers::Entry& entry : providers_.kinds()) {
    if (manager == nullptr || !entry.info.is_managed_cluster()) continue;
    absl::c_copy(manager->Lookup(keys::Named(entry.info.kind(), cluster.ns, cluster.name)),
                 std::back_inserter(objects));
  }
  return objects;
}

std::optional<WorkloadSources::Cluster> WorkloadSources::ClusterOfNode(
    const Source& source, const Object& node, const std::string& manager) const {
  const Source* managing = fleet_.FindSource(manager);
  const Object* owner = managing != nullptr ? providers_.FindOwnerOfNode(*managing, node) : nullptr;
  if (owner == nullptr || !fleet_.links().policy().Allows(source.name(), manager))
    return std::nullopt;
  return Cluster{manager, (*owner)->namespace_(), (*owner)->cluster()};
}

bool WorkloadSources::TryManager(const Source& source, const Object& node,
                                 const std::string& manager) {
  const std::optional<Cluster> cluster = ClusterOfNode(source, node, manager);
  if (!cluster) return false;
  SetMatch(source.name(), {*cluster, IdentityHashOf(source), node->uid()});
  return true;
}

void WorkloadSources::SetMatch(const std::string& source, Match match) {
  Unmatch(source);
  sources_by_cluster_[match.cluster].insert(source);
  matches_[source] = std::move(match);
}

bool WorkloadSources::IsShownByNode(const std::string& source) const {
  const auto found = matches_.find(source);
  return found != matches_.end() && !found->second.node_uid.empty();
}

bool WorkloadSources::TryAllManagers(const Source& source, const Object& node) {
  return TryManager(source, node, source.name()) ||
         absl::c_any_of(managers_, [&](const std::string& manager) {
           return TryManager(source, node, manager);
         });
}

void WorkloadSources::Unmatch(const std::string& source) {
  const auto match = matches_.extract(source);
  if (match.empty()) return;
  const auto sources = sources_by_cluster_.find(match.mapped().cluster);
  sources->second.erase(source);
  if (sources->second.empty()) sources_by_cluster_.erase(sources);
}

}  // namespace rollcall
