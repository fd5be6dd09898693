#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "services/fleet/fleet.h"
#include "services/providers/common/providers.h"

namespace rollcall {

// Works out which Kubernetes sources are clusters that a Kubernetes source manages, as with Cluster
// API. A source is such a cluster if one of its Nodes belongs to a machine or pool of that cluster.
// It remains so while that cluster exists, unless a Node shows otherwise. For the clouds, see
// fleet/links.h.
class WorkloadSources {
 public:
  // A cluster's object in the source that manages it.
  struct Cluster {
    std::string source;
    std::string ns;
    std::string name;

    friend auto operator<=>(const Cluster&, const Cluster&) = default;
  };

  WorkloadSources(const Fleet& fleet, const Providers& providers)
      : fleet_(fleet), providers_(providers) {}

  // Must be called for each delta, right after it is applied to the fleet. Returns the source that
  // it shows to be a managed cluster, if that is news.
  std::optional<std::string> Apply(const LogEntry& entry);
  // Takes over a match from a stored record, since the Nodes that showed it may be gone.
  void Restore(const std::string& source, uint64_t identity_hash, Cluster cluster);
  // Checks that the evidence about a source still holds, and looks for more if it does not. Returns
  // the sources for which ClusterOf() may have changed.
  std::set<std::string> Refresh(const std::string& source);

  // Null if the source is not known to be a managed cluster.
  const Cluster* ClusterOf(const std::string& source) const;
  // Empty if different clusters claim to be this one, as when sites reuse their hosts' names.
  std::set<std::string> SourcesOf(const Cluster& cluster) const;
  std::vector<const Object*> ObjectsOf(const Cluster& cluster) const;

 private:
  struct Match {
    Cluster cluster;
    uint64_t identity_hash = 0;  // Of the source.
    std::string node_uid;        // The Node that shows it. Empty if none does any more.
    bool is_restored = false;    // The source's Nodes have not been searched yet.
  };

  void SetMatch(const std::string& source, Match match);
  bool IsShownByNode(const std::string& source) const;
  void Recheck(const Source& source);
  std::set<std::string> RivalsOf(const std::string& source) const;

  std::optional<Cluster> ClusterOfNode(const Source& source, const Object& node,
                                       const std::string& manager) const;
  // These return whether they have set the source's match.
  bool TryManager(const Source& source, const Object& node, const std::string& manager);
  bool TryAllManagers(const Source& source, const Object& node);
  void Unmatch(const std::string& source);

  const Fleet& fleet_;
  const Providers& providers_;
  std::set<std::string> managers_;
  std::set<std::string> node_sources_;
  // By the hash of a Node's provider ID. The values point into `node_sources_`.
  absl::flat_hash_map<Key, const std::string*> source_of_node_;
  std::map<std::string, Match> matches_;  // By source.
  std::map<Cluster, std::set<std::string>> sources_by_cluster_;
};

}  // namespace rollcall
