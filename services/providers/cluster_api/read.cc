#include "services/providers/cluster_api/read.h"

#include <algorithm>
#include <initializer_list>

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "cluster_api/payload.pb.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/providers/cluster_api/kinds.h"
#include "services/providers/common/metadata.h"
#include "services/providers/common/node.h"

namespace rollcall::cluster_api {
namespace {

using Faults = google::protobuf::RepeatedPtrField<Fault>;
using Types = std::initializer_list<absl::string_view>;

Json FirstPresent(const Json& first, const Json& second) { return first.exists() ? first : second; }

// Returns the matching keys, sorted. An annotation takes effect even if its value is empty or null.
std::vector<std::string> KeysWithPrefix(const Json& map, absl::string_view prefix) {
  std::vector<std::string> found;
  for (const auto& [key, value] : map.Fields()) {
    if (absl::StartsWith(key, prefix)) found.emplace_back(key);
  }
  std::sort(found.begin(), found.end());
  return found;
}

bool HasKey(const Json& map, absl::string_view key) {
  return absl::c_linear_search(KeysWithPrefix(map, key), key);
}

class Conditions {
 public:
  explicit Conditions(const Json& status) {
    for (const Json& item : status["conditions"].Items()) {
      items_.emplace_back(item["type"].String(), item);
    }
  }

  bool empty() const { return items_.empty(); }
  const std::vector<std::pair<std::string, Json>>& items() const { return items_; }

  Json operator[](absl::string_view type) const {
    for (const auto& [name, item] : items_) {
      if (name == type) return item;
    }
    return {};
  }

  bool Is(absl::string_view type, absl::string_view status) const {
    return absl::EqualsIgnoreCase((*this)[type]["status"].String(), status);
  }

  Fault AsFault(absl::string_view type) const {
    const Json item = (*this)[type];
    Fault fault;
    fault.set_type(std::string(type));
    fault.set_undecided(!Is(type, "True") && !Is(type, "False"));
    fault.set_reason(Excerpt(item["reason"].String()));
    fault.set_message(Excerpt(item["message"].String()));
    fault.set_since(item["lastTransitionTime"].Seconds());
    return fault;
  }

  // Adds a fault for each of `types` that is missing or not True.
  void Require(Types types, Faults& faults) const {
    for (const absl::string_view type : types) {
      if (!Is(type, "True")) *faults.Add() = AsFault(type);
    }
  }
  void RequireIfPresent(Types types, Faults& faults) const {
    for (const absl::string_view type : types) {
      if ((*this)[type].exists()) Require({type}, faults);
    }
  }
  // Adds a fault for each of `types` that has exactly this `status`.
  void Forbid(Types types, absl::string_view status, Faults& faults) const {
    for (const absl::string_view type : types) {
      if (Is(type, status)) *faults.Add() = AsFault(type);
    }
  }

