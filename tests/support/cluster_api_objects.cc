#include "tests/support/cluster_api_objects.h"

namespace rollcall::testing {
namespace {

constexpr const char* kGroup = "cluster.x-k8s.io";
constexpr const char* kControlPlanes = "controlplane.cluster.x-k8s.io";
constexpr const char* kInfrastructure = "infrastructure.cluster.x-k8s.io";

json Condition(const std::string& type, const std::string& status, const std::string& reason,
               const std::string& message) {
  return {{"type", type},
          {"status", status},
          {"reason", reason},
          {"message", message},
          {"lastTransitionTime", MinutesAgo(reason.empty() ? kADay : 1)}};
}

}  // namespace

json& ClusterApiObjects::Add(const std::string& group, const std::string& kind,
                             const std::string& name) {
  return objects_.emplace_back(
      json{{"apiVersion", group + (api_ == kV1beta1 ? "/v1beta1" : "/v1beta2")},
           {"kind", kind},
           {"metadata",
            {{"name", name},
             {"namespace", ns_},
             {"uid", "uid-" + ns_ + "-" + name},
             {"generation", 1},
             {"creationTimestamp", MinutesAgo(kADay)},
             {"labels", {{"cluster.x-k8s.io/cluster-name", "edge"}}}}},
           {"spec", json::object()},
           {"status", {{"observedGeneration", 1}}}});
}

json ClusterApiObjects::Reference(const std::string& group, const std::string& kind,
                                  const std::string& name) const {
  if (api_ == kV1beta2) return {{"apiGroup", group}, {"kind", kind}, {"name", name}};
  return {{"apiVersion", group + "/v1beta1"}, {"kind", kind}, {"name", name}};
}

void ClusterApiObjects::SetOwner(json& child, const std::string& owner) {
  json& parent = (*this)[owner];
  child["metadata"]["ownerReferences"] = json::array({{{"apiVersion", parent["apiVersion"]},
                                                       {"kind", parent["kind"]},
                                                       {"name", owner},
                                                       {"uid", parent["metadata"]["uid"]},
                                                       {"controller", true}}});
}

void ClusterApiObjects::SetFlag(json& object, const char* old_name, const char* new_name,
                                bool value) const {
  (api_ == kV1beta1 ? object["status"][old_name] : object["status"]["initialization"][new_name]) =
      value;
}

void ClusterApiObjects::AddWholeCluster(const std::string& control_plane_kind) {
  AddCluster()["spec"]["controlPlaneRef"] = Reference(kControlPlanes, control_plane_kind, "cp");
  AddControlPlane(control_plane_kind, "cp", 3);
  AddDeployment("workers", 3);
}

json& ClusterApiObjects::AddCluster() {
  json& cluster = Add(kGroup, "Cluster", "edge");
  cluster["spec"]["infrastructureRef"] = Reference(kInfrastructure, "MetalCluster", "edge");
  cluster["status"]["phase"] = "Provisioned";
  SetFlag(cluster, "infrastructureReady", "infrastructureProvisioned", true);
  SetFlag(cluster, "controlPlaneReady", "controlPlaneInitialized", true);
  Set("edge", "InfrastructureReady", "True");
  Set("edge", api_ == kV1beta1 ? "Ready" : "Available", "True");
  if (api_ == kV1beta2) Set("edge", "RemoteConnectionProbe", "True");
  return cluster;
}

json& ClusterApiObjects::AddDeployment(const std::string& name, int replicas) {
  json& deployment = Add(kGroup, "MachineDeployment", name);
  deployment["spec"] = {{"clusterName", "edge"}, {"replicas", replicas}};
  deployment["spec"]["template"]["spec"] = {
      {"clusterName", "edge"},
      {"version", kOld},
      {"bootstrap", {{"dataSecretName", "join"}}},
      {"infrastructureRef", Reference(kInfrastructure, "MetalMachineTemplate", "small")}};
  deployment["status"]["phase"] = "Running";
  SetCounters(name, replicas, replicas, replicas);
  Set(name, "Available", "True");
  if (api_ == kV1beta1) Set(name, "Ready", "True");
  for (const char* type :
       {"RollingOut", "ScalingUp", "ScalingDown", "Remediating", "Paused", "Deleting"}) {
    if (api_ == kV1beta2) Set(name, type, "False");
  }
  AddSet(name, name + "-a", replicas);
  return deployment;
}

json& ClusterApiObjects::AddSet(const std::string& deployment, const std::string& name,
                                int replicas) {
  json& set = Add(kGroup, "MachineSet", name);
  SetOwner(set, deployment);
  set["spec"] = {{"clusterName", "edge"},
                 {"replicas", replicas},
                 {"template", (*this)[deployment]["spec"]["template"]}};
  SetCounters(name, replicas, replicas, replicas);
  for (int i = 0; i < replicas; ++i) AddMachine(name, name + "-" + std::to_string(i));
  return set;
}

json& ClusterApiObjects::AddMachine(const std::string& owner, const std::string& name) {
  json& parent = (*this)[owner];
  const bool control_plane = !parent["spec"].contains("template");
  const json version =
      control_plane ? parent["spec"]["version"] : parent["spec"]["template"]["spec"]["version"];
  json& machine = Add(kGroup, "Machine", name);
  SetOwner(machine, owner);
  if (control_plane) machine["metadata"]["labels"]["cluster.x-k8s.io/control-plane"] = "";
  if (parent["kind"] == "MachineSet") {
    machine["metadata"]["labels"]["cluster.x-k8s.io/deployment-name"] =
        parent["metadata"]["ownerReferences"][0]["name"];
  }
  machine["spec"] = {{"clusterName", "edge"},
                     {"version", version},
                     {"providerID", "metal://" + ns_ + "/" + name},
                     {"bootstrap", {{"dataSecretName", "join"}}},
                     {"infrastructureRef", Reference(kInfrastructure, "MetalMachine", name)}};
  machine["status"].update({{"phase", "Running"},
                            {"lastUpdated", MinutesAgo(kADay)},
                            {"nodeRef", {{"name", "node-" + name}}},
                            {"nodeInfo", {{"kubeletVersion", version}}}});
  SetFlag(machine, "infrastructureReady", "infrastructureProvisioned", true);
  for (const char* type : {"Ready", "InfrastructureReady", "NodeHealthy"}) Set(name, type, "True");
  if (api_ == kV1beta1) return machine;
  for (const char* type : {"Available", "UpToDate", "NodeReady"}) Set(name, type, "True");
  for (const char* type : {"Deleting", "Updating", "Paused"}) Set(name, type, "False");
  return machine;
}

json& ClusterApiObjects::AddControlPlane(const std::string& kind, const std::string& name,
                                         int replicas) {
  json& plane = Add(kControlPlanes, kind, name);
  SetOwner(plane, "edge");
  plane["spec"] = {{"replicas", replicas}, {"version", kOld}};
  json& machine = api_ == kV1beta1 ? plane["spec"]["machineTemplate"]
                                   : plane["spec"]["machineTemplate"]["spec"];
  machine["infrastructureRef"] = Reference(kInfrastructure, "MetalMachineTemplate", "large");
  plane["status"]["version"] = kOld;
  SetFlag(plane, "initialized", "controlPlaneInitialized", true);
  SetCounters(name, replicas, replicas, replicas);
  for (const char* type : {"Available", "EtcdClusterHealthy"}) Set(name, type, "True");
  if (api_ == kV1beta1) Set(name, "Ready", "True");
  for (int i = 0; i < replicas; ++i) AddMachine(name, name + "-" + std::to_string(i));
  return plane;
}

json& ClusterApiObjects::AddMachinePool(const std::string& name, int replicas) {
  json& pool = Add(kGroup, "MachinePool", name);
  pool["spec"] = {{"clusterName", "edge"}, {"replicas", replicas}};
  pool["spec"]["template"]["spec"] = {
      {"version", kOld},
      {"infrastructureRef", Reference(kInfrastructure, "MetalMachinePool", name)}};
  SetFlag(pool, "infrastructureReady", "infrastructureProvisioned", true);
  SetCounters(name, replicas, replicas, replicas);
  OldStatus(name)["readyReplicas"] = replicas;
  for (int i = 0; i < replicas; ++i)
    pool["status"]["nodeRefs"].push_back({{"name", name + std::to_string(i)}});
  for (const char* type : {"Ready", "ReplicasReady"}) SetOld(name, type, "True");
  return pool;
}

json& ClusterApiObjects::AddNode(const std::string& machine) {
  json& spec = (*this)[machine]["spec"];
  return objects_.emplace_back(
      json{{"apiVersion", "v1"},
           {"kind", "Node"},
           {"metadata", {{"name", "node-" + machine}, {"uid", "uid-node-" + machine}}},
           {"spec", {{"providerID", spec["providerID"]}}},
           {"status",
            {{"nodeInfo", {{"kubeletVersion", spec["version"]}}},
             {"conditions", json::array({Condition("Ready", "True", "", "")})}}}});
}

json& ClusterApiObjects::AddTopology() {
  json& topology = (*this)["edge"]["spec"]["topology"];
  topology["version"] = kOld;
  for (json& object : objects_) {
    if (object["kind"] != "MachineDeployment") continue;
    const std::string entry = "entry-" + object["metadata"]["name"].get<std::string>();
    object["metadata"]["labels"]["topology.cluster.x-k8s.io/deployment-name"] = entry;
    topology["workers"]["machineDeployments"].push_back({{"name", entry}});
  }
  Set("edge", "TopologyReconciled", "True");
  return topology;
}

void ClusterApiObjects::Edit(const std::string& name, const json& spec, bool observed) {
  json& object = (*this)[name];
  object["spec"].merge_patch(spec);
  const int generation = object["metadata"]["generation"].get<int>() + 1;
  object["metadata"]["generation"] = generation;
  if (!observed) return;
  object["status"]["observedGeneration"] = generation;
  if (api_ == kV1beta1 || !object["status"].contains("conditions")) return;
  for (json& condition : object["status"]["conditions"])
    condition["observedGeneration"] = generation;
}

void ClusterApiObjects::EditVersion(const std::string& name, const std::string& version,
                                    bool observed) {
  const json& spec = (*this)[name]["spec"];
  json patch;
  (spec.contains("template") ? patch["template"]["spec"]
                             : (spec.contains("topology") ? patch["topology"] : patch))["version"] =
      version;
  Edit(name, patch, observed);
}

void ClusterApiObjects::SetCounters(const std::string& name, int total, int ready, int up_to_date) {
  (*this)[name]["status"].update(
      {{"replicas", total},
       {"readyReplicas", ready},
       {"availableReplicas", ready},
       {api_ == kV1beta1 ? "updatedReplicas" : "upToDateReplicas", up_to_date}});
}

void ClusterApiObjects::Set(const std::string& name, const std::string& type,
                            const std::string& status, const std::string& reason,
                            const std::string& message) {
  json& object = (*this)[name];
  json condition = Condition(type, status, reason, message);
  if (api_ == kV1beta2) condition["observedGeneration"] = object["metadata"]["generation"];
  PutCondition(object["status"], condition);
}

void ClusterApiObjects::SetOld(const std::string& name, const std::string& type,
                               const std::string& status, const std::string& reason,
                               const std::string& message) {
  PutCondition(OldStatus(name), Condition(type, status, reason, message));
}

json& ClusterApiObjects::OldStatus(const std::string& name) {
  json& status = (*this)[name]["status"];
  return api_ == kV1beta1 ? status : status["deprecated"]["v1beta1"];
}

void ClusterApiObjects::MakeProvisioning(const std::string& machine, int minutes_ago) {
  json& object = (*this)[machine];
  object["metadata"]["creationTimestamp"] = MinutesAgo(minutes_ago);
  object["spec"].erase("providerID");
  object["status"].merge_patch({{"phase", "Provisioning"},
                                {"lastUpdated", MinutesAgo(minutes_ago)},
                                {"nodeRef", nullptr},
                                {"nodeInfo", nullptr}});
  SetFlag(object, "infrastructureReady", "infrastructureProvisioned", false);
  for (const char* type : {"Ready", "InfrastructureReady", "NodeHealthy"})
    Set(machine, type, "False", "WaitingForInfrastructure");
}

void ClusterApiObjects::MakeDraining(const std::string& machine, const std::string& message,
                                     int minutes_ago) {
  (*this)[machine]["metadata"]["deletionTimestamp"] = MinutesAgo(minutes_ago);
  if (api_ == kV1beta1) {
    Set(machine, "DrainingSucceeded", "False", "Draining", message);
  } else {
    Set(machine, "Deleting", "True", "DrainingNode", message);
  }
}

void ClusterApiObjects::MakeFailed(const std::string& machine, const std::string& message) {
  MakeProvisioning(machine);
  OldStatus(machine)["failureMessage"] = message;
  if (api_ == kV1beta1) (*this)[machine]["status"]["phase"] = "Failed";
}

}  // namespace rollcall::testing
