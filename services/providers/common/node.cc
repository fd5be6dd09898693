#include "services/providers/common/node.h"

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "services/common/times.h"
#include "services/providers/common/node_tables.h"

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

bool MatchesAny(absl::Span<const absl::string_view> patterns, absl::string_view text) {
  return absl::c_any_of(patterns, [text](absl::string_view pattern) {
    const bool any_start = absl::ConsumePrefix(&pattern, "*");
    if (absl::ConsumeSuffix(&pattern, "*"))
      return any_start ? absl::StrContains(text, pattern) : absl::StartsWith(text, pattern);
    return any_start ? absl::EndsWith(text, pattern) : text == pattern;
  });
}

bool HasTaint(const Object& node, absl::string_view key) {
  return absl::c_linear_search(node.As<Node>().taints(), key);
}

bool AreNodesAvailable(View& view) {
  return view.IsAvailable(kNode, "") && (view.IsReadable(kNode, "") || view.CountAll(kNode) > 0);
}

v1::Machine::Stage CheckUsable(const v1::Record& machine, const Object& node, Findings& findings) {
  const auto& state = node.As<Node>();
  const auto report = [&](const Code& code, std::string condition) -> Finding& {
    return findings.AddAboutMachine(code, machine, std::move(condition))
        .Hint(KubectlCommand("describe", node.record()));
  };
  if (absl::c_linear_search(state.troubles(), "DiskPressure"))
    report(codes::kNodeProblem, "reporting DiskPressure=True");
  for (const std::string& problem : state.other_problems())
    report(codes::kNodeProblem, "reporting " + problem);

  if (absl::c_linear_search(state.troubles(), "NetworkUnavailable")) {
    report(codes::kNodeUnusable, "without a network (NetworkUnavailable=True)");
    return v1::Machine::UNHEALTHY;
  }
  v1::Machine::Stage stage = v1::Machine::READY;
  for (const std::string& taint : state.taints()) {
    if (!MatchesAny(kOutOfServiceTaints, taint)) continue;
    report(codes::kNodeUnusable, "tainted " + taint);
    return v1::Machine::UNHEALTHY;
  }
  for (const std::string& taint : state.taints()) {
    if (!MatchesAny(kStartupTaints, taint)) continue;
    report(codes::kMachineJoining, "still tainted " + taint);
    stage = v1::Machine::JOINING;
  }
  return stage;
}

absl::string_view ReplacementMarkOf(const Object& node) {
  for (const auto& [place, key] : kReplacementMarks) {
    if ((place == ReplacementMark::kTaint && HasTaint(node, key)) ||
        (place == ReplacementMark::kLabel && FindLabel(node.record(), key) != nullptr) ||
        (place == ReplacementMark::kAnnotation && FindAnnotation(node.record(), key) != nullptr))
      return key;
  }
  return "";
}

bool CheckMarkedForReplacement(const v1::Record& machine, const Object* node, Findings& findings) {
  const absl::string_view mark = node != nullptr ? ReplacementMarkOf(*node) : "";
  if (mark.empty()) return false;
  findings.AddAboutMachine(codes::kMachinesOutdated, machine,
                           absl::StrCat("marked for replacement (", mark, ")"));
  return true;
}

v1::Machine::Stage CheckNodeOf(const v1::Record& machine, const Object* node, Findings& findings) {
  if (node == nullptr || (*node)->deleting_since() != 0) {
    findings.AddAboutMachine(codes::kNodeNotReady, machine, "without a Node any more")
        .Hint(KubectlCommand("describe", machine));
    return v1::Machine::UNHEALTHY;
  }
  const auto& state = node->As<Node>();
  if (!state.ready()) {
    findings.AddAboutMachine(codes::kNodeNotReady, machine, "on a Node that is not ready")
        .Since(TimeIfKnown(state.since()))
        .Quote(state.message())
        .Hint(KubectlCommand("describe", node->record()));
    return v1::Machine::UNHEALTHY;
  }
  if (state.cordoned()) {
    findings.AddAboutMachine(codes::kNodeCordoned, machine, "on a cordoned Node")
        .Hint(KubectlCommand("uncordon", node->record()));
  }
  return CheckUsable(machine, *node, findings);
}

}  // namespace rollcall::nodes
