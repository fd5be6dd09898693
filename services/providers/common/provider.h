#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/algorithm/container.h>

#include "rollcall/v1/clusters.pb.h"
#include "services/common/json.h"
#include "services/fleet/links.h"
#include "services/fleet/view.h"
#include "services/providers/common/findings.h"
#include "services/providers/common/workload.h"

namespace rollcall {

namespace v1 {
class Source;
}

// No rule may have a shorter settle time, other than none. See KindInfo::has_settle_time.
inline constexpr absl::Duration kMinSettleTime = absl::Seconds(5);

// One kind that a provider reads.
struct KindInfo {
  std::string group;
  std::string name;
  std::string plural;  // For targets and messages. URLs use the plural from API discovery.
  std::vector<std::string> short_names;
  // The supported Kubernetes API versions, most preferred first. Empty means any.
  std::vector<std::string> versions;
  v1::Record::Category category = v1::Record::CATEGORY_SUPPORTING;
  bool namespaced = true;
  bool is_target = true;
  std::string cloud;         // The Cloud::name of the API that serves it. Empty for Kubernetes.
  std::string derived_from;  // For a kind that no API serves, the resource that it is derived from.
  // A confirmation round reads kinds in ascending order. Give a parent a higher value than its
  // children.
  int confirm_order = 0;
  // False if no rule that reads it has a settle time. A direct wait may then count its first list
  // as the confirmation, however long that took.
  bool has_settle_time = true;
  // Any provider's rules may read it, and its own rule may read any provider's kinds.
  bool shared = false;
  // A pool kind whose machines a cloud does not list. The verdict on a cloud cluster includes them.
  bool extends_cloud_clusters = false;
  // For a kind that stands for a whole cluster, the provider's name in v1::FleetCluster.
  std::string cluster_provider;

  // Increment this when records of the kind, or of what its rule reads, gain evidence. A verdict on
  // a record from an older collector then warns that `unread_by_older_collectors` was not checked.
  int reader_version = 0;
  std::string unread_by_older_collectors;

  // It comes from a kind definition. A target's name refers to it only where no other kind of that
  // name has such an object.
  bool declared = false;
  // For the machines of a declared kind, that kind's name and group.
  std::string machines_of;

  // How it is watched.
  std::string field_selector;      // Filters out, on the server, the objects that no rule reads.
  bool has_large_objects = false;  // It is then listed in small pages.
  std::string
      required_group;  // If set, the kind is watched only if the cluster serves this API group.
  // If the cluster serves this API group, the kind is watched in all namespaces, because that
  // group's rules need it regardless of the query's namespace.
  std::string all_namespaces_group;
  // The namespace that its objects are always in, so that users can omit it.
  std::string fixed_namespace;

  Kind kind() const { return {group, name}; }
  bool in_kubernetes() const { return cloud.empty(); }
  // Whether each object is a cluster that its source manages. A cluster-scoped Kubernetes object
  // describes the source's own cluster instead.
  bool is_managed_cluster() const {
    return category == v1::Record::CATEGORY_CLUSTER && (namespaced || !in_kubernetes());
  }
  bool CanRead(absl::string_view version) const {
    return versions.empty() || absl::c_linear_search(versions, version);
  }
};

// The contents of one reply from a cloud API.
struct CloudReply {
  std::vector<v1::Record> records;
  std::vector<std::string> missing_locations;  // Locations that the API could not list.
  std::vector<v1::Unread> unread;  // Clusters and pools that the API could not describe.
};

// Rollcall's support for one way of managing machines. Providers are stateless, do no I/O and never
// read a clock. See docs/internals/adding-a-provider.md.
class Provider {
 public:
  virtual ~Provider() = default;

  virtual std::vector<KindInfo> Kinds() const = 0;

  // Its name in reports, such as `cluster-api`. If it is empty, each kind's API group is used.
  virtual absl::string_view Name() const { return ""; }
  // The provider's own reason codes, in addition to the shared ones.
  virtual std::vector<const Code*> Codes() const { return {}; }

  // Describes `kind` if it is not known in advance, such as any Cluster API control plane
  // CRD. If a user typed `kind`, its name may be lower case or plural, and
  // its group may be empty.
  virtual std::optional<KindInfo> MatchKind(Kind /*kind*/) const { return std::nullopt; }
  // Whether MatchKind() could match any kind in this API group.
  virtual bool MatchesGroup(absl::string_view /*group*/) const { return false; }

  // Whether any rule could need this object. If this becomes false, the object is treated as
  // deleted.
  virtual bool ShouldKeep(Kind /*kind*/, const Json& /*object*/) const { return true; }
  // The annotations that its rules read on Nodes.
  virtual std::vector<std::string> NodeAnnotations() const { return {}; }

