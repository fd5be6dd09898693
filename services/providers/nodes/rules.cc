#include "services/providers/nodes/rules.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/common/version.h"
#include "services/providers/common/lag.h"
#include "services/providers/common/node.h"
#include "services/providers/common/server_version.h"

namespace rollcall::nodes {
namespace {

// Returns the major and minor version, such as "1.32". Empty if `version` cannot be parsed.
std::string MinorOf(absl::string_view version) {
  const auto parsed = Version::Parse(version);
  if (!parsed || parsed->numbers.size() < 2) return "";
  return absl::StrCat(parsed->numbers[0], ".", parsed->numbers[1]);
}

std::string ControlPlaneMinor(View& view, Findings& findings) {
  if (view.IsAvailable(kServerVersion, "")) {
    for (const Object* server : view.All(kServerVersion, "")) {
      if (std::string minor = MinorOf(server->As<ServerVersion>().version()); !minor.empty())
        return minor;
    }
  }
  // Fall back to the newest kubelet version, since no kubelet may be newer than its API server.
  std::string newest;
  for (const Object* node : view.PeekAt(keys::OfKind(kNode))) {
    const std::string minor = MinorOf(node->As<Node>().kubelet_version());
    if (newest.empty() || OlderVersion(newest, minor)) newest = minor;
  }
  if (view.requested_version().empty()) {
    findings
        .Add(codes::kEvidenceLimited,
             "the API server's version is unknown, so the newest kubelet version is used instead")
        .Hint("add the output of 'kubectl version -o json', or give --version");
  }
  return newest;
}

// Reports why the Node is not in service, if it is not, and returns its stage.
v1::Machine::Stage CheckNodeStage(const Object& node, Findings& findings) {
  const auto& state = node.As<Node>();
  const auto report = [&](const Code& code, std::string condition) -> Finding& {
    return findings.AddAboutMachine(code, node.record(), std::move(condition))
        .Hint(KubectlCommand("describe", node.record()));
  };
  if (node->deleting_since() != 0) {
    report(codes::kMachineDeleting, "being deleted").Since(TimeIfKnown(node->deleting_since()));
    return v1::Machine::DELETING;
  }
  if (LabelOf(node.record(), "kubernetes.azure.com/upgrade-status") == "Quarantined") {
    findings
        .AddAboutMachine(codes::kMachineFailed, node.record(), "quarantined after a failed drain")
        .SetState(v1::STALLED)
        .Hint("unblock the pods that could not be evicted, and run the pool's upgrade again");
    return v1::Machine::FAILED;
  }
  if (!state.ready()) {
    report(codes::kNodeNotReady, "not ready")
        .Since(TimeIfKnown(state.since()))
        .Quote(state.message());
    return v1::Machine::UNHEALTHY;
  }
  if (HasTaint(node, "node.cloudprovider.kubernetes.io/uninitialized")) {
    report(codes::kMachineJoining, "not yet initialized by its cloud");
    return v1::Machine::JOINING;
  }
  if (!state.cordoned()) return v1::Machine::READY;
  // A cordon is the only sign that a cloud is draining the Node.
  report(codes::kNodeCordoned, "cordoned").SetState(v1::PROGRESSING);
  return v1::Machine::DRAINING;
}

Findings JudgeNodes(View& view, const View::Objects& members) {
  Findings findings;
  findings.versions.control_plane = ControlPlaneMinor(view, findings);
  const std::string& requested = view.requested_version();
  const std::string desired_version =
      requested.empty() ? findings.versions.control_plane : requested;
  if (!desired_version.empty()) findings.versions.desired = {desired_version};

  for (const Object* node : members) {
    const auto& state = node->As<Node>();
    const std::string& version = state.kubelet_version();
    const bool up_to_date = SatisfiesVersion(version, desired_version);
    const v1::Machine::Stage stage = CheckNodeStage(*node, findings);
    if (!up_to_date && !version.empty()) {
      findings.AddAboutMachine(codes::kMachinesOutdated, node->record(),
                               absl::StrCat("on ", version, ", not ", desired_version));
    } else if (!up_to_date) {
      findings.AddAboutMachine(codes::kVersionUnknown, node->record(), "without a kubelet version")
          .set_blocks(state.ready());
    }
    // The Ready condition's transition time does not show when a drain began.
    const bool since_is_known = stage == v1::Machine::READY || !state.ready();
    findings.CountMachine({.record = &node->record(),
                           .pool = (*node)->owner().name(),
                           .stage = stage,
                           .since = since_is_known ? TimeIfKnown(state.since()) : std::nullopt,
                           .up_to_date = up_to_date,
                           .version = version,
                           .node = (*node)->name(),
                           .zone = ZoneOf(node->record()),
                           .size = InstanceTypeOf(node->record())});
  }
  // The cluster does not record a desired size. Assume that a draining Node is being replaced.
  findings.counts.set_desired(std::max(1, findings.counts.total() - findings.counts.deleting()));
  if (!members.empty()) findings.role = RoleOf(members[0]->record());
  return findings;
}

}  // namespace

Findings JudgeNode(View& view, const Object& node) { return JudgeNodes(view, {&node}); }

Findings JudgeGroup(View& view, const Object& group) {
  const View::Objects all = view.OwnedBy(kNode, group);
  View::Objects members = all;
  std::erase_if(members,
                [&view](const Object* node) { return view.IsOwnedByAnotherProvider(*node); });
  Findings findings = JudgeNodes(view, members.empty() ? all : members);
  if (all.empty())
    findings.Add(codes::kNotFound, absl::StrCat(ShortName(group.record()), " has no Nodes"));
  findings.listed_elsewhere = members.empty();
  if (!findings.machines.empty() && absl::c_all_of(findings.machines, [&](const MachineFinding& m) {
        return m.size == findings.machines[0].size;
      })) {
    findings.capacity.size = std::string(findings.machines[0].size);
  }
  findings.timing.spec_revision = absl::c_accumulate(findings.versions.control_plane, 0);
  // A surge Node counts as progress, although it does not reduce the remaining work.
  int64_t newest = 0;
  for (const MachineFinding& machine : findings.machines) {
    if (machine.up_to_date) newest = std::max(newest, machine.record->created());
  }
  if (findings.counts.outdated() > 0) findings.timing.spec_revision += newest;

  ObserveLag(view, group, {}, findings);
  if (findings.lag) {
    const bool upgrade_started =
        absl::c_any_of(findings.machines, [&](const MachineFinding& machine) {
          return !OlderVersion(machine.version, findings.versions.control_plane);
        });
    findings.lag->set_cause(upgrade_started ? "only some of its Nodes have been upgraded"
                                            : "none of its Nodes has been upgraded");
  }
  return findings;
}

}  // namespace rollcall::nodes
