#include "services/providers/nodes/provider.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "nodes/payload.pb.h"
#include "services/common/text.h"

namespace rollcall::nodes {
namespace {

class NodesProvider final : public Provider {
 public:
  std::vector<KindInfo> Kinds() const override {
    return {{.name = std::string(kNode.name),
             .plural = "nodes",
             .versions = {"v1"},
             .category = v1::Record::CATEGORY_NODE,
             .namespaced = false,
             .is_target = false}};
  }

  void Read(const Json& object, v1::Record& record) const override {
    Node node;
    node.set_kubelet_version(object["status"]["nodeInfo"]["kubeletVersion"].String());
    node.set_cordoned(object["spec"]["unschedulable"].Bool());
    for (const Json& condition : object["status"]["conditions"].Items()) {
      if (condition["type"].String() != "Ready") continue;
      node.set_ready(absl::EqualsIgnoreCase(condition["status"].String(), "True"));
      node.set_since(condition["lastTransitionTime"].Seconds());
      if (!node.ready()) node.set_message(Excerpt(condition["message"].String()));
    }
    record.set_alias(object["spec"]["providerID"].String());
    record.set_payload(node.SerializeAsString());
  }

  bool MaySave(Kind /*kind*/, const Json::Path& path) const override {
    return path != Json::Path{"status", "images"};  // Large, and of no use to a rule.
  }

  std::string Describe(const Object& object) const override {
    const auto& node = object.As<Node>();
    return absl::StrCat(node.ready() ? "ready" : "not ready", node.cordoned() ? ", cordoned" : "",
                        ", ", node.kubelet_version());
  }
};

}  // namespace

std::unique_ptr<Provider> NewProvider() { return std::make_unique<NodesProvider>(); }

}  // namespace rollcall::nodes
