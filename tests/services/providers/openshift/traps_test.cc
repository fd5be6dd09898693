// Each way in which OpenShift's fields mislead. A naive rule would be READY too early in the first
// 14, and would wait forever in the rest. Every case starts from a finished cluster.

#include "tests/support/openshift_objects.h"
#include "tests/support/simulation.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr const char* kOld = "rendered-worker-1";
constexpr const char* kNew = "rendered-worker-2";
constexpr const char* kWorkers[] = {"node-worker-a-0", "node-worker-a-1", "node-worker-b-0"};
constexpr const char* kControlPlane = "ControlPlaneMachineSet/cluster";

class OpenShiftTrap : public ::testing::Test {
 protected:
  v1::Verdict Pool(const std::string& flags = "") { return VerdictFor(o, "mcp/worker" + flags); }
  v1::Verdict Set(const std::string& flags = "") {
    return VerdictFor(o, "machineset/worker-a" + flags);
  }
  v1::Verdict Masters() { return VerdictFor(o, "cpms/cluster"); }
  v1::Verdict Cluster(const std::string& flags = "") {
    return VerdictFor(o, "clusterversion/version" + flags);
  }
  void Scale(int replicas) {
    o["worker-a"]["spec"]["replicas"] = replicas;
    o["worker-a"]["metadata"]["generation"] = 2;
  }
  void FinishRollout() {
    for (const char* node : kWorkers) o.SetNodeConfig(node, kNew, kNew);
    o["worker"]["status"]["configuration"]["name"] = kNew;
    o.SetPoolCounters("worker", 3, 3, 3);
  }

  OpenShiftObjects o;
};

TEST_F(OpenShiftTrap, AFinishedClusterIsReadyWithNoReasons) {
  o.AddKubeletConfig("max-pods");
  for (const char* target :
       {"mcp/worker", "mcp/master", "machineset/worker-a", "machine/master-0", "cpms/cluster",
        "kubeletconfig/max-pods", "clusterversion/version --version 4.19"}) {
    const v1::Verdict verdict = VerdictFor(o, target);
    EXPECT_THAT(verdict, Is(v1::READY)) << target;
    // Without the rendered config to compare with, a snapshot cannot show an edit.
    EXPECT_THAT(Warnings(verdict), ::testing::IsSubsetOf({"CHANGE_MAY_BE_HIDDEN"})) << target;
  }
  EXPECT_EQ(Cluster().counts().up_to_date_and_ready(), 6);
}

TEST_F(OpenShiftTrap, T01ThePoolSaysUpdatedRightAfterAChange) {
  const OpenShiftObjects finished = o;
  o.AddKubeletConfig("max-pods");
  o["worker"]["spec"]["configuration"]["source"].erase(1);
  EXPECT_THAT(ReasonText(Pool(), "CONFIG_NOT_RENDERED"), HasSubstr("99-worker-generated-kubelet"));
  o.Remove("99-worker-generated-kubelet");
  EXPECT_THAT(ReasonText(Pool(), "CONFIG_NOT_RENDERED"), HasSubstr("kubeletconfig/max-pods"));
  o["max-pods"].erase("status");
  EXPECT_THAT(ReasonText(Pool(), "GENERATION_NOT_OBSERVED"), HasSubstr("kubeletconfig/max-pods"));
  o["max-pods"]["kind"] = "ContainerRuntimeConfig";
  o.Patch("max-pods",
          R"({"spec": {"kubeletConfig": null, "containerRuntimeConfig": {"logLevel": "debug"}}})");
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING, "GENERATION_NOT_OBSERVED"));

  o = finished;
  o["worker"]["spec"]["configuration"]["source"].push_back({{"name", "50-chrony"}});
  EXPECT_THAT(ReasonText(Pool(), "CONFIG_NOT_RENDERED"), HasSubstr("50-chrony has been removed"));
  o = finished;
  o.Retarget("worker", /*observed=*/false);
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING, "GENERATION_NOT_OBSERVED"));
  EXPECT_THAT(ReasonText(Pool(), "MACHINES_OUTDATED"), HasSubstr(kNew));
}

