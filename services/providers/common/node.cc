#include "services/providers/common/node.h"

#include <absl/algorithm/container.h>
#include <absl/strings/strip.h>

#include "services/common/times.h"

namespace rollcall::nodes {

absl::string_view ZoneOf(const v1::Record& record) {
  return LabelOf(record, "topology.kubernetes.io/zone");
}

absl::string_view InstanceTypeOf(const v1::Record& record) {
  return LabelOf(record, "node.kubernetes.io/instance-type");
}

std::string RoleOf(const std::vector<absl::string_view>& label_keys) {
  std::string role;
  for (absl::string_view key : label_keys) {
    if (!absl::ConsumePrefix(&key, kRolePrefix) || key.empty()) continue;
    const std::string named = CanonicalRole(key);
    if (role.empty() || role == "worker" || named == "control-plane") role = named;
  }
  return role;
}

std::string RoleOf(const v1::Record& node) {
  std::vector<absl::string_view> keys;
  for (const v1::Record::Pair& label : node.labels()) keys.emplace_back(label.key());
  const std::string role = RoleOf(keys);
  return role.empty() ? "worker" : role;
}

bool HasTaint(const Object& node, absl::string_view key) {
  return absl::c_linear_search(node.As<Node>().taints(), key);
}

bool CheckNodeOf(const v1::Record& machine, const Object* node, Findings& findings) {
  if (node == nullptr || (*node)->deleting_since() != 0) {
    findings.AddAboutMachine(codes::kNodeNotReady, machine, "without a Node any more")
        .Hint(KubectlCommand("describe", machine));
    return false;
  }
  const auto& state = node->As<Node>();
  if (!state.ready()) {
    findings.AddAboutMachine(codes::kNodeNotReady, machine, "on a Node that is not ready")
        .Since(TimeIfKnown(state.since()))
        .Quote(state.message())
        .Hint(KubectlCommand("describe", node->record()));
  } else if (state.cordoned()) {
    findings.AddAboutMachine(codes::kNodeCordoned, machine, "on a cordoned Node")
        .Hint(KubectlCommand("uncordon", node->record()));
  }
  return state.ready();
}

}  // namespace rollcall::nodes
