#include "tests/support/karpenter_objects.h"

#include <absl/strings/str_cat.h>

namespace rollcall::testing {

KarpenterObjects::KarpenterObjects() : Snapshot("shop") {
  AddObject("karpenter.k8s.aws/v1", "EC2NodeClass", "default", R"({
    "metadata": {"annotations": {"karpenter.k8s.aws/ec2nodeclass-hash": "500",
                                 "karpenter.k8s.aws/ec2nodeclass-hash-version": "v4"}},
    "spec": {"role": "nodes", "amiSelectorTerms": [{"alias": "al2023@latest"}],
             "subnetSelectorTerms": [{"id": "subnet-1"}], "securityGroupSelectorTerms": [{"id": "sg-1"}]},
    "status": {"amis": [{"id": "ami-1", "requirements": []}]}})");
  SetCondition("default", "Ready", "True", "", "", kADay);
  AddPool("general");
  AddClaim("general-aaaaa");
  AddClaim("general-bbbbb");
  // One pod shows that the snapshot includes pods.
  AddPendingPod("started-long-ago")["status"] = {{"phase", "Running"}};
}

json& KarpenterObjects::AddPool(const std::string& name) {
  json& pool = AddObject("karpenter.sh/v1", "NodePool", name, R"({
    "metadata": {"annotations": {"karpenter.sh/nodepool-hash": "100",
                                 "karpenter.sh/nodepool-hash-version": "v3"}},
    "spec": {"template": {"spec": {
        "nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"},
        "expireAfter": "720h",
        "requirements": [{"key": "kubernetes.io/arch", "operator": "In", "values": ["amd64"]}]}},
      "disruption": {"consolidateAfter": "1m", "budgets": [{"nodes": "10%"}]}},
    "status": {"nodeClassObservedGeneration": 1}})");
  for (const char* type :
       {"ValidationSucceeded", "NodeClassReady", "Ready", "NodeRegistrationHealthy"})
    SetCondition(name, type, "True", "", "", kADay);
  return pool;
}

json& KarpenterObjects::AddClaim(const std::string& name, Stage stage, int minutes_ago) {
  const std::string pool = name.substr(0, name.rfind('-'));
  json& claim = AddObject("karpenter.sh/v1", "NodeClaim", name, R"({"spec": {"requirements": [],
    "nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"}}})");
  json& metadata = claim["metadata"];
  metadata["creationTimestamp"] = MinutesAgo(minutes_ago);
  metadata["ownerReferences"] = {ReferenceTo(pool, /*controller=*/false)};
  metadata["annotations"] = (*this)[pool]["metadata"]["annotations"];
  metadata["labels"] = {{"karpenter.sh/nodepool", pool}};
  const auto reach = [&](Stage step, const char* type, const char* reason, const char* message) {
    const bool next = stage + 1 == step;
    if (stage >= step) return SetCondition(name, type, "True", "", "", minutes_ago);
    SetCondition(name, type, "Unknown", next ? reason : "AwaitingReconciliation",
                 next ? message : "object is awaiting reconciliation", minutes_ago);
  };
  reach(kLaunched, "Launched", "AwaitingReconciliation", "object is awaiting reconciliation");
  reach(kRegistered, "Registered", "NodeNotFound", "Node not registered with cluster");
  reach(kInitialized, "Initialized", "NodeNotReady", "Node status is NotReady");
  reach(kInitialized, "Ready", "ReconcilingDependents", "Initialized=Unknown");
  if (stage < kLaunched) return claim;

  metadata["annotations"].update((*this)["default"]["metadata"]["annotations"]);
  metadata["labels"].update(
      {{"kubernetes.io/arch", "amd64"},
       {"node.kubernetes.io/instance-type", "m6i.large"},
       {"topology.kubernetes.io/zone", name.ends_with('a') ? "eu-1a" : "eu-1b"}});
  claim["status"].update({{"providerID", "test:///node-" + name}, {"imageID", "ami-1"}});
  if (stage < kRegistered) return claim;
  claim["status"]["nodeName"] = "node-" + name;
  AddReadyNode("node-" + name, metadata["labels"])["metadata"]["ownerReferences"] = {
      ReferenceTo(name, /*controller=*/false)};
  return claim;
}

void KarpenterObjects::RemoveClaim(const std::string& name) {
  if ((*this)[name]["status"].contains("nodeName")) Remove("node-" + name);
  Remove(name);
}