TEST_F(OpenShiftTrap, T01AnEditedMachineConfigShowsOnlyInHistory) {
  Simulation simulation;
  auto& agent = simulation.Collect("ocp", o);
  EXPECT_THAT(simulation.Verdict("mcp/worker"), Is(v1::READY, "CHANGE_MAY_BE_HIDDEN"));
  const auto without_history = simulation.Wait("mcp/worker");
  simulation.Advance(absl::Seconds(29));
  EXPECT_FALSE(without_history->ended());
  simulation.Advance(absl::Seconds(3));
  EXPECT_TRUE(without_history->ready() && simulation.Wait("mcp/worker")->ready());

  o["00-worker"]["metadata"]["generation"] = 2;
  agent.feed->Set(o);  // Not delivered until the confirmation round.
  const auto wait = simulation.Wait("clusterversion/version");
  EXPECT_THAT(ReasonText(wait->verdict(), "CONFIG_NOT_RENDERED"),
              HasSubstr("machineconfig/00-worker was edited"));
  EXPECT_THAT(simulation.Verdict("mcp/master"), Is(v1::READY));
  simulation.RestartService();
  simulation.Advance(absl::Seconds(10));
  EXPECT_THAT(simulation.Verdict("mcp/worker"), Is(v1::PROGRESSING, "CONFIG_NOT_RENDERED"));
  o.Retarget("worker");
  FinishRollout();
  simulation.Apply(agent, o);
  EXPECT_THAT(simulation.Verdict("mcp/worker"), Is(v1::READY));
}

TEST_F(OpenShiftTrap, T02APausedPoolSaysNeitherUpdatedNorUpdating) {
  o.Retarget("worker");
  o["worker"]["spec"]["paused"] = true;
  o.SetCondition("worker", "Updating", "False");
  EXPECT_THAT(Pool(), Is(v1::HELD, "PAUSED"));
  EXPECT_THAT(ReasonText(Pool(), "PAUSED"), HasSubstr(R"({"spec":{"paused":false}})"));
}

TEST_F(OpenShiftTrap, T03EveryNodeIsDoneBetweenTwoNodeUpdates) {
  o.Retarget("worker");
  o.SetNodeConfig(kWorkers[0], kNew, kNew);
  o.SetPoolCounters("worker", 3, 1, 1);
  EXPECT_THAT(Blockers(Pool()), ElementsAre("MACHINES_OUTDATED"));
  EXPECT_EQ(Pool().counts().up_to_date_and_ready(), 1);
}

TEST_F(OpenShiftTrap, T04RenderingHasFailedAndThePoolSaysUpdated) {
  const OpenShiftObjects finished = o;
  o.SetCondition("worker", "RenderDegraded", "True", "",
                 "Failed to render configuration for pool worker: bad ignition", 5);
  EXPECT_THAT(Pool(), Is(v1::STALLED, "CONFIG_FAILED"));
  EXPECT_THAT(ReasonText(Pool(), "CONFIG_FAILED"), HasSubstr("bad ignition"));
  for (const char* status : {"False", "True"}) {
    o = finished;
    o.AddKubeletConfig("max-pods");
    o.SetCondition("max-pods", "Failure", status, "",
                   "Error: KubeletConfiguration: maxPods is invalid");
    EXPECT_THAT(Pool(), Is(v1::STALLED, "CONFIG_FAILED"));
    EXPECT_THAT(ReasonText(Pool(), "CONFIG_FAILED"), HasSubstr("maxPods is invalid"));
  }
}

TEST_F(OpenShiftTrap, T05SuccessAndCompletedDoNotWaitForThePools) {
  o.AddKubeletConfig("max-pods");
  o.Retarget("worker");
  EXPECT_THAT(VerdictFor(o, "kubeletconfig/max-pods"), Is(v1::PROGRESSING, "MACHINES_OUTDATED"));
  EXPECT_THAT(Cluster(), Is(v1::PROGRESSING, "MACHINES_OUTDATED"));
  EXPECT_THAT(Cluster(" --exclude mcp/worker"), Is(v1::READY));
  o.RemoveKind("MachineConfigPool");
  EXPECT_THAT(Cluster(), Is(v1::UNKNOWN, "MISSING_FROM_FILE"));
}