  // The Node labels whose value is a pool name. Nodes with such a label form node groups.
  virtual std::vector<std::string> NodePoolLabels() const { return {}; }

  // Completes `record` from its Kubernetes object. The metadata fields are already set.
  virtual void Read(const Json& /*object*/, v1::Record& /*record*/) const {}

  // Returns the further records that are made from an object, given its metadata. Each one's uid is
  // the object's, a slash, and a suffix. Every provider is asked about every object.
  virtual std::vector<v1::Record> Derive(const Json& /*object*/,
                                         const v1::Record& /*metadata*/) const {
    return {};
  }

  // Adds to the annotations of a machine's or Node's record the keys by which this provider's pools
  // find it, whichever provider reads its kind.
  virtual void AddPoolKeys(const Json& /*object*/, v1::Record& /*record*/) const {}

  // Adds the kinds that a user's file defines, if this is the provider of declared kinds. It is
  // called before Kinds(). `builtin` has the kinds that the file may refer to.
  virtual absl::Status Declare(const std::string& /*path*/, const Providers& /*builtin*/) {
    return absl::OkStatus();
  }
  // Whether it handles every record that is marked as declared, whatever its kind.
  virtual bool HandlesDeclaredRecords() const { return false; }

  // Parses a value in a file that is not a Kubernetes object. Returns NOT_FOUND if this provider
  // does not recognize it.
  virtual absl::StatusOr<CloudReply> ReadCloudReply(JsonParser& /*parser*/,
                                                    const Json& /*value*/) const {
    return absl::NotFoundError("");
  }

  // Of two copies of a cloud object in files, the one with the higher value is used. For equal
  // values, it is the later one.
  virtual uint64_t Precedence(const v1::Record& /*record*/) const { return 0; }

  // Returns what can link a cloud cluster to its Nodes. `object` is a Node, or one of this
  // provider's clusters or pools.
  virtual std::vector<LinkKey> LinkKeys(const Object& /*object*/) const { return {}; }

  // A command whose output ReadCloudReply() accepts, to suggest when a file is not understood.
  virtual std::string CloudReplyCommand() const { return ""; }

  // Whether `rollcall record` may save this field. Must be false for any that can contain a secret.
  virtual bool IsSafeToRecord(Kind /*kind*/, const Json::Path& /*path*/) const { return true; }

  // Summarizes the object's state in a few words, for the history.
  virtual std::string Describe(const Object& object) const = 0;

  // Applies the provider's rule to `object`. A provider with no target kinds need not override
  // this.
  virtual Findings Judge(View& /*view*/, const Object& object) const {
    Findings findings;
    findings.Add(codes::kObjectUnreadable, "there is no rule for " + ShortName(object.record()));
    return findings;
  }

  // Reports the machines that remain after the object `deleted` was deleted. If that object was
  // never seen, its record has only the fields that the caller typed.
  virtual Findings FindOrphans(View& /*view*/, const v1::Record& /*deleted*/) const { return {}; }

  // For a Deployment, StatefulSet or DaemonSet, how many pods it wants and has available.
  virtual std::optional<workloads::Replicas> ReplicasOf(const Object& /*object*/) const {
    return std::nullopt;
  }
  // For the provider that reads pending pods. Reports why a workload's pods have not started.
  virtual void ExplainPendingPods(View& /*view*/, const Object& /*workload*/,
                                  Findings& /*findings*/) const {}

  // Whether this Node belongs to one of the provider's pools, and therefore to no node group.
  virtual bool OwnsNode(View& /*view*/, const Object& /*node*/) const { return false; }

  // For a provider that manages clusters from a Kubernetes source. Returns its machine or pool in
  // `manager` that has this Node, which may be from another source. Null if there is none.
  virtual const Object* FindOwnerOfNode(const Source& /*manager*/, const Object& /*node*/) const {
    return nullptr;
  }

  // When support for the cluster's version ends, if the provider's API says.
  virtual std::optional<v1::Support> SupportOf(const Object& /*cluster*/) const {
    return std::nullopt;
  }

  // Returns when, between `from` and `to`, the provider may upgrade the cluster's pools
  // automatically.
  virtual v1::Maintenance MaintenanceOf(const Object& /*cluster*/, absl::Time /*from*/,
                                        absl::Time /*to*/) const {
    return {};
  }

  // Adds source-wide information, such as the Kubernetes version, to `summary`.
  virtual void Summarize(const Source& /*source*/, v1::Source& /*summary*/) const {}
};

}  // namespace rollcall
