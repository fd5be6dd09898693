// Reads the Machine API's kinds.

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "services/common/text.h"
#include "services/providers/common/metadata.h"
#include "services/providers/common/node.h"
#include "services/providers/openshift/kinds.h"
#include "services/providers/openshift/read.h"

namespace rollcall::openshift {
namespace {

// Prefers the labels that the Node will get, because a copied MachineSet often keeps the original's
// role label.
std::string ReadRole(const Json& machine) {
  std::vector<absl::string_view> keys;
  for (const auto& [key, value] : SortedFields(machine["spec"]["metadata"]["labels"]))
    keys.push_back(key);
  std::string role = nodes::RoleOf(keys);
  if (role.empty() || role == "worker")
    role = CanonicalRole(
        machine["metadata"]["labels"]["machine.openshift.io/cluster-api-machine-role"].String());
  return role.empty() ? "worker" : role;
}

std::string ReadError(const Json& status) {
  std::string error = status["errorMessage"].String();
  if (error.empty()) error = status["errorReason"].String();
  const Json exists = FindCondition(status, "InstanceExists");
  if (error.empty() && StatusOf(exists) == "Unknown") error = exists["message"].String();
  const Json provider = status["providerStatus"];
  if (!error.empty() || !provider.IsObject() || !provider["conditions"].IsArray()) return error;
  for (const Json& condition : provider["conditions"].Items()) {
    if (condition["reason"].String() == "MachineCreationFailed")
      error = condition["message"].String();
  }
  return error;
}

// Called only during deletion, because a Machine can have lifecycle hooks for its whole life.
void ReadDeletion(const Json& object, Machine& machine) {
  const Json hooks = object["spec"]["lifecycleHooks"];
  const auto name = [](const Json& hook) {
    return absl::StrCat(hook["name"].String(), ", owned by ", hook["owner"].String());
  };
  for (const Json& hook : hooks["preDrain"].Items()) machine.add_drain_hooks(name(hook));
  for (const Json& hook : hooks["preTerminate"].Items()) machine.add_terminate_hooks(name(hook));
  const Json drained = FindCondition(object["status"], "Drained");
  machine.set_drained(StatusOf(drained) == "True");
  if (!machine.drained()) machine.set_drain_error(Excerpt(drained["message"].String()));
}

void ReadFailureDomains(const Json& domains, Set& set) {
  for (const auto& [platform, list] : SortedFields(domains)) {
    if (!list.IsArray()) continue;
    for (const Json& domain : list.Items()) {
      for (const Json& zone : {domain["placement"]["availabilityZone"], domain["zone"],
                               domain["availabilityZone"], domain["name"]}) {
        if (!zone.String().empty()) set.add_zones(zone.String());
      }
    }
  }
}

}  // namespace

std::string HostName(absl::string_view name) {
  return absl::AsciiStrToLower(absl::StripSuffix(name, "."));
}

Fault ReadFault(const Json& condition) {
  Fault fault;
  fault.set_type(condition["type"].String());
  fault.set_reason(Excerpt(condition["reason"].String(), 200));
  fault.set_message(Excerpt(condition["message"].String()));
  fault.set_since(condition["lastTransitionTime"].Seconds());
  return fault;
}

void ReadMachine(const Json& object, v1::Record& record) {
  const Json status = object["status"];
  record.set_alias(object["spec"]["providerID"].String());
  Machine machine;
  *machine.mutable_shape() = ReadShape(object["spec"]["providerSpec"]["value"]);
  machine.set_role(ReadRole(object));
  machine.set_phase(status["phase"].String());
  machine.set_node(status["nodeRef"]["name"].String());
  for (const Json& address : status["addresses"].Items()) {
    if (address["type"].String() == "InternalDNS")
      machine.add_host_names(HostName(address["address"].String()));
  }
  machine.set_provisioned(machine.phase() == "Provisioned" || machine.phase() == "Running");
  if (const Json exists = FindCondition(status, "InstanceExists"); StatusOf(exists) == "True")
    machine.set_provisioned_since(exists["lastTransitionTime"].Seconds());
  if (!machine.provisioned()) machine.set_error(Excerpt(ReadError(status)));
  if (record.deleting_since() != 0) ReadDeletion(object, machine);
  record.set_payload(machine.SerializeAsString());
}

void ReadSet(const Json& object, v1::Record& record) {
  const Json spec = object["spec"];
  const Json status = object["status"];
  const bool control_plane = KindOf(record) == kControlPlane;
  const Json machine_template =
      control_plane ? spec["template"]["machines_v1beta1_machine_openshift_io"] : spec["template"];
  const auto count = [](const Json& value) { return static_cast<int32_t>(value.Int()); };

  Set set;
  *set.mutable_shape() = ReadShape(machine_template["spec"]["providerSpec"]["value"]);
  set.set_role(control_plane ? "control-plane" : ReadRole(machine_template));
  set.set_selector(ReadSelector(spec["selector"]));
  ReadFailureDomains(machine_template["failureDomains"], set);
  if (set.zones().empty() && !set.shape().zone().empty()) set.add_zones(set.shape().zone());
  const int default_replicas = control_plane ? 3 : 1;
  set.set_desired(spec["replicas"].exists() ? spec["replicas"].Count() : default_replicas);
  set.set_inactive(control_plane && spec["state"].String() != "Active");
  set.set_rolls(control_plane && !set.inactive() &&
                spec["strategy"]["type"].String() != "OnDelete");

  set.set_min_ready_seconds(count(spec["minReadySeconds"]));
  set.set_observed_generation(status["observedGeneration"].Int());
  set.set_replicas(count(status["replicas"]));
  set.set_ready(count(status["readyReplicas"]));
  set.set_available(count(status["availableReplicas"]));
  set.set_updated(count(status["updatedReplicas"]));
  for (const char* type : {"Paused", "Degraded", "Error", "Progressing"}) {
    if (const Json condition = FindCondition(status, type); StatusOf(condition) == "True")
      *set.add_faults() = ReadFault(condition);
  }
  record.set_payload(set.SerializeAsString());
}

void ReadAutoscaler(const Json& object, v1::Record& record) {
  const Json spec = object["spec"];
  record.set_alias(spec["scaleTargetRef"]["name"].String());
  Autoscaler autoscaler;
  autoscaler.set_min(static_cast<int32_t>(spec["minReplicas"].Int()));
  autoscaler.set_max(static_cast<int32_t>(spec["maxReplicas"].Int()));
  record.set_payload(autoscaler.SerializeAsString());
}

}  // namespace rollcall::openshift
