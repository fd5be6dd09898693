#include "services/server/history/cluster_directory.h"

#include <absl/algorithm/container.h>

#include "services/common/status_macros.h"
#include "services/engine/clusters/members.h"
#include "services/providers/common/node_groups.h"

namespace rollcall {

ClusterPlace PlaceOf(const v1::ObjectRef& object) {
  if (object.cluster().empty()) return {object.source(), "", "", ""};
  return {object.source(), object.namespace_(), object.location(), object.cluster()};
}

std::vector<ClusterPlace> PlacesOf(const KnownObject& fleet_cluster) {
  std::vector<ClusterPlace> places = {PlaceOf(RefTo(fleet_cluster.source, fleet_cluster.record))};
  const v1::FleetClusterPayload payload = PayloadOf(fleet_cluster.record);
  for (const ClusterMember& member : payload.members()) {
    if (member.uid().empty()) places.emplace_back(member.source(), "", "", "");
  }
  return places;
}

absl::StatusOr<ClusterDirectory> ClusterDirectory::Load(const HistoryReader& history_reader,
                                                        const AccessScope& access) {
  const Store& store = history_reader.store;
  ClusterDirectory directory;
  std::vector<KnownObject>& clusters = directory.clusters_;
  ASSIGN_OR_RETURN(clusters, store.FindObjects(std::string(kFleetCluster.name), ""));
  std::erase_if(clusters, [&access](const KnownObject& cluster) {
    return !IsFleetCluster(cluster.record) || !access.Allows(cluster.source, cluster.record);
  });
  // A source has a record of its own until it is found to be a managed cluster, whose record wins.
  absl::c_stable_partition(
      clusters, [](const KnownObject& cluster) { return cluster.record.cluster().empty(); });
  bool has_linked_cloud = false;
  for (size_t i = 0; i < clusters.size(); ++i) {
    const std::vector<ClusterPlace> places = PlacesOf(clusters[i]);
    for (const ClusterPlace& place : places) directory.by_place_[place] = i;
    has_linked_cloud |= places.size() > 1 && !clusters[i].record.location().empty();
  }

  for (const Providers::Entry& kind : history_reader.providers.kinds()) {
    if (!has_linked_cloud || kind.info.in_kubernetes() ||
        kind.info.category != v1::Record::CATEGORY_POOL)
      continue;
    ASSIGN_OR_RETURN(const std::vector<KnownObject> pools, store.FindObjects(kind.info.name, ""));
    for (const KnownObject& pool : pools) {
      const auto cluster = directory.by_place_.find(PlaceOf(RefTo(pool.source, pool.record)));
      if (cluster != directory.by_place_.end() && KindOf(pool.record) == kind.info.kind())
        directory.cloud_pools_.emplace(cluster->second, pool.record.name());
    }
  }
  return directory;
}

const KnownObject* ClusterDirectory::ClusterOf(const v1::ObjectRef& object) const {
  const auto found = by_place_.find(PlaceOf(object));
  return found != by_place_.end() ? &clusters_[found->second] : nullptr;
}

bool ClusterDirectory::IsListedAsCloudPool(const v1::ObjectRef& object) const {
  if (Kind{object.group(), object.kind()} != nodes::kNodeGroup) return false;
  const auto cluster = by_place_.find(PlaceOf(object));
  return cluster != by_place_.end() && cloud_pools_.contains({cluster->second, object.name()});
}

bool ClusterDirectory::LabelsMatch(const Selector& selector, const v1::ObjectRef& object,
                                   const v1::Record& record) const {
  const KnownObject* cluster = ClusterOf(object);
  return selector.Matches([&](absl::string_view key) {
    const std::string* own = FindLabel(record, key);
    return own != nullptr || cluster == nullptr ? own : FindLabel(cluster->record, key);
  });
}

}  // namespace rollcall
