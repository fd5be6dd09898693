#include "services/providers/nodes/provider.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "rollcall/v1/fleet.pb.h"
#include "services/common/text.h"
#include "services/providers/common/metadata.h"
#include "services/providers/common/node_groups.h"
#include "services/providers/common/node_tables.h"
#include "services/providers/common/server_version.h"
#include "services/providers/nodes/rules.h"

namespace rollcall::nodes {
namespace {

void ReadNode(const Json& object, v1::Record& record) {
  const Json status = object["status"];
  Node node;
  node.set_kubelet_version(status["nodeInfo"]["kubeletVersion"].String());
  node.set_cordoned(object["spec"]["unschedulable"].Bool());
  const Json ready = FindCondition(status, "Ready");
  node.set_ready(StatusOf(ready) == "True");
  node.set_silent(StatusOf(ready) == "Unknown");
  node.set_since(ready["lastTransitionTime"].Seconds());
  if (!node.ready()) node.set_message(Excerpt(ready["message"].String()));
  for (const char* condition : {"DiskPressure", "NetworkUnavailable"}) {
    if (StatusOf(FindCondition(status, condition)) == "True") node.add_troubles(condition);
  }
  for (const Json& condition : status["conditions"].Items()) {
    const std::string type = condition["type"].String();
    const std::string value = StatusOf(condition);
    node.add_conditions(absl::StrCat(Excerpt(type, 320), "=", Excerpt(value, 20)));
    if (type == "Ready" || type == "DiskPressure") continue;
    if ((value == "True" && MatchesAny(kBadWhenTrue, type)) ||
        (value == "False" && MatchesAny(kBadWhenFalse, type)))
      node.add_other_problems(absl::StrCat(Excerpt(type, 100), "=", value));
  }
  std::sort(node.mutable_conditions()->begin(), node.mutable_conditions()->end());
  for (const Json& taint : object["spec"]["taints"].Items()) {
    const std::string key = taint["key"].String();
    Taint& in_full = *node.add_all_taints();
    in_full.set_key(key);
    in_full.set_value(taint["value"].String());
    in_full.set_effect(taint["effect"].String());
    // With any other value, this taint only dedicates the group to some pods.
    if (key == kEksUpdateTaint && taint["value"].String() != "unschedulable") continue;
    if (key == "node.kubernetes.io/unschedulable" && node.cordoned())
      node.set_cordoned_since(taint["timeAdded"].Seconds());
    node.add_taints(key);
  }
  record.set_alias(object["spec"]["providerID"].String());
  record.set_payload(node.SerializeAsString());
  // Karpenter's owner reference on a Node is not marked as the controller.
  for (const Json& reference : object["metadata"]["ownerReferences"].Items()) {
    if (!record.has_owner()) SetOwner(reference, record);
  }
}

std::string DescribeLabels(const v1::Record& record) {
  const auto format = [](std::string* out, const v1::Record::Pair& label) {
    absl::StrAppend(out, label.key(), "=", label.value());
  };
  return record.labels().empty() ? "has no labels"
                                 : Excerpt(absl::StrJoin(record.labels(), ", ", format), 200);
}

KindInfo Info(Kind kind, std::string plural, v1::Record::Category category) {
  return {.group = std::string(kind.group),
          .name = std::string(kind.name),
          .plural = std::move(plural),
          .versions = {"v1"},
          .category = category,
          .namespaced = false,
          .shared = true};
}

class NodesProvider final : public Provider {
 public:
  absl::string_view Name() const override { return "nodes"; }

  std::vector<KindInfo> Kinds() const override {
    KindInfo node = Info(kNode, "nodes", v1::Record::CATEGORY_NODE);
    node.short_names = {"no"};
    KindInfo group = Info(kNodeGroup, "nodegroups", v1::Record::CATEGORY_POOL);
    group.derived_from = "nodes";
    group.reader_version = kNodeGroupReaderVersion;
    group.unread_by_older_collectors = "replacement annotations, and some Node conditions";
    KindInfo version = Info(kServerVersion, "serverversions", v1::Record::CATEGORY_SUPPORTING);
    version.derived_from = "/version";
    version.is_target = false;
    KindInfo cluster = Info(kFleetCluster, "fleetclusters", v1::Record::CATEGORY_FLEET_CLUSTER);
    cluster.short_names = {"fc"};
    cluster.namespaced = true;  // Those of a management cluster are.
    cluster.derived_from = "nodes";
    return {node, group, version, cluster};
  }

  // The labels of the clouds and tools that have no provider of their own.
  std::vector<std::string> NodePoolLabels() const override {
    return {std::begin(kPoolLabels), std::end(kPoolLabels)};
  }

  std::vector<std::string> NodeAnnotations() const override {
    std::vector<std::string> keys;
    for (const auto& [place, key] : kReplacementMarks) {
      if (place == ReplacementMark::kAnnotation) keys.emplace_back(key);
    }
    return keys;
  }

  void Read(const Json& object, v1::Record& record) const override {
    if (KindOf(record) == kNode) ReadNode(object, record);
    if (KindOf(record) == kServerVersion)
      record = ServerVersionRecord(object["gitVersion"].String());
  }

  // Accepts the output of `kubectl version -o json`, or the API server's reply to /version.
  absl::StatusOr<CloudReply> ReadCloudReply(JsonParser& /*parser*/,
                                            const Json& value) const override {
    const Json server = value["clientVersion"].exists() ? value["serverVersion"] : value;
    if (!server["gitVersion"].IsString()) return absl::NotFoundError("the value has no gitVersion");
    return CloudReply{{ServerVersionRecord(server["gitVersion"].String())}};
  }

  bool IsSafeToRecord(Kind /*kind*/, const Json::Path& path) const override {
    return path != Json::Path{"status", "images"};  // Large, and no rule reads it.
  }

  std::string Describe(const Object& object) const override {
    if (KindOf(object.record()) == kServerVersion) return object.As<ServerVersion>().version();
    if (KindOf(object.record()) == kNodeGroup) return "has Nodes";
    if (IsFleetCluster(object.record())) return DescribeLabels(object.record());
    const auto& node = object.As<Node>();
    return absl::StrCat(node.ready() ? "ready" : "not ready", node.cordoned() ? ", cordoned" : "",
                        ", ", node.kubelet_version());
  }

  Findings Judge(View& view, const Object& object) const override {
    if (KindOf(object.record()) == kNode) return JudgeNode(view, object);
    return JudgeGroup(view, object);
  }

  void Summarize(const Source& source, v1::Source& summary) const override {
    for (const Object* version : source.Lookup(keys::OfKind(kServerVersion)))
      summary.set_kubernetes_version(version->As<ServerVersion>().version());
  }
};

}  // namespace

std::unique_ptr<Provider> NewProvider() { return std::make_unique<NodesProvider>(); }

}  // namespace rollcall::nodes