TEST_F(OpenShiftTrap, T06EveryNodeIsUpdatedAndTheLastIsStillCordoned) {
  o.Retarget("worker");
  FinishRollout();
  o[kWorkers[2]]["spec"]["unschedulable"] = true;
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING, "NODE_CORDONED"));
}

TEST_F(OpenShiftTrap, T07ANewCustomPoolHasNotCountedItsNodes) {
  o.AddConfigPool("infra", 0);
  o[kWorkers[2]]["metadata"]["labels"]["node-role.kubernetes.io/infra"] = "";
  EXPECT_THAT(VerdictFor(o, "mcp/infra"), Is(v1::PROGRESSING, "MACHINES_OUTDATED"));
}

TEST_F(OpenShiftTrap, T08TheSetIsFullOfMachinesThatAreProvisionedOrFailed) {
  o.MakeProvisioned("worker-a-1", 3);
  o.SetCounters("worker-a", 2, 1);
  EXPECT_THAT(Set(), Is(v1::PROGRESSING, "MACHINE_JOINING"));
  EXPECT_THAT(Set(" --stall-after 2m"), Is(v1::STALLED, "MACHINE_JOINING"));
  o.Patch("worker-a-1",
          R"({"status": {"phase": "Failed", "errorMessage": "no such instance type"}})");
  EXPECT_THAT(Set(), Is(v1::STALLED, "MACHINE_FAILED"));
  EXPECT_THAT(ReasonText(Set(), "MACHINE_FAILED"),
              AllOf(HasSubstr("no such instance type"), HasSubstr("kubectl delete")));
}

TEST_F(OpenShiftTrap, T09TheMachineIsRunningAndItsNodeIsNot) {
  o.SetCondition("node-master-1", "Ready", "False");
  EXPECT_THAT(Masters(), Is(v1::PROGRESSING, "NODE_NOT_READY"));
  o.Remove(kWorkers[0]);
  EXPECT_THAT(Set(), Is(v1::PROGRESSING, "NODE_NOT_READY"));
  EXPECT_THAT(VerdictFor(o, "machine/worker-a-0"), Is(v1::PROGRESSING, "NODE_NOT_READY"));
}

TEST_F(OpenShiftTrap, T10AScaleDownLooksFinishedAtOnce) {
  Scale(1);
  o.SetCounters("worker-a", 1, 1);
  o.BeginDeletion("worker-a-1");
  o.SetCondition("worker-a-1", "Drained", "False", "DrainError", "cannot evict pod shop/cart-0");
  EXPECT_THAT(Set(), Is(v1::PROGRESSING, "MACHINE_DELETING"));
  EXPECT_THAT(ReasonText(Set(), "MACHINE_DELETING"), HasSubstr("cannot evict pod shop/cart-0"));
  o.Patch(
      "worker-a-1",
      R"({"spec": {"lifecycleHooks": {"preDrain": [{"name": "Migrate", "owner": "storage-operator"}]}}})");
  EXPECT_THAT(ReasonText(Set(), "MACHINE_DELETING"),
              AllOf(HasSubstr("pre-drain hook"), HasSubstr("storage-operator")));
}

TEST_F(OpenShiftTrap, T11TheCountersAreStaleAfterScaling) {
  Scale(3);
  EXPECT_THAT(Blockers(Set()), ElementsAre("GENERATION_NOT_OBSERVED", "MACHINES_MISSING"));
  o.AddMachine("worker-a", "worker-a-2");
  o.SetCounters("worker-a", 3, 2);
  EXPECT_THAT(Blockers(Set()), ElementsAre("STATUS_DISAGREES"));
}

TEST_F(OpenShiftTrap, T12AnEditedTemplateNeverRolls) {
  json& wanted = o["worker-a"]["spec"]["template"]["spec"]["providerSpec"]["value"];
  wanted["ami"]["id"] = "ami-2";
  EXPECT_THAT(Set().reasons(), IsEmpty()) << "the operator rewrites boot images";
  wanted["instanceType"] = "m6i.2xlarge";
  EXPECT_THAT(Set(), Is(v1::READY, "TEMPLATE_NOT_APPLIED"));
  EXPECT_THAT(ReasonText(Set(), "TEMPLATE_NOT_APPLIED"),
              AllOf(HasSubstr("worker-a-0, worker-a-1"), HasSubstr("kubectl delete")));
  EXPECT_THAT(Set(" --block-on TEMPLATE_NOT_APPLIED"), Is(v1::HELD));
  EXPECT_THAT(Set(" --for rolled-out"), Is(v1::HELD));
}

