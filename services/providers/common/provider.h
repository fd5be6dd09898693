#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/algorithm/container.h>

#include "services/common/json.h"
#include "services/fleet/view.h"
#include "services/providers/common/findings.h"

namespace rollcall {

namespace v1 {
class Source;
}

// One kind that a provider reads.
struct KindInfo {
  std::string group;
  std::string name;
  std::string plural;  // For targets and messages. URLs use what discovery says.
  std::vector<std::string> short_names;
  // The Kubernetes API versions that can be read, best first. Empty means any.
  std::vector<std::string> versions;
  v1::Record::Category category = v1::Record::CATEGORY_SUPPORTING;
  bool namespaced = true;
  bool is_target = true;
  std::string cloud;      // The Cloud::name of the API that serves it. Empty for Kubernetes.
  std::string made_from;  // For a kind that no API serves, the resource that it is made from.
  // A confirmation round reads low heights first, so parents go above their children.
  int confirm_order = 0;
  // Any provider's rules may read it, and its own rule may read any provider's kinds.
  bool shared = false;

  // How it is watched.
  std::string field_selector;  // Leaves out at the server what no rule reads.
  bool metadata_only = false;
  std::string only_with;  // An API group, without which the kind is of no use.
  // An API group whose rules need the kind from all namespaces, whichever a question is about.
  std::string everywhere_with;
  std::string home_namespace;  // Where the objects always are, so that nobody need say it.

  Kind kind() const { return {group, name}; }
  bool in_kubernetes() const { return cloud.empty(); }
  bool CanRead(absl::string_view version) const {
    return versions.empty() || absl::c_linear_search(versions, version);
  }
};

// What a reply of a cloud's API holds.
struct CloudReply {
  std::vector<v1::Record> records;
  std::vector<std::string> missing_locations;
};

// All that Rollcall knows about one way of managing machines. Providers hold no state, do no I/O
// and read no clock. docs/internals/adding-a-provider.md says how to add one.
class Provider {
 public:
  virtual ~Provider() = default;

  virtual std::vector<KindInfo> Kinds() const = 0;
  // Its codes beyond the shared ones.
  virtual std::vector<const Code*> Codes() const { return {}; }

  // For open families of kinds, which follow a contract: describes `kind` if it belongs to one.
  // The name may be in lower case or plural, and the group empty, when a person has typed it.
  virtual std::optional<KindInfo> MatchKind(Kind /*kind*/) const { return std::nullopt; }
  // Whether MatchKind() could take any kind of this API group.
  virtual bool MatchesGroup(absl::string_view /*group*/) const { return false; }

  // Whether a rule could want this object. One that stops being wanted counts as deleted.
  virtual bool ShouldKeep(Kind /*kind*/, const Json& /*object*/) const { return true; }
  // The annotations that its rules read on Nodes.
  virtual std::vector<std::string> NodeAnnotations() const { return {}; }

  // The labels in which its Nodes carry their pool's name. Such Nodes form node groups.
  virtual std::vector<std::string> NodePoolLabels() const { return {}; }

  // Completes `record`, whose envelope is filled in, from its Kubernetes object.
  virtual void Read(const Json& /*object*/, v1::Record& /*record*/) const {}

  // Reads a value of a file that is no Kubernetes object. NOT_FOUND if it is not this provider's.
  virtual absl::StatusOr<CloudReply> ReadCloudReply(JsonParser& /*parser*/,
                                                    const Json& /*value*/) const {
    return absl::NotFoundError("");
  }

  // A command whose output ReadCloudReply() accepts, to suggest when a file is not understood.
  virtual std::string CloudReplyCommand() const { return ""; }

  // Whether `rollcall record` may save this field. It must refuse whatever can hold a secret.
  virtual bool IsSafeToRecord(Kind /*kind*/, const Json::Path& /*path*/) const { return true; }

  // The object's state in a few words, for history.
  virtual std::string Describe(const Object& object) const = 0;

  // The rule. A provider none of whose kinds is a target needs none.
  virtual Findings Judge(View& /*view*/, const Object& object) const {
    Findings findings;
    findings.Add(codes::kObjectUnreadable, "there is no rule for " + ShortName(object.record()));
    return findings;
  }

  // Reports the machines that have outlived a deleted object. Of a name that was never seen,
  // `departed` has only what the caller typed.
  virtual Findings FindOrphans(View& /*view*/, const v1::Record& /*departed*/) const { return {}; }

  // Whether one of its pools counts this Node, which then belongs to no node group.
  virtual bool OwnsNode(View& /*view*/, const Object& /*node*/) const { return false; }

  // When it may upgrade the pools of this cluster by itself, between two times.
  virtual v1::Maintenance MaintenanceOf(const Object& /*cluster*/, absl::Time /*from*/,
                                        absl::Time /*to*/) const {
    return {};
  }

  // Adds what it knows of a source as a whole.
  virtual void Summarize(const Source& /*source*/, v1::Source& /*summary*/) const {}
};

}  // namespace rollcall
