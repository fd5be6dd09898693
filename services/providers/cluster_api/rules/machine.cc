// The rule for one Machine.

#include <algorithm>

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/common/version.h"
#include "services/providers/cluster_api/rules/rules.h"
#include "services/providers/common/node.h"

namespace rollcall::cluster_api {
namespace {

// A fault that began within this time after the Node appeared means that the Machine is still
// joining, rather than unhealthy.
constexpr int64_t kJoiningSeconds = 60;

std::string DeletionCondition(Machine::DeletionStage stage) {
  switch (stage) {
    case Machine::DELETION_STAGE_PRE_DRAIN_HOOK:
      return "being deleted, held by a pre-drain hook";
    case Machine::DELETION_STAGE_DRAINING:
      return "draining";
    case Machine::DELETION_STAGE_VOLUME_DETACH:
      return "being deleted, waiting for volumes to detach";
    case Machine::DELETION_STAGE_PRE_TERMINATE_HOOK:
      return "being deleted, held by a pre-terminate hook";
    case Machine::DELETION_STAGE_INFRASTRUCTURE:
      return "being deleted, waiting for the infrastructure to be removed";
    case Machine::DELETION_STAGE_BOOTSTRAP:
      return "being deleted, waiting for the bootstrap config to be removed";
    case Machine::DELETION_STAGE_NODE:
      return "being deleted, waiting for the Node to be removed";
    case Machine::DELETION_STAGE_FINALIZERS:
      return "being deleted, held by a finalizer";
    default:
      return "being deleted";
  }
}

// Returns the namespace of the first pod in a line like "* Pod shop/cart-0: cannot evict ...".
std::string NamespaceOfPod(absl::string_view line) {
  if (!absl::ConsumePrefix(&line, "* Pod ") && !absl::ConsumePrefix(&line, "* Pods ")) return "";
  return std::string(line.substr(0, line.find('/')));
}

void ExplainDeletion(const Object& object, Finding& finding) {
  const auto& machine = object.As<Machine>();
  const Machine::Deletion& deletion = machine.deletion();
  for (const std::string& holder : deletion.holders()) finding.Quote(holder);
  if (!deletion.holders().empty()) {
    finding.Hint(absl::StrCat("find out why the controller behind ", deletion.holders(0),
                              " has not removed it"));
    return;
  }
  for (const absl::string_view line : absl::StrSplit(deletion.message(), '\n')) {
    if (absl::StartsWith(line, "Drain not completed yet") ||
        line == "Draining the node before deletion") {
      continue;
    }
    finding.QuoteDrain(line);
    if (const std::string ns = NamespaceOfPod(line); !ns.empty() && IsEvictionRefusal(line)) {
      finding.Hint(
          absl::StrCat("kubectl get pdb -n ", ShellQuote(ns), "  # in the workload cluster"));
    }
  }
  if (deletion.stage() == Machine::DELETION_STAGE_DRAINING && !machine.node().empty()) {
    finding.Hint(absl::StrCat("kubectl get pods -A --field-selector ",
                              ShellQuote("spec.nodeName=" + machine.node()),
                              "  # in the workload cluster"));
  }
}

// Ready and Available only summarize the other conditions, so they are quoted only if there is no
// other fault.
void QuoteFaults(const Machine& machine, Finding& finding) {
  const auto is_summary = [](const Fault& f) {
    return f.type() == "Ready" || f.type() == "Available";
  };
  const bool only_summaries = absl::c_all_of(machine.faults(), is_summary);
  for (const Fault& fault : machine.faults()) {
    if (is_summary(fault) && !only_summaries) continue;
    // Until the Node exists, its health conditions only report that it is missing.
    if (machine.node().empty() && absl::EndsWith(fault.type(), "Healthy")) continue;
    finding.Quote(QuoteFault(fault));
    if (is_summary(fault)) return;
  }
}

MachineStatus JoinedMachineStatus(const Object& object) {
  const auto& machine = object.As<Machine>();
  if (machine.marked_for_remediation() &&
      FindFault(machine.faults(), "HealthCheckSucceeded") == nullptr) {
    return {v1::Machine::UNHEALTHY, &codes::kMachineUnhealthy,
            "annotated remediate-machine, and waiting for a MachineHealthCheck to act"};
  }
  if (const Fault* plan = FindFault(machine.faults(), "Reconciled")) {
    return {v1::Machine::UPDATING, &codes::kMachineUpdating, "being updated in place",
            TimeIfKnown(plan->since())};
  }
  if (machine.faults().empty()) {
    if (machine.has_observed_generation() && machine.observed_generation() < object->generation()) {
      return {v1::Machine::UPDATING, &codes::kGenerationNotObserved,
              "changed, and not yet reconciled"};
    }
    return {.since = TimeIfKnown(machine.healthy_since())};
  }
  const Fault& first = machine.faults(0);
  const std::optional<absl::Time> since = TimeIfKnown(first.since());
  if (FindFault(machine.faults(), "HealthCheckSucceeded") != nullptr) {
    return {v1::Machine::UNHEALTHY, &codes::kMachineUnhealthy, "failing a health check", since};
  }
  if (first.reason() == "WaitingForMinReadySeconds") {
    return {v1::Machine::JOINING, &codes::kMachineJoining, "waiting out minReadySeconds", since};
  }
  if (first.since() <= machine.phase_since() + kJoiningSeconds) {
    return {v1::Machine::JOINING, &codes::kMachineJoining, "joining, and not yet healthy",
            TimeIfKnown(machine.phase_since())};
  }
  return {v1::Machine::UNHEALTHY, &codes::kMachineUnhealthy, "unhealthy", since};
}

// Matches by provider ID, because a management cluster's Node can have the same name as a workload
// cluster's.
const Object* NodeOf(View& view, const Object& machine) {
  return machine->alias().empty() ? nullptr
                                  : view.FindBySecondaryKey(nodes::kNode, machine->alias());
}

// Returns false, and reports it, if the kubelet's version differs from the Machine's spec.
bool CheckKubelet(const Object& object, const Object* node, Findings& findings) {
  const auto& machine = object.As<Machine>();
  const std::string& kubelet =
      node != nullptr ? node->As<nodes::Node>().kubelet_version() : machine.kubelet_version();
  if (kubelet.empty() || machine.version().empty() || IsOpenShiftRelease(machine.version()) ||
      SameVersion(kubelet, machine.version())) {
    return true;
  }
  findings
      .AddAboutMachine(codes::kKubeletVersionMismatch, object.record(),
                       absl::StrCat("running kubelet ", kubelet, " instead of ", machine.version()))
      .Hint("check that the machine image contains the version that the template specifies");
  return false;
}

std::string WhyOutdated(const Member& member, Findings& findings) {
  const auto& machine = member.machine->As<Machine>();
  if (!member.outdated_because.empty() || !machine.has_outdated()) return member.outdated_because;
  if (!IsOutdatedOnlyByVersionText(machine)) return "according to its controller";
  findings
      .AddAboutMachine(codes::kVersionTextDiffers, member.machine->record(),
                       "marked outdated only because the kubelet formats the version differently")
      .Quote(machine.outdated().message());
  return "";
}

// A member of an external etcd cluster, or a control plane machine without a kubelet, never gets a
// Node.
bool IsInServiceWithoutNode(const Member& member, const MachineStatus& status) {
  const auto& machine = member.machine->As<Machine>();
  return status.stage == v1::Machine::JOINING && machine.node().empty() &&
         (member.without_node ||
          FindLabel(member.machine->record(), kEtcdClusterLabel) != nullptr) &&
         FindFault(machine.faults(), "InfrastructureReady") == nullptr;
}

void InspectMachine(const Member& member, const Object* node, bool nodes_visible,
                    absl::string_view pool, Findings& findings) {
  const Object& object = *member.machine;
  const auto& machine = object.As<Machine>();
  MachineStatus status = MachineStatusOf(object);
  const bool without_node = IsInServiceWithoutNode(member, status);
  if (without_node) status = {};
  ReportNotices(object.record(), machine.notices(), findings);
  const std::string outdated = WhyOutdated(member, findings);
  if (!outdated.empty()) {
    findings
        .AddAboutMachine(codes::kMachinesOutdated, object.record(),
                         absl::StrCat("outdated (", outdated, ")"))
        .Quote(member.outdated_because.empty() ? machine.outdated().message() : "");
  }

  bool up_to_date = outdated.empty() && !machine.updating_in_place() &&
                    !nodes::CheckMarkedForReplacement(object.record(), node, findings);
  if (status.code != nullptr) {
    Finding& finding = findings.AddAboutMachine(*status.code, object.record(), status.condition);
    finding.Since(status.since);
    if (object->deleting_since() != 0) {
      ExplainDeletion(object, finding);
    } else {
      QuoteFaults(machine, finding.Quote(machine.failure()));
    }
    if (!finding.has_hint()) finding.Hint(KubectlCommand("describe", object.record()));
  } else if (nodes_visible && !without_node) {
    status.stage = nodes::CheckNodeOf(object.record(), node, findings);
    if (status.stage != v1::Machine::READY)
      status.since = node != nullptr ? TimeIfKnown(node->As<nodes::Node>().since()) : std::nullopt;
  }
  const bool current = object->deleting_since() == 0 && up_to_date;
  if (current && !CheckKubelet(object, node, findings)) up_to_date = false;

  if (machine.paused()) {
    findings.AddAboutMachine(codes::kPaused, object.record(), "paused by an annotation")
        .Hint(
            absl::StrCat(KubectlCommand("annotate", object.record()), " ", kPausedAnnotation, "-"))
        .set_blocks(status.code != nullptr);
  }
  const bool kubelet_differs = current && !up_to_date && !machine.kubelet_version().empty();
  const absl::string_view version =
      kubelet_differs ? machine.kubelet_version() : VersionOf(machine);
  findings.CountMachine({.record = &object.record(),
                         .pool = pool,
                         .stage = status.stage,
                         .since = status.since,
                         .up_to_date = up_to_date,
                         .version = member.version.empty() ? version : member.version,
                         .node = machine.node(),
                         .zone = machine.zone(),
                         .node_object = node});
}

}  // namespace

MachineStatus MachineStatusOf(const Object& object) {
  const auto& machine = object.As<Machine>();
  const std::optional<absl::Time> created = TimeIfKnown(object->created());
  const auto phase_since =
      machine.phase_since() != 0 ? TimeIfKnown(machine.phase_since()) : created;
  if (object->deleting_since() != 0) {
    const Machine::Deletion& deletion = machine.deletion();
    const bool draining = deletion.stage() == Machine::DELETION_STAGE_DRAINING;
    return {draining ? v1::Machine::DRAINING : v1::Machine::DELETING, &codes::kMachineDeleting,
            DeletionCondition(deletion.stage()),
            TimeIfKnown(std::max(deletion.since(), object->deleting_since()))};
  }
  if (machine.has_failure()) {
    return {v1::Machine::FAILED, &codes::kMachineFailed, "marked as failed", phase_since};
  }
  if (machine.updating_in_place()) {
    return {v1::Machine::UPDATING, &codes::kMachineUpdating, "being updated in place"};
  }
  if (!machine.node().empty()) return JoinedMachineStatus(object);
  if (machine.provisioned()) {
    return {v1::Machine::JOINING, &codes::kMachineJoining, "provisioned, with no Node yet",
            phase_since};
  }
  return {v1::Machine::PROVISIONING, &codes::kMachineProvisioning,
          machine.bootstrapped() ? "provisioning" : "waiting for bootstrap data", created};
}

void InspectMachines(View& view, const std::vector<Member>& members, absl::string_view pool,
                     Findings& findings) {
  std::vector<const Object*> found(members.size());
  if (nodes::AreNodesAvailable(view)) {
    absl::c_transform(members, found.begin(),
                      [&view](const Member& member) { return NodeOf(view, *member.machine); });
  }
  // If any Node matches, the source has the workload cluster's Nodes, so a Node that is not found
  // is really missing.
  const bool visible = absl::c_any_of(found, [](const Object* node) { return node != nullptr; });
  for (size_t i = 0; i < members.size(); ++i) {
    const bool expected = visible && !(*members[i].machine)->alias().empty();
    InspectMachine(members[i], found[i], expected, pool, findings);
  }
}

bool IsOutdatedOnlyByVersionText(const Machine& machine) {
  const absl::string_view message = machine.outdated().message();
  return !machine.updating_in_place() && !absl::StrContains(message, "\n") &&
         absl::StrContains(message, "nodeInfo.kubeletVersion") &&
         (machine.version().empty() || SameVersion(machine.kubelet_version(), machine.version()));
}

const std::string& VersionOf(const Machine& machine) {
  const bool kubelet_adds_suffix =
      absl::StartsWith(machine.kubelet_version(), machine.version()) &&
      (machine.version().empty() || SameVersion(machine.kubelet_version(), machine.version()));
  return kubelet_adds_suffix ? machine.kubelet_version() : machine.version();
}

Findings JudgeMachine(View& view, const Object& machine) {
  Findings findings;
  findings.counts.set_desired(1);
  findings.timing.spec_revision = machine->generation();
  findings.role = FindLabel(machine.record(), kControlPlaneLabel) ? "control-plane" : "worker";
  if (const std::string& version = machine.As<Machine>().version(); !version.empty()) {
    findings.versions.desired.push_back(version);
  }
  if (!machine->problem().empty()) return findings;
  InspectMachines(view, {{&machine}}, machine->owner().name(), findings);
  if (view.IsAvailable(kCluster, machine->namespace_())) {
    if (const Object* cluster = view.Find(kCluster, machine->namespace_(), machine->cluster())) {
      CheckClusterWide(*cluster, /*has_machines=*/true, findings);
    }
  }
  findings.DowngradeUnusedHolds();
  return findings;
}

}  // namespace rollcall::cluster_api