TEST_F(OpenShiftTrap, T13TheControlPlanesConditionsLookHealthy) {
  o.SetCondition(kControlPlane, "Available", "True", "AllReplicasAvailable");
  o.SetCondition(kControlPlane, "Progressing", "False", "OperatorDegraded");
  o[kControlPlane]["status"]["updatedReplicas"] = 1;
  EXPECT_THAT(Masters(), Is(v1::PROGRESSING, "MACHINES_OUTDATED"));
  EXPECT_EQ(Masters().counts().outdated(), 2);
  o[kControlPlane]["spec"]["strategy"]["type"] = "OnDelete";
  EXPECT_THAT(Masters(), Is(v1::HELD, "WAITING_FOR_MANUAL_DELETION"));
  o[kControlPlane]["spec"]["state"] = "Inactive";
  for (const char* machine : {"master-0", "master-1", "master-2"})
    o[machine]["metadata"].erase("ownerReferences");
  EXPECT_THAT(ReasonText(Masters(), "WAITING_FOR_MANUAL_DELETION"), HasSubstr("is Inactive"));
  o[kControlPlane]["status"]["updatedReplicas"] = 3;
  EXPECT_THAT(Masters(), Is(v1::READY));
  o.SetCondition(kControlPlane, "Degraded", "True", "UnmanagedNodes");
  EXPECT_THAT(Masters(), Is(v1::PROGRESSING, "PROVIDER_ERROR"));
}

TEST_F(OpenShiftTrap, T14TheSetIsReadyAndItsNodesAreNotFinal) {
  o.AddConfigPool("infra", 0);
  o[kWorkers[0]]["metadata"]["labels"]["node-role.kubernetes.io/infra"] = "";
  o.AddCsr("csr-1", kWorkers[1], 1, /*serving=*/true);
  EXPECT_THAT(Set(), Is(v1::READY));
  EXPECT_THAT(Warnings(Set()), ElementsAre("NODE_CONFIG_PENDING", "SERVING_CSR_PENDING"));
}

TEST_F(OpenShiftTrap, T15ASetOfZeroHasNoReadyCounter) {
  o.AddSet("worker-c", 0);
  EXPECT_THAT(VerdictFor(o, "machineset/worker-c"), Is(v1::READY));
}

TEST_F(OpenShiftTrap, T16AChangeWithNoEffectNeverShowsUpdating) {
  Simulation simulation;
  auto& agent = simulation.Collect("ocp", o);
  simulation.Advance(absl::Minutes(1), absl::Seconds(10));
  o["00-worker"]["metadata"]["generation"] = 2;
  simulation.Apply(agent, o);
  const auto wait = simulation.Wait("mcp/worker");
  EXPECT_FALSE(wait->ended());
  simulation.Advance(absl::Seconds(32));
  EXPECT_TRUE(wait->ready());
}

TEST_F(OpenShiftTrap, T17ThePoolOfACompactClusterHasNoMachines) {
  for (const char* node : kWorkers) o.Remove(node);
  for (const char* node : {"node-master-0", "node-master-1", "node-master-2"})
    o[node]["metadata"]["labels"]["node-role.kubernetes.io/worker"] = "";
  o.SetPoolCounters("worker", 0, 0, 0);
  EXPECT_THAT(Pool(), Is(v1::READY));
}

