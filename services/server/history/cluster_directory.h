#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>

#include "services/common/selector.h"
#include "services/server/history/history.h"

namespace rollcall {

// What all the pools that one source has of one cluster have in common: their source, and unless
// that is the cluster itself, their namespace, location and cluster name.
using ClusterPlace = std::tuple<std::string, std::string, std::string, std::string>;
ClusterPlace PlaceOf(const v1::ObjectRef& object);
std::vector<ClusterPlace> PlacesOf(const KnownObject& fleet_cluster);

// Finds the fleet cluster of a pool, even if either has been deleted. It has the last record of
// each cluster that a reader may see, as of Load().
class ClusterDirectory {
 public:
  static absl::StatusOr<ClusterDirectory> Load(const HistoryReader& history_reader,
                                               const AccessScope& access = {});

  // Null if it is not known.
  const KnownObject* ClusterOf(const v1::ObjectRef& object) const;

  // Whether this is a node group whose Nodes are those of a cloud's pool, which stands for it.
  bool IsListedAsCloudPool(const v1::ObjectRef& object) const;

  // Matches the object's labels, and its cluster's where it has none with the same key.
  bool LabelsMatch(const Selector& selector, const v1::ObjectRef& object,
                   const v1::Record& record) const;

 private:
  std::vector<KnownObject> clusters_;
  std::map<ClusterPlace, size_t> by_place_;
  std::set<std::pair<size_t, std::string>> cloud_pools_;  // By cluster and name.
};

}  // namespace rollcall
