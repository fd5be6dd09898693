// The rule for one Machine.

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/providers/common/events.h"
#include "services/providers/common/node.h"
#include "services/providers/openshift/rules/rules.h"

namespace rollcall::openshift {
namespace {

MachineStatus StatusWhileDeleting(const Object& object) {
  const auto& machine = object.As<Machine>();
  MachineStatus status{v1::Machine::DELETING, &codes::kMachineDeleting, "being deleted",
                       TimeIfKnown(object->deleting_since())};
  if (!machine.drain_hooks().empty() && !machine.drained()) {
    status.condition = "being deleted, held by a pre-drain hook";
  } else if (!machine.drained() && !machine.node().empty()) {
    status.stage = v1::Machine::DRAINING;
    status.condition = "draining";
  } else if (!machine.terminate_hooks().empty()) {
    status.condition = "being deleted, held by a pre-terminate hook";
  }
  return status;
}

void ReportMachineStatus(View& view, const Object& object, const MachineStatus& status,
                         Findings& findings) {
  const auto& machine = object.As<Machine>();
  Finding& finding = findings.AddAboutMachine(*status.code, object.record(), status.condition);
  finding.Since(status.since).Quote(machine.error());
  if (status.stage == v1::Machine::FAILED) {
    finding.SetState(v1::STALLED)
        .Hint(KubectlCommand("delete", object.record()) +
              "  # after fixing the cause; its set will not retry it");
  } else if (status.stage == v1::Machine::PROVISIONING) {
    finding.StallsFrom(status.since);
  } else if (status.stage == v1::Machine::DRAINING) {
    finding.QuoteDrain(DrainErrorOf(view, object))
        .Hint(DrainHint(view, machine.node(), kEvent, object->namespace_()));
  } else if (status.stage == v1::Machine::DELETING) {
    const bool before_drain = !machine.drain_hooks().empty() && !machine.drained();
    for (const std::string& hook : before_drain ? machine.drain_hooks() : machine.terminate_hooks())
      finding.Quote(hook);
  }
  finding.Hint(KubectlCommand("describe", object.record()));
}

absl::string_view LabelOr(const Object& object, absl::string_view key,
                          const std::string& fallback) {
  const absl::string_view label = LabelOf(object.record(), key);
  return label.empty() ? fallback : label;
}

}  // namespace

MachineStatus MachineStatusOf(const Object& object) {
  const auto& machine = object.As<Machine>();
  const std::optional<absl::Time> created = TimeIfKnown(object->created());
  if (object->deleting_since() != 0 || machine.phase() == "Deleting")
    return StatusWhileDeleting(object);
  if (machine.phase() == "Failed")
    return {v1::Machine::FAILED, &codes::kMachineFailed, "marked as Failed"};
  if (!machine.provisioned())
    return {v1::Machine::PROVISIONING, &codes::kMachineProvisioning, "provisioning", created};
  if (machine.phase() == "Running" && !machine.node().empty()) return {};
  return {v1::Machine::JOINING, &codes::kMachineJoining, "Provisioned, with no Node yet",
          TimeIfKnown(std::max(machine.provisioned_since(), object->created()))};
}

void InspectMachine(View& view, const Object& object, bool up_to_date, Findings& findings) {
  const auto& machine = object.As<Machine>();
  MachineStatus status = MachineStatusOf(object);
  // A Machine's phase stays Running regardless of its Node's health.
  const Object* node =
      machine.node().empty() ? nullptr : view.Find(nodes::kNode, "", machine.node());
  if (status.stage == v1::Machine::JOINING) {
    ExplainJoining(view, object, status, findings);
  } else if (status.code != nullptr) {
    ReportMachineStatus(view, object, status, findings);
  } else if (!view.IsOmitted(nodes::kNode)) {
    status.stage = nodes::CheckNodeOf(object.record(), node, findings);
    if (status.stage == v1::Machine::READY) WarnOfPendingNodeSetup(view, object, *node, findings);
    if (nodes::CheckMarkedForReplacement(object.record(), node, findings)) up_to_date = false;
    if (node != nullptr) status.since = TimeIfKnown(node->As<nodes::Node>().since());
  }
  findings.CountMachine(
      {.record = &object.record(),
       .pool = object->owner().name(),
       .stage = status.stage,
       .since = status.since,
       .up_to_date = up_to_date,
       .version =
           node != nullptr ? absl::string_view(node->As<nodes::Node>().kubelet_version()) : "",
       .node = machine.node(),
       // Prefer the providerSpec's zone, which is spelled the same way as in the MachineSet.
       .zone = machine.shape().zone().empty()
                   ? LabelOf(object.record(), "machine.openshift.io/zone")
                   : machine.shape().zone(),
       .size = LabelOr(object, "machine.openshift.io/instance-type", machine.shape().size()),
       .node_object = node});
}

Findings JudgeMachine(View& view, const Object& machine) {
  Findings findings;
  findings.counts.set_desired(1);
  findings.role = machine.As<Machine>().role();
  InspectMachine(view, machine, /*up_to_date=*/true, findings);
  if (view.IsOmitted(nodes::kNode)) {
    ReportMissingFromFile(machine.record(), nodes::kNode,
                          "kubectl get machines.machine.openshift.io,nodes -A -o yaml", findings);
  }
  return findings;
}

// The controller returns before it stores its Drained=False condition, so only an Event says why.
std::string DrainErrorOf(View& view, const Object& machine) {
  const Event* newest = nullptr;
  const std::string key = EventKey(kMachine.name, machine->namespace_(), machine->name());
  for (const Object* object : view.PeekAt(keys::BySecondaryKey(kEvent, key))) {
    const auto& event = object->As<Event>();
    if (event.reason() != kDrainRequeued || event.about() != machine->uid()) continue;
    if (newest == nullptr || event.time() >= newest->time()) newest = &event;
  }
  return newest != nullptr ? newest->message() : machine.As<Machine>().drain_error();
}

std::string DrainHint(View& view, const std::string& node, Kind evidence, absl::string_view ns) {
  return absl::StrCat(
      "kubectl get pods -A --field-selector ", ShellQuote("spec.nodeName=" + node),
      view.IsReadable(evidence, ns)
          ? ""
          : absl::StrCat("  # ", evidence.name, "s, which name a blocking pod, were not read"));
}

const Object* MachineOf(View& view, const Object& node) {
  const std::pair<std::string, std::string> name =
      absl::StrSplit(AnnotationOf(node.record(), kMachineAnnotation), '/');
  if (!name.second.empty()) return view.Peek(kMachine, name.first, name.second);
  if (node->alias().empty()) return nullptr;
  const View::Objects found = view.PeekAt(keys::BySecondaryKey(kMachine, node->alias()));
  return found.empty() ? nullptr : found[0];
}

const Fault* FindFault(const Faults& faults, absl::string_view type) {
  const auto found = absl::c_find_if(faults, [type](const Fault& f) { return f.type() == type; });
  return found == faults.end() ? nullptr : &*found;
}

std::string QuoteFault(const Fault& fault) {
  const std::string& text = fault.message().empty() ? fault.reason() : fault.message();
  return text.empty() ? "" : absl::StrCat(fault.type(), ": ", text);
}

}  // namespace rollcall::openshift