TEST_F(OpenShiftTrap, T18InfraNodesMatchTheWorkersSelectorToo) {
  o.AddConfigPool("infra", 1);
  o[kWorkers[2]]["metadata"]["labels"]["node-role.kubernetes.io/infra"] = "";
  o.SetNodeConfig(kWorkers[2], "rendered-infra-1", "rendered-infra-1");
  o.SetPoolCounters("worker", 2, 2, 2);
  o.AddReadyNode("windows",
                 {{"node-role.kubernetes.io/worker", ""}, {"kubernetes.io/os", "windows"}});
  o.AddConfigPool("gpu", 0);
  EXPECT_THAT(Cluster(), Is(v1::READY));
  o.AddReadyNode("in-two",
                 {{"node-role.kubernetes.io/infra", ""}, {"node-role.kubernetes.io/gpu", ""}});
  EXPECT_THAT(Cluster(), Is(v1::HELD, "NODE_IN_TWO_POOLS"));
  EXPECT_EQ(Pool().counts().total(), 2);
}

TEST_F(OpenShiftTrap, T19APauseWithNothingPending) {
  o["worker"]["spec"]["paused"] = true;
  EXPECT_THAT(Pool(), Is(v1::READY, "PAUSED"));
}

TEST_F(OpenShiftTrap, T20UpdatingMeansOnlyThatANodeIsUnhealthy) {
  o.SetPoolCounters("worker", 3, 3, 0);
  o[kWorkers[0]]["spec"]["unschedulable"] = true;
  o.SetCondition(kWorkers[1], "DiskPressure", "True");
  o.SetCondition(kWorkers[2], "Ready", "False");
  EXPECT_THAT(Blockers(Pool()),
              ElementsAre("NODE_CORDONED", "MACHINE_UNHEALTHY", "NODE_NOT_READY"));
  EXPECT_THAT(ReasonText(Pool(), "MACHINE_UNHEALTHY"),
              HasSubstr("node-worker-a-1 is reporting DiskPressure"));
}

TEST_F(OpenShiftTrap, T21AHealthyMachineAlwaysHasAHook) {
  o.Patch(
      "master-0",
      R"({"spec": {"lifecycleHooks": {"preDrain": [{"name": "EtcdQuorumOperator", "owner": "clusteroperator/etcd"}]}}})");
  o.SetCondition("master-0", "Drainable", "False", "HookPresent");
  EXPECT_THAT(Masters().reasons(), IsEmpty());
}

TEST_F(OpenShiftTrap, T22OldFailuresOtherPoolsConfigsAndLeftoverCsrs) {
  json& status = o.AddKubeletConfig("max-pods")["status"];
  o.SetCondition("max-pods", "Failure", "False", "", "Error: long ago");
  status["conditions"].push_back(json(status["conditions"][0]));
  status.erase("observedGeneration");
  o["max-pods"]["metadata"]["generation"] = 3;
  o.AddKubeletConfig("for-masters", "master").erase("status");
  o.AddMachineConfig("50-for-masters", "master");
  o.AddCsr("csr-1", "some-other-node", 5);
  o.AddCsr("csr-2", kWorkers[0], 30, /*serving=*/true);
  o.AddCsr("csr-3", kWorkers[0], 15, /*serving=*/true);
  EXPECT_THAT(Pool(), Is(v1::READY));
  EXPECT_THAT(Warnings(Pool()), ::testing::ElementsAre("CHANGE_MAY_BE_HIDDEN"));
  o.SetCondition("csr-3", "Approved", "True");
  EXPECT_THAT(EvaluateText(o.AsList(), "machineset/worker-a").verdicts(0).reasons(), IsEmpty());
}

TEST_F(OpenShiftTrap, T23NoSetOrMachineHasAReadyCondition) {
  ASSERT_FALSE(o["worker-a"]["status"].contains("conditions") ||
               o["worker-a-0"]["status"].contains("conditions"));
  EXPECT_THAT(Set(), Is(v1::READY));
  EXPECT_THAT(VerdictFor(o, "machine/worker-a-0"), Is(v1::READY));
}

TEST_F(OpenShiftTrap, T24AnAutoscaledSetIsJudgedByItsLiveSize) {
  o.AddObject("autoscaling.openshift.io/v1beta1", "MachineAutoscaler", "scaler", R"({"spec": {
    "minReplicas": 3, "maxReplicas": 6,
    "scaleTargetRef": {"apiVersion": "machine.openshift.io/v1beta1", "kind": "MachineSet", "name": "worker-a"}}})",
              o.ns());
  EXPECT_THAT(Set(), Is(v1::READY));
  EXPECT_EQ(Set().autoscaling().ShortDebugString(), "min: 3 max: 6");
  o["worker-a"]["metadata"]["annotations"] = {
      {"machine.openshift.io/cluster-api-autoscaler-node-group-min-size", "1"},
      {"machine.openshift.io/cluster-api-autoscaler-node-group-max-size", "2"}};
  EXPECT_THAT(Set(), Is(v1::READY));
  EXPECT_EQ(Set().autoscaling().ShortDebugString(), "min: 1 max: 2");
}

