#include "rollcall/v1/fleet.pb.h"
#include "rollcall/v1/sync.pb.h"
#include "services/collector/files/recording.h"
#include "services/providers/builtin.h"
#include "services/providers/declared/definition.h"
#include "tests/fuzz/targets.h"
#include "tests/support/cluster_api_objects.h"
#include "tests/support/karpenter_objects.h"
#include "tests/support/openshift_objects.h"

namespace rollcall::fuzz {
namespace {

using testing::json;

// Small clusters in mid-rollout.
std::vector<std::string> Files() {
  testing::ClusterApiObjects cluster_api(testing::ClusterApiObjects::kV1beta2);
  cluster_api.AddCluster();
  cluster_api.AddDeployment("workers", 1);
  cluster_api.AddTopology();
  cluster_api.MakeDraining("workers-a-0", "* Pod shop/cart-0: disruption budget");

  testing::KarpenterObjects karpenter;
  karpenter.RemoveClaim("general-bbbbb");
  karpenter.Drift();
  karpenter.AddDeployment(1, 0);
  karpenter.AddPendingPod("web-1");
  karpenter.Nominate("web-1", "general-zzzzz");

  testing::OpenShiftObjects openshift;
  for (const std::string machine : {"master-1", "master-2", "worker-a-1", "worker-b-0"}) {
    openshift.Remove(machine);
    openshift.Remove("node-" + machine);
  }
  openshift.AddKubeletConfig("max-pods");
  openshift.MakeProvisioned("worker-a-0", 30);
  openshift.AddCsr("csr-1", "node-worker-a-0", 5);

  return {
      json(cluster_api.all()).dump(),
      json(karpenter.all()).dump(),
      json(openshift.all()).dump(),
      json{{"time", testing::kNow}, {"type", "ADDED"}, {"object", karpenter["general"]}}.dump(),
      R"({"name": "edge", "location": "europe-west1", "status": "RUNNING", "currentMasterVersion": "1.32.1-gke.2",
              "selfLink": "https://gke.test/v1/projects/shop/locations/europe-west1/clusters/edge",
              "maintenancePolicy": {"window": {"dailyMaintenanceWindow": {"startTime": "03:00"}}},
              "nodePools": [{"name": "web", "version": "1.31.4-gke.1", "status": "RUNNING",
                             "management": {"autoUpgrade": true}}]})",
      R"({"cluster": {"name": "c", "arn": "arn:aws:eks:r:1:cluster/c", "version": "1.33", "status": "ACTIVE"}}
         {"nodegroup": {"nodegroupName": "g", "clusterName": "c", "version": "1.32", "status": "ACTIVE",
                        "nodegroupArn": "arn:aws:eks:r:1:nodegroup/c/g/1", "scalingConfig": {"desiredSize": 1}}}
         {"update": {"id": "u", "type": "VersionUpdate", "status": "Failed", "createdAt": 1.7E9,
                     "params": [{"type": "ReleaseVersion", "value": "1"}]}} {"nodegroups": ["g"]}
         {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n", "labels": {"eks.amazonaws.com/nodegroup": "g"}}})",
      R"({"id": "/subscriptions/s/resourceGroups/g/providers/Microsoft.ContainerService/managedClusters/c",
          "provisioningState": "Succeeded", "kubernetesVersion": "1.33.1", "autoUpgradeProfile": {"upgradeChannel": "patch"},
          "agentPoolProfiles": [{"name": "p", "count": 1, "provisioningState": "Succeeded", "orchestratorVersion": "1.32.1"}]}
         {"id": "/subscriptions/s/resourceGroups/g/providers/Microsoft.ContainerService/managedClusters/c/maintenanceConfigurations/aksManagedAutoUpgradeSchedule",
          "maintenanceWindow": {"startTime": "09:00", "durationHours": 4, "utcOffset": "+02:00", "startDate": "2026-01-01",
                                "schedule": {"weekly": {"intervalWeeks": 2, "dayOfWeek": "Friday"}}}})",
      std::string(
          "Warning: old\n---\napiVersion: v1\nkind: Node\nmetadata: &m\n  name: a\n  labels: "
          "{agentpool: web}\n"
          "status:\n  <<: *m\n  conditions:\n  - {type: Ready, status: 'True'}\n")};
}

std::vector<std::string> Batches() {
  std::vector<std::string> batches;
  for (const std::string& file : Files()) {
    v1::Batch batch;
    const Recording recording = *ReadRecording(*SplitDocuments("seed", file), BuiltinProviders());
    for (const FileEvent& event : recording.events) {
      for (const v1::Record& record : event.put) *batch.add_deltas()->mutable_put() = record;
    }
    batch.add_deltas()->set_gap_since(1);
    const std::string last = batch.deltas(batch.deltas_size() - 2).put().uid();
    batch.add_deltas()->set_removed(last);
    batch.add_deltas()->mutable_inventory()->mutable_scope()->set_kind("Pod");
    batches.push_back(batch.SerializeAsString());
  }
  return batches;
}

}  // namespace

std::vector<std::string> SeedsOf(const std::string& target) {
  if (target == "files") return Files();
  if (target == "sync") return Batches();
  if (target == "requests") {
    v1::WaitForReadyRequest request;
    request.add_targets()->set_kind("md");
    request.mutable_targets(0)->set_selector("a in (b)");
    request.mutable_requirements()->add_ignore("PAUSED");
    request.mutable_requirements()->set_max_outdated("10%");
    return {request.SerializeAsString()};
  }
  if (target == "kinds") return {declared::BuiltinYaml()};
  if (target == "versions")
    return {"v1.32.1+rke2r1 1.32", "1.29.4-gke.1043002 v1.29.4-gke.99", "1.30.4-eks-a7 1"};
  if (target == "selectors")
    return {"role=infra,zone in (a, b),!old,tier!=web", "a notin (b),c==d,e"};
  if (target == "schedules") {
    return {"FREQ=WEEKLY;BYDAY=SA,SU;INTERVAL=2", "FREQ=MONTHLY;BYSETPOS=-1;BYDAY=MO,-2TU",
            "FREQ=MONTHLY;BYMONTHDAY=1,-1", "*/10 9-17 1,15 jan-jun mon", "@daily"};
  }
  if (target == "watch") {
    return {
        "\x07"
        R"({"type": "ADDED", "object": {"metadata": {"resourceVersion": "1"}}})"
        "\n\n"
        R"({"type": "ERROR", "object": {"code": 410}})"
        "\n"};
  }
  return {R"(current-context: a
contexts: [{name: a, context: {cluster: c, user: u, namespace: n}}]
clusters:
- name: c
  cluster: {server: "https://api.test:6443/x", certificate-authority: ca.crt, proxy-url: "socks5://p.test:1",
            extensions: [{name: client.authentication.k8s.io/exec, extension: {a: 1}}]}
users:
- name: u
  user:
    as: someone
    as-groups: [g]
    as-user-extra: {k: [v]}
    exec: {apiVersion: client.authentication.k8s.io/v1, command: ./login, args: [a], env: [{name: A, value: b}]}
)"};
}

}  // namespace rollcall::fuzz
