#pragma once

// The parts of a rule that the clouds share, most of which concern linked Nodes.

#include <functional>
#include <optional>
#include <string>

#include "services/fleet/view.h"
#include "services/providers/common/findings.h"

namespace rollcall::clouds {

// A pool's reasons can name pods, which a link must not show to readers of another source. This
// replaces them with their codes.
void KeepOnlyCodes(const Object& pool, const std::string& source, Findings& findings);

// Returns "KIND/CLUSTER/POOL".
std::string NameOf(const Object& pool);

// The objects of `kind` in the same cluster as `object`.
View::Objects InClusterOf(View& view, Kind kind, const Object& object);

// The Nodes of one cluster.
struct ClusterNodes {
  View::NodeSource source;
  // Set if the source is a file with the Nodes of several clusters.
  std::function<bool(const Object& node)> is_in_cluster;

  View::Objects Where(const std::function<bool(const Object& node)>& keep) const;
  View::Objects WithLabel(absl::string_view key, absl::string_view value) const;
};

// Finds the Nodes of the cluster that `object` is in: those of its linked source, or those in the
// same files. If there are none, adds the finding that says so.
std::optional<ClusterNodes> FindNodes(View& view, const Object& object, Kind cluster_kind,
                                      Findings& findings);

// The version that a pool should be on. That is its control plane's, unless the caller has asked
// for another one and the pool is on it, as before a rollback.
std::string TargetVersion(const View& view, const std::string& pool_version,
                          const std::string& control_plane);

// Compares the Nodes in `findings` with the pool's size. Returns the finding if there are too few.
// More are fine, since a surge is not always given back.
Finding* CheckSize(const Object& pool, int desired, Findings& findings);
// For a pool whose Nodes are not seen.
void MarkUncounted(int desired, Findings& findings);

// Reports `findings.lag`, which must be set. Returns whether it blocks, which it does if the pool
// is to be on its control plane's version.
bool ReportLag(const Object& pool, const std::string& target, Findings& findings);
// Whether a lag is more than the Nodes of machines that are already being removed.
bool IsLagSettled(const std::string& pool_version, const Findings& findings);

// For a pool whose cluster is not in the source. `command` prints the cluster.
void ReportNoCluster(View& view, const Object& pool, Kind cluster_kind, absl::string_view command,
                     Findings& findings);

// The pools that a cloud lists, and the Node label that has their names.
struct ListedPools {
  const View::Objects& pools;
  absl::string_view label;
};

// Adds to a cluster's findings the machines that its cloud does not list: those of Karpenter's
// pools, and Nodes in no pool. If `automatic` is not empty, it names the cloud's feature that
// creates such machines, and a warning says what could not be seen.
void JudgeRestOfCluster(View& view, const Object& cluster, const std::optional<ClusterNodes>& nodes,
                        const ListedPools& listed, absl::string_view automatic, Findings& findings);

}  // namespace rollcall::clouds