void KarpenterObjects::RemoveClaims() {
  RemoveKind("NodeClaim");
  RemoveKind("Node");
}

json& KarpenterObjects::AddDeployment(int replicas, int available) {
  json& deployment = AddObject("apps/v1", "Deployment", "web", R"({"spec": {
    "selector": {"matchLabels": {"app": "web"}},
    "template": {"metadata": {"labels": {"app": "web"}},
                 "spec": {"containers": [{"name": "web", "image": "web:1"}]}}}})",
                               ns_);
  deployment["spec"]["replicas"] = replicas;
  deployment["status"] = {{"observedGeneration", 1},
                          {"replicas", replicas},
                          {"updatedReplicas", replicas},
                          {"readyReplicas", available},
                          {"availableReplicas", available}};
  return deployment;
}

json& KarpenterObjects::AddPendingPod(const std::string& name, int minutes_ago) {
  json& pod = AddObject("v1", "Pod", name, R"({
    "metadata": {"labels": {"app": "web", "pod-template-hash": "5d8f"}},
    "spec": {"containers": [{"name": "web", "image": "web:1"}]}, "status": {"phase": "Pending"}})",
                        ns_);
  pod["metadata"]["creationTimestamp"] = MinutesAgo(minutes_ago);
  pod["metadata"]["ownerReferences"] = {{{"apiVersion", "apps/v1"},
                                         {"kind", "ReplicaSet"},
                                         {"name", "web-5d8f"},
                                         {"uid", "uid-web-5d8f"},
                                         {"controller", true}}};
  SetCondition(name, "PodScheduled", "False", "Unschedulable",
               "0/2 nodes are available: 2 Insufficient cpu.", minutes_ago);
  return pod;
}

json& KarpenterObjects::AddEvent(const std::string& about, const std::string& reason,
                                 const std::string& message, int minutes_ago) {
  const std::string kind = about.substr(0, about.find('/'));
  const std::string name = about.substr(about.find('/') + 1);
  json& event = AddObject("v1", "Event", absl::StrCat(name, ".", objects_.size()), "{}",
                          kind == "Pod" ? ns_ : "default");
  event.update(
      {{"reason", reason},
       {"message", message},
       {"source", {{"component", "karpenter"}}},
       {"lastTimestamp", MinutesAgo(minutes_ago)},
       {"involvedObject", {{"kind", kind}, {"name", name}, {"uid", "uid-" + kind + "-" + name}}}});
  if (kind == "Pod") event["involvedObject"]["namespace"] = ns_;
  return event;
}

void KarpenterObjects::Nominate(const std::string& pod, const std::string& claim, int minutes_ago) {
  AddEvent("Pod/" + pod, "Nominated", "Pod should schedule on: nodeclaim/" + claim, minutes_ago);
}

void KarpenterObjects::EditPool(const std::string& spec, bool observed) {
  json& pool = (*this)["general"];
  pool["spec"].merge_patch(json::parse(spec));
  pool["metadata"]["generation"] = pool["metadata"]["generation"].get<int>() + 1;
  if (!observed) return;
  for (json& condition : pool["status"]["conditions"])
    condition["observedGeneration"] = pool["metadata"]["generation"];
}

void KarpenterObjects::Drift() {
  Patch("general", R"({"metadata": {"annotations": {"karpenter.sh/nodepool-hash": "200"}}})");
  for (const json& object : objects_) {
    if (object["kind"] == "NodeClaim")
      SetCondition(object["metadata"]["name"], "Drifted", "True", "NodePoolDrifted", "", 5);
  }
}

void KarpenterObjects::DowngradeToV1beta1() {
  RemoveKind("EC2NodeClass");
  for (json& object : objects_) {
    if (object["apiVersion"] != "karpenter.sh/v1") continue;
    object["apiVersion"] = "karpenter.sh/v1beta1";
    if (object["kind"] == "NodePool") {
      object["spec"]["template"]["spec"]["nodeClassRef"] = {{"name", "default"}};
      object["status"] = {{"resources", json::object()}};
      continue;
    }
    for (json& condition : object["status"]["conditions"]) {
      condition.erase("observedGeneration");
      if (condition["status"] == "Unknown") condition["status"] = "False";
    }
  }
}

}  // namespace rollcall::testing
