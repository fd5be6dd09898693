#pragma once

// Works out which Kubernetes source has the Nodes of each cloud cluster.

#include <compare>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "services/fleet/source.h"

namespace rollcall {

// A value that a cloud's API and a Kubernetes source both show if they describe the same cluster.
struct LinkKey {
  // The strongest first. Every Node of a cluster has its kProviderId, whereas only some may have
  // one of its kInstanceGroup keys.
  enum Type { kEndpoint, kTokenIssuer, kProviderId, kInstanceGroup, kNodeLabel };
  Type type;
  std::string value;

  // `url` may lack its scheme and port.
  static LinkKey Endpoint(absl::string_view url);
  static LinkKey TokenIssuer(absl::string_view url);

  friend auto operator<=>(const LinkKey&, const LinkKey&) = default;
};

// Maps a cluster's ID, in lower case, to the source that watches its Nodes (`serve --link`).
using NodeLinks = std::map<std::string, std::string>;

// A cloud cluster's ID is its uid, without any suffix from this character on.
inline constexpr char kUidSuffixMark = '@';

struct LinkPolicy {
  NodeLinks manual;
  // Set if the service has tokens. Only `allowed` pairs are then linked automatically.
  bool needs_permission = false;
  // Globs of a Kubernetes source and a cloud source.
  std::vector<std::pair<std::string, std::string>> allowed;

  // A direct command's kubeconfig is taken to be for its cluster, unless evidence says otherwise.
  struct Direct {
    std::string source;
    std::string cluster;  // If empty, the cloud must have only one.
  };
  std::optional<Direct> direct;

  // Whether a verdict in the source `manager` may use what is in `nodes_source`.
  bool Allows(const std::string& nodes_source, const std::string& manager) const;
};

// Identifies a cloud cluster by what its record and those of its pools have in common.
struct CloudCluster {
  std::string source;
  std::string ns;
  std::string location;
  std::string name;

  static CloudCluster Of(const std::string& source, const v1::Record& record) {
    return {source, record.namespace_(), record.location(), record.cluster()};
  }
  friend auto operator<=>(const CloudCluster&, const CloudCluster&) = default;
};

struct Link {
  enum Status { kManual, kAutomatic, kNotAllowed, kAmbiguous, kContradicted };  // As in v1::Link.
  Status status;
  std::string nodes_source;
  CloudCluster cluster;
  std::string cluster_uid;
  std::optional<LinkKey::Type> evidence;

  bool IsUsed() const { return status == kManual || status == kAutomatic; }
  std::string ClusterId() const { return cluster_uid.substr(0, cluster_uid.find(kUidSuffixMark)); }
  friend bool operator==(const Link&, const Link&) = default;
};

class Links {
 public:
  // Returns the keys of a Node, or of a cloud's cluster or pool.
  using KeysOf = std::function<std::vector<LinkKey>(const Object&)>;

  Links(LinkPolicy policy, KeysOf keys_of)
      : policy_(std::move(policy)), keys_of_(std::move(keys_of)) {}

  const LinkPolicy& policy() const { return policy_; }
  void RequirePermission();

  // Each of these takes effect at the next Resolve().
  void Put(const Source& source, const Object& object);
  void Remove(const Source& source, const std::string& uid);
  // Call it with the source's new state, after its objects have changed.
  void SetState(const Source& source, const v1::SourceState& state);
  // Returns whether any link, or what one may show, has changed.
  bool Resolve();

  // Every link that is used or suggested.
  const std::vector<Link>& all() const { return links_; }
  // The link that decides the cluster's Nodes: one that is used or contradicted. May be null.
  const Link* Find(const CloudCluster& cluster) const;

  struct PoolRef {
    std::string source;
    std::string uid;
  };
  // The cloud pool called `name` whose Nodes are in `nodes_source`. May be null.
  const PoolRef* FindPool(const std::string& nodes_source, const std::string& name) const;

 private:
  // What one object or source shows. Most Nodes of a source show the same, and share an entry.
  struct Evidence {
    CloudCluster owner;  // For a Kubernetes source, only `source` is set.
    std::string uid;     // Of a cloud's cluster or pool.
    std::string pool;
    std::vector<LinkKey> keys;
    // These come from a source's state.
    bool has_nodes = false;
    bool is_recorded = false;

    friend auto operator<=>(const Evidence&, const Evidence&) = default;
  };
  using EvidenceCounts = std::map<Evidence, size_t>;
  class Resolver;

  void Set(Key object, std::optional<Evidence> evidence);

  LinkPolicy policy_;
  KeysOf keys_of_;
  EvidenceCounts evidence_;
  absl::flat_hash_map<Key, EvidenceCounts::iterator> by_object_;
  bool direct_source_is_listing_ = true;
  bool changed_ = false;
  bool policy_changed_ = false;

  std::vector<Link> links_;
  std::map<CloudCluster, size_t> deciding_;  // Indexes into `links_`.
  std::map<std::pair<std::string, std::string>, PoolRef> pools_;
};

}  // namespace rollcall