TEST_F(OpenShiftTrap, T25SlowProgressIsNotAStall) {
  Simulation simulation;
  auto& agent = simulation.Collect("ocp", o);
  o.Retarget("worker");
  for (int i = 0; i < 3; ++i) {
    o.SetNodeConfig(kWorkers[i], kOld, kNew, "Working");
    simulation.Apply(agent, o);
    simulation.Advance(absl::Minutes(20), absl::Seconds(20));
    const v1::Verdict verdict = simulation.Verdict("mcp/worker");
    EXPECT_THAT(verdict, Is(v1::PROGRESSING));
    EXPECT_EQ(verdict.counts().up_to_date_and_ready(), i);
    EXPECT_THAT(ReasonText(verdict, "MACHINE_UPDATING"), HasSubstr(kWorkers[i]));
    o.SetNodeConfig(kWorkers[i], kNew, kNew);
  }
  simulation.Advance(absl::Minutes(11), absl::Seconds(20));
  EXPECT_THAT(simulation.Verdict("mcp/worker"), Is(v1::STALLED, "NO_PROGRESS"));
}

TEST_F(OpenShiftTrap, ACustomPoolInheritsTheWorkersConfigs) {
  o.AddConfigPool("infra", 0)["spec"]["machineConfigSelector"]["matchExpressions"][0]["values"] = {
      "infra", "worker"};
  json& sources = o["infra"]["spec"]["configuration"]["source"];
  sources.push_back({{"name", "00-worker"}});
  o.AddKubeletConfig("max-pods");
  EXPECT_THAT(Pool(), Is(v1::READY));
  EXPECT_THAT(VerdictFor(o, "kubeletconfig/max-pods"), Is(v1::PROGRESSING, "CONFIG_NOT_RENDERED"));
  sources.push_back({{"name", "99-worker-generated-kubelet"}});
  EXPECT_THAT(VerdictFor(o, "kubeletconfig/max-pods"), Is(v1::READY));
  o["max-pods"]["metadata"]["generation"] = 2;
  EXPECT_THAT(VerdictFor(o, "mcp/infra"), Is(v1::PROGRESSING, "GENERATION_NOT_OBSERVED"));
}

TEST_F(OpenShiftTrap, ASecondConfigIsNotRenderedByTheFirstOnesMachineConfig) {
  json& metadata = o.AddKubeletConfig("max-pods")["metadata"];
  metadata.erase("finalizers");
  metadata["annotations"]["machineconfiguration.openshift.io/mc-name-suffix"] = "";
  EXPECT_THAT(Pool(), Is(v1::READY));
  metadata["annotations"]["machineconfiguration.openshift.io/mc-name-suffix"] = "1";
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING, "CONFIG_NOT_RENDERED"));
}

TEST_F(OpenShiftTrap, AMachineConfigDeletedInARecordingIsNotTreatedAsOmitted) {
  Simulation simulation;
  CollectorOptions options;
  options.hello.set_recorded(true);
  auto& agent = simulation.Collect("eu", o, options);
  o.Remove("00-worker");
  simulation.Apply(agent, o);
  EXPECT_THAT(simulation.Verdict("mcp/worker"), Is(v1::PROGRESSING, "CONFIG_NOT_RENDERED"));
}

TEST_F(OpenShiftTrap, AnUpgradeIsNotOverWhileWorkersRunTheOldKubelet) {
  for (const char* node : kWorkers) o[node]["status"]["nodeInfo"]["kubeletVersion"] = "v1.28.9";
  EXPECT_THAT(Cluster(), Is(v1::PROGRESSING, "MACHINES_OUTDATED"));
}

}  // namespace
}  // namespace rollcall::testing
