#pragma once

#include <absl/strings/str_cat.h>

#include "tests/support/simulation.h"

namespace rollcall::testing {

inline constexpr const char* kGroupLabel = "eks.amazonaws.com/nodegroup";

inline void SetServerVersion(Snapshot& objects, const std::string& version) {
  objects.RemoveKind("ServerVersion");
  objects.AddObject("rollcall/v1", "ServerVersion", "api-server")["gitVersion"] = version;
}

inline void SetKubelet(Snapshot& objects, const std::string& node, const std::string& version) {
  objects["Node/" + node]["status"]["nodeInfo"]["kubeletVersion"] = version;
}

// The node group "web" with web-1 and web-2, and the Node "lone" that is in no pool.
inline Snapshot PlainCluster(const std::string& version = "v1.32.1") {
  Snapshot objects;
  SetServerVersion(objects, version);
  for (const char* name : {"web-1", "web-2"})
    objects.AddReadyNode(name, {{kGroupLabel, "web"}}, version);
  objects.AddReadyNode("lone", json::object(), version);
  return objects;
}

inline CollectorOptions InWave(const std::string& wave) {
  CollectorOptions options;
  (*options.hello.mutable_labels())["wave"] = wave;
  return options;
}

inline v1::ListFleetClustersResponse ListClusters(Simulation& simulation,
                                                  const std::string& version = "",
                                                  const AccessScope& access = {}) {
  v1::ListFleetClustersRequest request;
  request.set_version(version);
  request.set_group_by("wave");
  return Must(simulation.engine().ListFleetClusters(request, access));
}

// Each cluster as "NAME PROVIDER SOURCE...".
inline std::vector<std::string> ClusterNames(Simulation& simulation,
                                             const AccessScope& access = {}) {
  const v1::ListFleetClustersResponse response = ListClusters(simulation, "", access);
  std::vector<std::string> names;
  for (const v1::FleetCluster& cluster : response.clusters()) {
    names.push_back(absl::StrCat(cluster.verdict().object().name(), " ", cluster.provider()));
    for (const std::string& source : cluster.sources()) absl::StrAppend(&names.back(), " ", source);
  }
  return names;
}

}  // namespace rollcall::testing