 private:
  std::vector<std::pair<std::string, Json>> items_;
};

// An object's status, split into its v1beta2-style ("new") and v1beta1-style ("old") fields.
struct Status {
  Json top;
  Json v1beta2;  // Counters and conditions. Absent before Cluster API 1.9.
  Json v1beta1;  // Counters, conditions and the failure fields.
};

Status StatusOf(const Json& object, const v1::Record& record) {
  const Json top = object["status"];
  bool follows_v1beta2 = record.version() == "v1beta2";
  if (record.group() != kGroup && !IsWellKnownControlPlane(KindOf(record))) {
    // A control plane provider versions its API independently, so only the fields show which
    // contract it follows.
    follows_v1beta2 = top["initialization"].exists() || top["upToDateReplicas"].exists();
  }
  if (follows_v1beta2) return {top, top, top["deprecated"]["v1beta1"]};
  return {top, top["v1beta2"], top};
}

// Conditions that a rule reads, or that only summarize or outlive what the Machines show.
constexpr absl::string_view kKnownConditions[] = {"Ready",
                                                  "Available",
                                                  "BootstrapReady",
                                                  "BootstrapConfigReady",
                                                  "InfrastructureReady",
                                                  "NodeReady",
                                                  "NodeHealthy",
                                                  "HealthCheckSucceeded",
                                                  "*MachinesReady",
                                                  "MachineSetReady",
                                                  "ReplicasReady",
                                                  "ControlPlaneReady",
                                                  "ControlPlaneAvailable",
                                                  "WorkersAvailable",
                                                  "CertificatesAvailable",
                                                  "EtcdClusterHealthy",
                                                  "ControlPlaneComponentsHealthy",
                                                  "ManagedEtcdReady",
                                                  "Reconciled",
                                                  "TopologyReconciled",
                                                  "DrainingSucceeded",
                                                  "VolumeDetachSucceeded",
                                                  "*DeleteHookSucceeded"};
// Any other condition shows its polarity only in its name.
constexpr absl::string_view kBadWhenFalse[] = {"*Ready", "*Available", "*Healthy", "*Succeeded",
                                               "*Reconciled"};
constexpr absl::string_view kBadWhenTrue[] = {"*Degraded", "*Failed", "*Failing", "*Error",
                                              "*Unhealthy"};

// Reads what Machines, pools and Clusters have in common.
template <typename Payload>
void ReadCommon(const Json& object, const Status& status, Payload& payload) {
  payload.set_paused(HasKey(object["metadata"]["annotations"], kPausedAnnotation));
  if (const Json observed = status.top["observedGeneration"]; observed.exists()) {
    payload.set_observed_generation(observed.Int());
  }
  const std::string reason = status.v1beta1["failureReason"].String();
  const std::string message = status.v1beta1["failureMessage"].String();
  const Conditions v1beta2(status.v1beta2);
  const Conditions conditions = v1beta2.empty() ? Conditions(status.v1beta1) : v1beta2;
  for (const auto& [type, item] : conditions.items()) {
    // A Machine's health check reads every condition that ends in Healthy.
    if (nodes::MatchesAny(kKnownConditions, type) ||
        (std::is_same_v<Payload, Machine> && absl::EndsWith(type, "Healthy")))
      continue;
    if (nodes::MatchesAny(kBadWhenFalse, type))
      conditions.Forbid({type}, "False", *payload.mutable_notices());
    if (nodes::MatchesAny(kBadWhenTrue, type))
      conditions.Forbid({type}, "True", *payload.mutable_notices());
  }
  if (reason.empty() && message.empty() && status.top["phase"].String() != "Failed") return;
  const std::string failure =
      Excerpt(absl::StrCat(reason, reason.empty() || message.empty() ? "" : ": ", message));
  // In v1beta2, a failure is not terminal, and its deprecated fields are never cleared.
  const bool deprecated = status.top["deprecated"]["v1beta1"].exists();
  Faults current;
  conditions.RequireIfPresent(
      {"Available", "Ready", "InfrastructureReady", "BootstrapConfigReady", "NodeHealthy"},
      current);
  if (deprecated && current.empty() &&
      (conditions["Available"].exists() || conditions["Ready"].exists())) {
    Fault& notice = *payload.add_notices();
    notice.set_type("failureMessage");
    notice.set_message(failure);
  } else {
    payload.set_failure(failure);
  }
}

int32_t Replicas(const Json& number) {
  return static_cast<int32_t>(std::clamp<int64_t>(number.Int(), 0, 10'000'000));
}

bool InfrastructureProvisioned(const Status& status) {
  return FirstPresent(status.top["initialization"]["infrastructureProvisioned"],
                      status.top["infrastructureReady"])
      .Bool();
}

std::string GroupOf(const Json& reference) {
  if (reference["apiGroup"].exists()) return reference["apiGroup"].String();
  return std::string(SplitApiVersion(reference["apiVersion"].String()).first);
}

// Omits the version and namespace, as the controller does when it compares templates.
std::string ReferenceText(const Json& reference) {
  if (!reference.exists()) return "";
  return absl::StrCat(GroupOf(reference), "/", reference["kind"].String(), "/",
                      reference["name"].String());
}

struct DeletionStep {
  Machine::DeletionStage stage;
  absl::string_view v1beta2_reason;
  absl::string_view v1beta1_condition;
  absl::string_view start_field;
  absl::string_view hook_prefix;
};

constexpr DeletionStep kDeletionSteps[] = {
    {Machine::DELETION_STAGE_PRE_DRAIN_HOOK, "WaitingForPreDrainHook",
     "PreDrainDeleteHookSucceeded", "waitForPreDrainHookStartTime",
     "pre-drain.delete.hook.machine.cluster.x-k8s.io"},
    {Machine::DELETION_STAGE_DRAINING, "DrainingNode", "DrainingSucceeded", "nodeDrainStartTime"},
    {Machine::DELETION_STAGE_VOLUME_DETACH, "WaitingForVolumeDetach", "VolumeDetachSucceeded",
     "waitForNodeVolumeDetachStartTime"},
    {Machine::DELETION_STAGE_PRE_TERMINATE_HOOK, "WaitingForPreTerminateHook",
     "PreTerminateDeleteHookSucceeded", "waitForPreTerminateHookStartTime",
     "pre-terminate.delete.hook.machine.cluster.x-k8s.io"},
    {Machine::DELETION_STAGE_INFRASTRUCTURE, "WaitingForInfrastructureDeletion"},
    {Machine::DELETION_STAGE_BOOTSTRAP, "WaitingForBootstrapDeletion"},
    {Machine::DELETION_STAGE_NODE, "DeletingNode"},
};

Machine::Deletion ReadDeletion(const Json& metadata, const Status& status,
                               const Conditions& v1beta2, const Conditions& v1beta1) {
  Machine::Deletion deletion;
  const bool has_v1beta2 = v1beta2.Is("Deleting", "True");
  if (has_v1beta2) deletion.set_message(v1beta2.AsFault("Deleting").message());
  // A drain that timed out leaves its v1beta1 condition False, so use the last step that matches.
  for (const DeletionStep& step : kDeletionSteps) {
    const bool matches = has_v1beta2 ? v1beta2["Deleting"]["reason"].String() == step.v1beta2_reason
                                     : !step.v1beta1_condition.empty() &&
                                           v1beta1.Is(step.v1beta1_condition, "False");
    if (!matches) continue;
    deletion.set_stage(step.stage);
    deletion.set_since(status.top["deletion"][step.start_field].Seconds());
    if (!has_v1beta2) deletion.set_message(v1beta1.AsFault(step.v1beta1_condition).message());
    deletion.clear_holders();
    if (step.hook_prefix.empty()) continue;
    for (std::string& hook : KeysWithPrefix(metadata["annotations"], step.hook_prefix)) {
      deletion.add_holders(std::move(hook));
    }
  }
  if (!has_v1beta2 && v1beta1.Is("PreTerminateDeleteHookSucceeded", "True")) {
    deletion.Clear();
    deletion.set_stage(Machine::DELETION_STAGE_INFRASTRUCTURE);
    deletion.set_message(v1beta1.AsFault("InfrastructureReady").message());
  }

  std::vector<std::string> finalizers;
  for (const Json& item : metadata["finalizers"].Items()) finalizers.push_back(item.String());
  if (!finalizers.empty() && !absl::c_linear_search(finalizers, "machine.cluster.x-k8s.io")) {
    deletion.Clear();
    deletion.set_stage(Machine::DELETION_STAGE_FINALIZERS);
    deletion.mutable_holders()->Add(finalizers.begin(), finalizers.end());
  }
  return deletion;
}

void ReadMachineHealth(const Conditions& v1beta2, const Conditions& v1beta1, Machine& machine) {
  Faults& faults = *machine.mutable_faults();
  const Conditions& conditions = v1beta2.empty() ? v1beta1 : v1beta2;
  conditions.Forbid({"BootstrapReady", "BootstrapConfigReady", "InfrastructureReady",
                     "HealthCheckSucceeded", "OwnerRemediated"},
                    "False", faults);
  // Nothing clears this condition once the Machine has recovered.
  if (conditions.Is("HealthCheckSucceeded", "False"))
    conditions.Forbid({"ExternallyRemediated"}, "False", faults);
  // Rancher's in-place updates. Before v2.14, it writes only the v1beta1-style conditions.
  (v1beta2["Reconciled"].exists() ? v1beta2 : v1beta1)
      .RequireIfPresent({"Reconciled", "PlanApplied"}, faults);
  // Check the Node's health and, on a control plane, that of etcd and each component. The v1beta1
  // Ready condition covers none of these, and neither version of Ready covers RKE2's.
  for (const auto& [type, item] : conditions.items()) {
    if (absl::EndsWith(type, "Healthy")) conditions.Require({type}, faults);
  }
  if (v1beta2.empty() && !v1beta1["NodeHealthy"].exists()) v1beta1.Require({"NodeHealthy"}, faults);
  conditions.Require({"Ready"}, faults);
  if (!v1beta2.empty()) v1beta2.Require({"Available"}, faults);
  if (faults.empty()) {
    machine.set_healthy_since(std::max(conditions["Ready"]["lastTransitionTime"].Seconds(),
                                       conditions["NodeHealthy"]["lastTransitionTime"].Seconds()));
  }
}

bool IsUpdatingInPlace(const Json& annotations, const Conditions& v1beta2) {
  const std::string hooks = annotations["runtime.cluster.x-k8s.io/pending-hooks"].String();
  return HasKey(annotations, "in-place-updates.internal.cluster.x-k8s.io/update-in-progress") ||
         HasKey(annotations,
                "in-place-updates.internal.cluster.x-k8s.io/pending-acknowledge-move") ||
         absl::c_linear_search(absl::StrSplit(hooks, ','), "UpdateMachine") ||
         v1beta2.Is("Updating", "True");
}

Machine ReadMachine(const Json& object, const v1::Record& record) {
  const Json spec = object["spec"];
  const Status status = StatusOf(object, record);
  const Conditions v1beta2(status.v1beta2);
  const Conditions v1beta1(status.v1beta1);
  Machine machine;
  ReadCommon(object, status, machine);
  machine.set_version(spec["version"].String());
  machine.set_zone(FirstPresent(spec["failureDomain"], status.top["failureDomain"]).String());
  machine.set_node(status.top["nodeRef"]["name"].String());
  machine.set_kubelet_version(status.top["nodeInfo"]["kubeletVersion"].String());
  machine.set_phase_since(status.top["lastUpdated"].Seconds());
  machine.set_bootstrapped(FirstPresent(status.top["initialization"]["bootstrapDataSecretCreated"],
                                        status.top["bootstrapReady"])
                               .Bool() ||
                           spec["bootstrap"]["dataSecretName"].exists());
  machine.set_provisioned(InfrastructureProvisioned(status));
  const Json annotations = object["metadata"]["annotations"];
  // The controller copies this annotation into the status.
  const auto expiry =
      ParseRfc3339(annotations["machine.cluster.x-k8s.io/certificates-expiry"].String());
  machine.set_certificates_expire(expiry ? absl::ToUnixSeconds(*expiry)
                                         : status.top["certificatesExpiryDate"].Seconds());
  machine.set_marked_for_remediation(HasKey(annotations, kRemediateAnnotation));
  machine.set_updating_in_place(IsUpdatingInPlace(annotations, v1beta2));
  machine.set_reports_up_to_date(v1beta2.Is("UpToDate", "True") || v1beta2.Is("UpToDate", "False"));
  if (v1beta2.Is("UpToDate", "False")) *machine.mutable_outdated() = v1beta2.AsFault("UpToDate");
  if (record.deleting_since() != 0) {
    *machine.mutable_deletion() = ReadDeletion(object["metadata"], status, v1beta2, v1beta1);
  } else {
    ReadMachineHealth(v1beta2, v1beta1, machine);
  }
  return machine;
}

void ReadCounters(const Json& status, absl::string_view up_to_date, Counters& counters) {
  if (const Json n = status["readyReplicas"]; n.exists()) counters.set_ready(Replicas(n));
  if (const Json n = status["availableReplicas"]; n.exists()) counters.set_available(Replicas(n));
  if (const Json n = status[up_to_date]; n.exists()) counters.set_up_to_date(Replicas(n));
}

Pool ReadPool(const Json& object, const Status& status) {
  const Json spec = object["spec"];
  Pool pool;
  ReadCommon(object, status, pool);
  if (const Json n = spec["replicas"]; n.exists()) pool.set_desired(n.Count());
  if (const Json n = status.top["replicas"]; n.exists()) pool.set_replicas(Replicas(n));
  pool.set_rollout_after(FirstPresent(spec["rollout"]["after"], spec["rolloutAfter"]).Seconds());
  if (status.v1beta2.exists()) {
    ReadCounters(status.v1beta2, "upToDateReplicas", *pool.mutable_new_counters());
  }
  if (status.v1beta1.exists())
    ReadCounters(status.v1beta1, "updatedReplicas", *pool.mutable_old_counters());
  for (const Json& item : status.top["versions"].Items()) {
    Pool::VersionCount& count = *pool.add_versions();
    count.set_version(item["version"].String());
    count.set_replicas(Replicas(item["replicas"]));
  }
  return pool;
}

Pool ReadWorkerPool(const Json& object, const v1::Record& record) {
  const Status status = StatusOf(object, record);
  const Json spec = object["spec"];
  const Json machine = spec["template"]["spec"];
  Pool pool = ReadPool(object, status);
  Template& machine_template = *pool.mutable_template_();
  machine_template.set_version(machine["version"].String());
  machine_template.set_zone(machine["failureDomain"].String());
  machine_template.set_infrastructure(ReferenceText(machine["infrastructureRef"]));
  machine_template.set_bootstrap(ReferenceText(machine["bootstrap"]["configRef"]));
  machine_template.set_bootstrap_secret(machine["bootstrap"]["dataSecretName"].String());
  pool.set_rollout_paused(spec["paused"].Bool());
  pool.set_on_delete(FirstPresent(spec["rollout"]["strategy"], spec["strategy"])["type"].String() ==
                     "OnDelete");

  constexpr absl::string_view kRoleLabel = "node-role.kubernetes.io/";
  const auto roles = KeysWithPrefix(spec["template"]["metadata"]["labels"], kRoleLabel);
  pool.set_role("worker");
  for (const std::string& label : roles) {
    if (pool.role() == "worker") pool.set_role(label.substr(kRoleLabel.size()));
  }

  Faults& faults = *pool.mutable_faults();
  const Conditions v1beta1(status.v1beta1);
  if (KindOf(record) == kMachineSet) {
    Conditions(status.v1beta2).Forbid({"ScalingUp"}, "True", faults);
    v1beta1.Forbid({"MachinesCreated"}, "False", faults);
  } else if (KindOf(record) == kMachineDeployment) {
    // For example, because a template does not exist. The controller then creates no MachineSet.
    const Fault scaling = Conditions(status.v1beta2).AsFault("ScalingUp");
    if (absl::StrContains(scaling.message(), "would be blocked")) *faults.Add() = scaling;
  } else if (KindOf(record) == kMachinePool) {
    v1beta1.RequireIfPresent({"BootstrapReady", "InfrastructureReady", "ReplicasReady", "Ready"},
                             faults);
    pool.set_initialized(InfrastructureProvisioned(status));
    pool.set_node_refs(static_cast<int32_t>(status.top["nodeRefs"].Items().size()));
    for (const Json& id : spec["providerIDList"].Items()) pool.add_provider_ids(id.String());
  }
  return pool;
}

Pool ReadControlPlane(const Json& object, const v1::Record& record) {
  const Status status = StatusOf(object, record);
  const Json spec = object["spec"];
  Pool pool = ReadPool(object, status);
  pool.set_role("control-plane");
  const bool rancher = KindOf(record) == kRancherControlPlane;
  pool.mutable_template_()->set_version(spec[rancher ? "kubernetesVersion" : "version"].String());
  pool.set_external(status.top["externalManagedControlPlane"].Bool());
  const Json infrastructure = FirstPresent(
      spec["machineTemplate"]["spec"]["infrastructureRef"],
      FirstPresent(spec["machineTemplate"]["infrastructureRef"], spec["infrastructureRef"]));
  pool.mutable_template_()->set_infrastructure(ReferenceText(infrastructure));
  const bool well_known = IsWellKnownControlPlane(KindOf(record));
  pool.set_uses_machines(well_known || (infrastructure.exists() && !pool.external()));
  pool.set_certificates_expiry_days(Replicas(
      FirstPresent(spec["rollout"]["before"], spec["rolloutBefore"])["certificatesExpiryDays"]));
  pool.set_initialized(status.top["initialization"]["controlPlaneInitialized"].Bool() ||
                       status.top["initialized"].Bool() || status.top["ready"].Bool());
  if (const Json lowest =
          rancher ? status.top["appliedSpec"]["kubernetesVersion"] : status.top["version"];
      lowest.exists() && pool.versions().empty()) {
    pool.add_versions()->set_version(lowest.String());
  }

  Faults& faults = *pool.mutable_faults();
  const Conditions v1beta2(status.v1beta2);
  const Conditions conditions = v1beta2.empty() ? Conditions(status.v1beta1) : v1beta2;
  conditions.RequireIfPresent(
      {"Available", "CertificatesAvailable", "EtcdClusterHealthy", "ControlPlaneComponentsHealthy",
       "EtcdClusterHealthyCondition"},  // Talos's name for it.
      faults);
  if (rancher) conditions.RequireIfPresent({"Reconciled"}, faults);
  if (well_known) conditions.Forbid({"Ready"}, "False", faults);
  // RKE2 writes observedGeneration even if its reconciliation fails, but not these conditions.
  for (const char* type : {"EtcdClusterHealthy", "RollingOut"}) {
    const Json observed = conditions[type]["observedGeneration"];
    if (KindOf(record) == kRke2ControlPlane && observed.exists())
      pool.set_observed_generation(std::min(pool.observed_generation(), observed.Int()));
  }
  conditions.Forbid({"MachinesSpecUpToDate", "MachinesCreated"}, "False", faults);
  conditions.Forbid({"RollingOut", "ScalingUp"}, "True", faults);
  if (!well_known) {
    // There may be no Machines to check, so rely on the provider's own summary conditions.
    conditions.RequireIfPresent({"Ready"}, faults);
    const Json ready = status.top["ready"];
    if (ready.exists() && !ready.Bool() && v1beta2.empty() && !conditions.Is("Ready", "False")) {
      faults.Add()->set_type("status.ready");
    }
    for (const auto& [type, item] : conditions.items()) {
      if (absl::EndsWith(type, "Updating")) conditions.Forbid({type}, "True", faults);
    }
  }
  return pool;
}

void ReadEntries(const Json& list, google::protobuf::RepeatedPtrField<Cluster::Entry>& entries) {
  for (const Json& item : list.Items()) {
    const Json annotations = item["metadata"]["annotations"];
    Cluster::Entry& entry = *entries.Add();
    entry.set_name(item["name"].String());
    if (item["replicas"].exists()) entry.set_replicas(item["replicas"].Count());
    entry.set_deferred(HasKey(annotations, "topology.cluster.x-k8s.io/defer-upgrade"));
    entry.set_holds_sequence(
        HasKey(annotations, "topology.cluster.x-k8s.io/hold-upgrade-sequence"));
  }
}

Cluster::Topology ReadTopology(const Json& object, const Conditions& v1beta2) {
  const Json spec = object["spec"]["topology"];
  Cluster::Topology topology;
  topology.set_version(spec["version"].String());
  if (const Json n = spec["controlPlane"]["replicas"]; n.exists()) {
    topology.set_control_plane_replicas(Replicas(n));
  }
  ReadEntries(spec["workers"]["machineDeployments"], *topology.mutable_deployments());
  ReadEntries(spec["workers"]["machinePools"], *topology.mutable_machine_pools());
  if (const Json observed = v1beta2["TopologyReconciled"]["observedGeneration"];
      observed.exists()) {
    topology.set_observed_generation(observed.Int());
  }
  topology.set_hash(static_cast<uint32_t>(StableHash(spec.Serialize())));
  // The controller ignores the before-upgrade annotations once the upgrade has begun.
  const Json pending = object["metadata"]["annotations"]["runtime.cluster.x-k8s.io/pending-hooks"];
  if (absl::StrContains(pending.String(), "AfterClusterUpgrade")) return topology;
  for (std::string& hook : KeysWithPrefix(object["metadata"]["annotations"],
                                          "before-upgrade.hook.cluster.cluster.x-k8s.io")) {
    topology.add_upgrade_hooks(std::move(hook));
  }
  return topology;
}

Cluster ReadCluster(const Json& object, const v1::Record& record) {
  const Status status = StatusOf(object, record);
  const Json spec = object["spec"];
  const Conditions v1beta2(status.v1beta2);
  const Conditions conditions = v1beta2.empty() ? Conditions(status.v1beta1) : v1beta2;
  Cluster cluster;
  ReadCommon(object, status, cluster);
  if (const Json reference = spec["controlPlaneRef"]; reference["kind"].exists()) {
    cluster.mutable_control_plane()->set_group(GroupOf(reference));
    cluster.mutable_control_plane()->set_kind(reference["kind"].String());
    cluster.mutable_control_plane()->set_name(reference["name"].String());
  }
  cluster.set_all_paused(spec["paused"].Bool());
  cluster.set_provisioned(InfrastructureProvisioned(status) ||
                          conditions.Is("InfrastructureReady", "True"));
  cluster.set_control_plane_initialized(
      status.top["initialization"]["controlPlaneInitialized"].Bool() ||
      status.top["controlPlaneReady"].Bool() || conditions.Is("ControlPlaneInitialized", "True"));
  cluster.set_desired_workers(Replicas(status.v1beta2["workers"]["desiredReplicas"]));

  Faults& faults = *cluster.mutable_faults();
  conditions.RequireIfPresent({"InfrastructureReady", "RemoteConnectionProbe", "ControlPlaneReady",
                               "ControlPlaneAvailable"},
                              faults);
  conditions.Forbid({"RollingOut"}, "True", faults);
  conditions.Forbid({"Ready"}, "False", faults);
  // Rancher and EKS Anywhere report only in the v1beta1-style conditions.
  const Conditions v1beta1(status.v1beta1);
  if (!v1beta2.empty() && cluster.control_plane().group() == kRancherControlPlane.group)
    v1beta1.RequireIfPresent({"ControlPlaneReady"}, faults);
  if (spec["managedExternalEtcdRef"].exists())
    (v1beta2["ManagedEtcdReady"].exists() ? v1beta2 : v1beta1)
        .Require({"ManagedEtcdReady"}, faults);
  if (spec["topology"]["version"].exists()) {
    *cluster.mutable_topology() = ReadTopology(object, v1beta2);
    conditions.Require({"TopologyReconciled"}, faults);
  }
  return cluster;
}

std::string ClusterNameOf(const Json& object, const v1::Record& record) {
  if (KindOf(record) == kCluster) return record.name();
  if (record.group() == kGroup && object["spec"]["clusterName"].exists()) {
    return object["spec"]["clusterName"].String();
  }
  if (OwnerKind(record) == kCluster) return record.owner().name();
  const std::string* label = FindLabel(record, kClusterNameLabel);
  return label != nullptr ? *label : "";
}

}  // namespace

void ReadObject(const Json& object, v1::Record& record) {
  record.set_cluster(ClusterNameOf(object, record));
  const Kind kind = KindOf(record);
  if (kind == kMachine) {
    record.set_alias(object["spec"]["providerID"].String());
    record.set_payload(ReadMachine(object, record).SerializeAsString());
  } else if (kind == kCluster) {
    record.set_payload(ReadCluster(object, record).SerializeAsString());
  } else if (kind.group == kGroup) {
    record.set_payload(ReadWorkerPool(object, record).SerializeAsString());
  } else {
    record.set_payload(ReadControlPlane(object, record).SerializeAsString());
  }
  if (kind == kMachineSet && OwnerKind(record) == kMachineDeployment) {
    record.set_category(v1::Record::CATEGORY_SUPPORTING);
  }
}

}  // namespace rollcall::cluster_api
