// Each way in which Cluster API's fields mislead. A naive rule would be READY too early in the
// first 19, and would wait forever in the rest. Every case starts from a finished cluster.

#include "tests/support/simulation.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Objects = ClusterApiObjects;

Objects Finished(Objects::Api api, const std::string& control_plane = "KubeadmControlPlane") {
  Objects objects(api);
  objects.AddWholeCluster(control_plane);
  return objects;
}

// For the traps that both API versions have.
class Trap : public ::testing::TestWithParam<Objects::Api> {
 protected:
  v1::Verdict Workers(const std::string& flags = "") { return VerdictFor(o, "md/workers" + flags); }

  // The template has changed, and a new set has three good machines beside the old three.
  void SurgeToNewVersion() {
    o.EditVersion("workers", Objects::kNew);
    o.AddSet("workers", "workers-b", 3);
  }
  void RemoveOldMachines(int count) {
    for (int i = 0; i < count; ++i) o.Remove("workers-a-" + std::to_string(i));
    o.Edit("workers-a", {{"replicas", 0}});
  }

  Objects o = Finished(GetParam());
};

INSTANTIATE_TEST_SUITE_P(ClusterApi, Trap, ::testing::Values(Objects::kV1beta1, Objects::kV1beta2),
                         [](const auto& test) {
                           return test.param == Objects::kV1beta1 ? "v1beta1" : "v1beta2";
                         });

TEST_P(Trap, 00_TheStartingPointIsReady) {
  for (const char* target :
       {"cluster/edge", "kcp/cp", "md/workers", "ms/workers-a", "machine/cp-0"}) {
    const v1::Verdict verdict = VerdictFor(o, target);
    EXPECT_THAT(verdict, Is(v1::READY)) << target;
    EXPECT_THAT(Warnings(verdict), IsEmpty()) << target;
  }
}

TEST_P(Trap, 01_StatusDescribesThePreviousSpec) {
  o.Edit("workers", {{"minReadySeconds", 60}}, /*observed=*/false);
  EXPECT_THAT(Blockers(Workers()), ElementsAre("GENERATION_NOT_OBSERVED"));
}

TEST_P(Trap, 02_GenerationObservedAndCountersFullBeforeAnythingRolls) {
  o.Edit("workers", {{"template", {{"spec", {{"infrastructureRef", {{"name", "large"}}}}}}}});
  EXPECT_THAT(Workers(), Is(v1::PROGRESSING, "MACHINES_OUTDATED"));
  EXPECT_EQ(Workers().counts().outdated(), 3);
}

TEST_P(Trap, 03_AvailableAndRunningInMidRollout) {
  SurgeToNewVersion();
  o.MakeProvisioning("workers-b-2");
  EXPECT_THAT(ReasonText(Workers(), "MACHINE_PROVISIONING"), HasSubstr("workers-b-2"));
  EXPECT_THAT(ReasonText(Workers(), "MACHINES_OUTDATED"),
              HasSubstr("workers-a-0, workers-a-1, workers-a-2"));
}

TEST_P(Trap, 04_ReadyCountsAnOldMachineAndUpdatedAFailedOne) {
  SurgeToNewVersion();
  RemoveOldMachines(2);
  o.MakeFailed("workers-b-1", "no capacity in zone b");
  o.SetCounters("workers", 4, 3, 3);
  EXPECT_THAT(Workers(), Is(v1::PROGRESSING, "MACHINE_FAILED"));
  EXPECT_THAT(ReasonText(Workers(), "MACHINE_FAILED"),
              AllOf(HasSubstr("workers-b-1"), HasSubstr("no capacity in zone b")));
}

TEST_P(Trap, 05_CountersPerfectWhileACurrentMachineIsDeleted) {
  o.MakeDraining("workers-a-1", "* Pod shop/cart-0: waiting for completion");
  EXPECT_THAT(Workers(), Is(v1::PROGRESSING, "MACHINE_DELETING"));
  EXPECT_THAT(ReasonText(Workers(), "MACHINE_DELETING"),
              AllOf(HasSubstr("workers-a-1 is draining"), HasSubstr("shop/cart-0")));
}

TEST_P(Trap, 06_AllNewMachinesReadyAndAnOldOneStuckDraining) {
  SurgeToNewVersion();
  RemoveOldMachines(2);
  o.MakeDraining("workers-a-2");
  o.SetCounters("workers", 4, 3, 3);
  EXPECT_THAT(Blockers(Workers()), ElementsAre("MACHINE_DELETING", "MACHINES_OUTDATED"));
  EXPECT_EQ(Workers().counts().up_to_date_and_ready(), 3);
}

TEST(ClusterApiTrap, 07_Rke2CountsThreeOfThreeWhileItsLastOldMachineIsDeleted) {
  Objects o = Finished(Objects::kV1beta1, "RKE2ControlPlane");
  o["cp-2"]["metadata"]["deletionTimestamp"] = MinutesAgo(1);
  EXPECT_THAT(VerdictFor(o, "rke2controlplane/cp"), Is(v1::PROGRESSING, "MACHINE_DELETING"));
  EXPECT_THAT(VerdictFor(o, "rke2controlplane/cp --for=rolled-out"),
              Is(v1::PROGRESSING, "MACHINES_OUTDATED"));
}

TEST_P(Trap, 08_EveryMachineIsGoodAndThereAreTooFew) {
  o.Remove("workers-a-2");
  EXPECT_THAT(Workers(), Is(v1::PROGRESSING, "MACHINES_MISSING"));
  o.Remove("workers-a-1");
  o.Remove("workers-a-0");
  EXPECT_THAT(Workers(), Is(v1::PROGRESSING, "MACHINES_MISSING"));

  Simulation simulation;
  simulation.Collect("eu", o).feed->SetCoverage("Machine", v1::ScopeCoverage::LISTING);
  EXPECT_THAT(Blockers(simulation.Verdict("md/workers")), ElementsAre("NOT_LISTED"));
}

TEST_P(Trap, 09_RunningAndReadyWithADeadNodeOrNone) {
  o.Set("workers-a-0", "NodeHealthy", "False", "NodeConditionsFailed",
        "Node condition Ready is Unknown");
  EXPECT_THAT(ReasonText(Workers(), "MACHINE_UNHEALTHY"),
              HasSubstr("Node condition Ready is Unknown"));
  o["workers-a-1"]["status"].erase("nodeRef");
  EXPECT_THAT(ReasonText(Workers(), "MACHINE_JOINING"),
              HasSubstr("workers-a-1 is provisioned, with no Node yet"));
}

TEST_P(Trap, 10_ClusterSaysReadyWhileItsPoolsAreNot) {
  for (const std::string machine : {"workers-a-0", "cp-1"}) {
    Objects changed = o;
    changed.MakeProvisioning(machine);
    EXPECT_THAT(ReasonText(VerdictFor(changed, "cluster/edge"), "MACHINE_PROVISIONING"),
                HasSubstr(machine));
  }
  o.AddMachinePool("spot", 2);
  o.OldStatus("spot")["readyReplicas"] = 1;
  EXPECT_THAT(ReasonText(VerdictFor(o, "cluster/edge"), "MACHINES_MISSING"),
              HasSubstr("machinepool/spot"));
}

TEST_P(Trap, 11_TopologyIsAheadOfFinishedPools) {
  o.AddDeployment("gpu", 1);
  json& entries = o.AddTopology()["workers"]["machineDeployments"];
  EXPECT_THAT(VerdictFor(o, "cluster/edge"), Is(v1::READY));
  o.EditVersion("edge", Objects::kNew);
  EXPECT_THAT(Workers(), Is(v1::PROGRESSING, "TOPOLOGY_PENDING"));
  EXPECT_THAT(ReasonText(VerdictFor(o, "cluster/edge"), "TOPOLOGY_PENDING"),
              AllOf(HasSubstr("kubeadmcontrolplane/cp"), HasSubstr("machinedeployment/workers"),
                    HasSubstr("machinedeployment/gpu")));

  entries[0]["metadata"]["annotations"] = {{"topology.cluster.x-k8s.io/defer-upgrade", ""}};
  EXPECT_THAT(Workers(), Is(v1::HELD, "UPGRADE_DEFERRED"));
  EXPECT_THAT(VerdictFor(o, "md/gpu"), Is(v1::PROGRESSING));
  EXPECT_THAT(Workers(" --ignore UPGRADE_DEFERRED"), Is(v1::READY, "UPGRADE_DEFERRED"));

  entries[0]["metadata"]["annotations"] = {{"topology.cluster.x-k8s.io/hold-upgrade-sequence", ""}};
  EXPECT_THAT(ReasonText(VerdictFor(o, "md/gpu"), "UPGRADE_DEFERRED"),
              HasSubstr("hold-upgrade-sequence on entry entry-workers"));
}

TEST_P(Trap, 12_PausedOrOnDeleteWithAChangedTemplate) {
  o.EditVersion("workers", Objects::kNew);
  o.Edit("workers", {{"paused", true}});
  EXPECT_THAT(Workers(), Is(v1::HELD, "PAUSED"));

  const json on_delete = {{"strategy", {{"type", "OnDelete"}}}};
  o.Edit("workers", {{"paused", false}});
  o.Edit("workers", GetParam() == Objects::kV1beta1 ? on_delete : json{{"rollout", on_delete}});
  o.AddSet("workers", "workers-b", 0);
  EXPECT_THAT(Workers(), Is(v1::HELD, "WAITING_FOR_MANUAL_DELETION"));
  o.MakeDraining("workers-a-0");
  EXPECT_THAT(Workers(), Is(v1::PROGRESSING));
}

TEST_P(Trap, 13_APauseFreezesStatus) {
  o.Edit("edge", {{"paused", true}}, /*observed=*/false);
  EXPECT_THAT(Workers(), Is(v1::READY, "PAUSED"));
  EXPECT_THAT(VerdictFor(o, "cluster/edge"), Is(v1::READY, "PAUSED"));
  o.EditVersion("workers", Objects::kNew, /*observed=*/false);
  EXPECT_THAT(Workers(), Is(v1::HELD, "PAUSED"));
  EXPECT_THAT(VerdictFor(o, "cluster/edge"), Is(v1::HELD, "PAUSED"));

  o["edge"]["spec"]["paused"] = false;
  o["workers"]["metadata"]["annotations"] = {{"cluster.x-k8s.io/paused", "false"}};
  EXPECT_THAT(Workers(), Is(v1::HELD, "PAUSED"));
}

TEST_P(Trap, 14_TheForcedRolloutTimePassesWithNoChangeToAnyObject) {
  const std::string soon = MinutesAgo(-1);
  for (const char* pool : {"workers", "cp"}) {
    o.Edit(pool, GetParam() == Objects::kV1beta1 ? json{{"rolloutAfter", soon}}
                                                 : json{{"rollout", {{"after", soon}}}});
  }
  Simulation simulation;
  simulation.Collect("eu", o);
  simulation.Advance(absl::Seconds(59));
  const v1::ListPoolsResponse before = Must(simulation.engine().ListPools({}));
  simulation.Advance(absl::Seconds(1));
  const v1::ListPoolsResponse after = Must(simulation.engine().ListPools({}));
  EXPECT_THAT(before.pools(), AllOf(::testing::SizeIs(3), ::testing::Each(Is(v1::READY))));
  EXPECT_THAT(after.pools(), AllOf(::testing::SizeIs(3),
                                   ::testing::Each(Is(v1::PROGRESSING, "MACHINES_OUTDATED"))));
}

TEST_P(Trap, 15_AMachineUpdatedInPlaceLooksCurrent) {
  for (const json& annotations :
       {json{{"in-place-updates.internal.cluster.x-k8s.io/update-in-progress", ""}},
        json{{"in-place-updates.internal.cluster.x-k8s.io/pending-acknowledge-move", ""}},
        json{{"runtime.cluster.x-k8s.io/pending-hooks", "Other,UpdateMachine"}}}) {
    o["workers-a-0"]["metadata"]["annotations"] = annotations;
    EXPECT_THAT(Workers(), Is(v1::PROGRESSING, "MACHINE_UPDATING")) << annotations;
  }
}

TEST_P(Trap, 16_AMachinePoolsNewCountersAreAlwaysFull) {
  o.AddMachinePool("spot", 2);
  Objects unready = o;
  unready.OldStatus("spot")["readyReplicas"] = 1;
  EXPECT_THAT(VerdictFor(unready, "mp/spot"), Is(v1::PROGRESSING, "MACHINES_MISSING"));
  Objects nodeless = o;
  nodeless["spot"]["status"]["nodeRefs"].erase(1);
  EXPECT_THAT(VerdictFor(nodeless, "mp/spot"), Is(v1::PROGRESSING, "MACHINES_MISSING"));

  o.AddMachine("spot", "spot-0");
  o.AddMachine("spot", "spot-1");
  o.EditVersion("spot", Objects::kNew);
  EXPECT_THAT(VerdictFor(o, "mp/spot"), Is(v1::PROGRESSING, "MACHINES_OUTDATED"));
  o.Remove("spot-0");
  o.Remove("spot-1");
  o["spot"]["status"]["versions"] = json::array({{{"version", Objects::kOld}, {"replicas", 2}}});
  EXPECT_THAT(VerdictFor(o, "mp/spot"), Is(v1::PROGRESSING, "MACHINES_OUTDATED"));
}

TEST(ClusterApiTrap, 17_NodeConditionsStayTrueWhileTheWorkloadClusterIsUnreachable) {
  Objects o = Finished(Objects::kV1beta2);
  Objects later = o;
  o.Set("edge", "RemoteConnectionProbe", "False", "ProbeFailed", "Remote connection probe failed");
  EXPECT_THAT(VerdictFor(o, "md/workers"), Is(v1::UNKNOWN, "WORKLOAD_CLUSTER_UNREACHABLE"));
  later.Set("workers-a-0", "NodeHealthy", "Unknown", "ConnectionDown");
  EXPECT_THAT(VerdictFor(later, "md/workers"), Is(v1::PROGRESSING, "MACHINE_UNHEALTHY"));
}

TEST_P(Trap, 18_RemediationEtcdOrMinReadySecondsBehindAReadyCondition) {
  Objects remediating = o;
  remediating.Set("workers-a-0", "HealthCheckSucceeded", "False", "UnhealthyNode");
  EXPECT_THAT(VerdictFor(remediating, "md/workers"), Is(v1::PROGRESSING, "MACHINE_UNHEALTHY"));
  Objects member = o;
  member.Set("cp-0", "EtcdMemberHealthy", "False", "NotHealthy");
  EXPECT_THAT(VerdictFor(member, "kcp/cp"), Is(v1::PROGRESSING, "MACHINE_UNHEALTHY"));
  o.Set("cp", "EtcdClusterHealthy", "Unknown", "HealthUnknown");
  EXPECT_THAT(VerdictFor(o, "kcp/cp"), Is(v1::PROGRESSING, "CONTROL_PLANE_NOT_READY"));

  o["workers"]["status"]["availableReplicas"] = 2;
  EXPECT_THAT(ReasonText(Workers(), "STATUS_DISAGREES"), HasSubstr("2 available"));
  if (GetParam() == Objects::kV1beta1) return;
  o.Set("workers-a-0", "Available", "False", "WaitingForMinReadySeconds");
  EXPECT_THAT(ReasonText(Workers(), "MACHINE_JOINING"), HasSubstr("minReadySeconds"));
}

TEST_P(Trap, 19_TheCallersChangeHasNotBeenSeen) {
  o["workers"]["metadata"]["annotations"] = {{"commit", "abc"}};
  for (const char* flags : {" --generation 2", " --version 1.32", " --uid other",
                            " --annotation commit=def", " --annotation x=y"}) {
    EXPECT_THAT(Workers(flags), Is(v1::PROGRESSING, "CHANGE_NOT_SEEN")) << flags;
  }
  EXPECT_THAT(
      Workers(" --generation 1 --version 1.31 --uid uid-prod-workers --annotation commit=abc"),
      Is(v1::READY));
}

TEST_P(Trap, 20_ZeroReplicasWithNoCountersAndAConditionStuckFalse) {
  o.AddDeployment("empty", 0)["status"] = {{"observedGeneration", 1}};
  o.SetOld("empty", "MachineSetReady", "False", "Deleting @ Machine/long-gone");
  o.SetOld("empty-a", "MachinesReady", "False", "Deleting @ Machine/long-gone");
  EXPECT_THAT(VerdictFor(o, "md/empty"), Is(v1::READY));
  o.RemoveKind("Machine");
  o.RemoveKind("MachineSet");
  EXPECT_THAT(VerdictFor(o, "md/empty"), Is(v1::READY));
}

TEST(ClusterApiTrap, 21_ConditionsThatAreNeverSetAndEditsThatReplaceNoMachine) {
  Objects o =
      Finished(Objects::kV1beta2, "RKE2ControlPlane");  // It has no Ready, and no RollingOut.
  o.AddMachinePool("spot", 2);
  o.Edit("workers",
         {{"template",
           {{"metadata", {{"labels", {{"team", "shop"}}}}}, {"spec", {{"minReadySeconds", 5}}}}}});
  for (const char* target : {"cluster/edge", "rke2controlplane/cp", "md/workers", "mp/spot"}) {
    EXPECT_THAT(VerdictFor(o, target), Is(v1::READY)) << target;
  }
}

TEST(ClusterApiTrap, 22_SomeConditionsAreGoodWhenFalse) {
  Objects o = Finished(Objects::kV1beta2);
  for (const char* name : {"edge", "cp", "workers", "workers-a", "cp-0"}) {
    for (const char* type : {"Paused", "Deleting", "Updating", "RollingOut", "ScalingUp",
                             "ScalingDown", "Remediating"}) {
      o.Set(name, type, "False", "Not");
    }
  }
  EXPECT_THAT(VerdictFor(o, "cluster/edge"), Is(v1::READY));
}

TEST_P(Trap, 23_LabelsAndNamesDoNotDecideMembership) {
  for (const char* machine : {"workers-a-0", "workers-a-1", "workers-a-2"}) {
    o[machine]["metadata"]["labels"] = {{"cluster.x-k8s.io/set-name", "hash_yn-oYg_z"}};
  }
  // Another pool's machine has this pool's labels, so a broad selector counts it in this pool's
  // conditions.
  o.AddDeployment("other", 1);
  o.MakeProvisioning("other-a-0");
  o["other-a-0"]["metadata"]["labels"]["cluster.x-k8s.io/deployment-name"] = "workers";
  o.Set("workers", "MachinesReady", "False", "NotReady");
  o.Set("workers", "RollingOut", "True", "RollingOut");
  Objects elsewhere(GetParam(), "staging");
  elsewhere.AddDeployment("workers", 1);
  elsewhere.MakeProvisioning("workers-a-0");
  o.all().splice(o.all().end(), elsewhere.all());

  EXPECT_THAT(Workers(" -n prod"), Is(v1::READY));
  EXPECT_EQ(Workers(" -n prod").counts().total(), 3);
}

TEST(ClusterApiTrap, 24_ANewRke2ControlPlaneReadAsV1beta1LacksTheOldFields) {
  Objects o = Finished(Objects::kV1beta1, "RKE2ControlPlane");
  o["cp"]["status"] =
      json::parse(R"({"observedGeneration": 1, "initialized": true, "ready": false, "replicas": 3,
    "v1beta2": {"readyReplicas": 3, "availableReplicas": 3, "upToDateReplicas": 3,
                "conditions": [{"type": "Available", "status": "True", "observedGeneration": 1}]}})");
  EXPECT_THAT(VerdictFor(o, "rke2controlplane/cp"), Is(v1::READY));
  o["cp"]["status"]["v1beta2"]["readyReplicas"] = 2;
  EXPECT_THAT(VerdictFor(o, "rke2controlplane/cp"), Is(v1::PROGRESSING, "STATUS_DISAGREES"));
}

TEST_P(Trap, 25_ASuffixCountsOnlyWhenBothSidesHaveOne) {
  o = Finished(GetParam(), "RKE2ControlPlane");
  o.EditVersion("cp", "v1.31.4+rke2r1");
  for (const char* machine : {"cp-0", "cp-1", "cp-2"})
    o[machine]["status"]["nodeInfo"]["kubeletVersion"] = "v1.31.4+rke2r1";
  EXPECT_THAT(VerdictFor(o, "rke2controlplane/cp --version v1.31.4"), Is(v1::READY));
  o.EditVersion("cp", "v1.31.4+rke2r2");
  EXPECT_THAT(VerdictFor(o, "rke2controlplane/cp"), Is(v1::PROGRESSING, "MACHINES_OUTDATED"));
}

TEST(ClusterApiTrap, 26_AKubeletWithAVersionSuffixLooksOutdatedForever) {
  for (const auto& [pool, machine] :
       {std::pair("workers", "workers-a-0"), std::pair("cp", "cp-0")}) {
    Objects o = Finished(Objects::kV1beta2);
    const auto run_kubelet = [&o, name = machine](const std::string& version) {
      o[name]["status"]["nodeInfo"]["kubeletVersion"] = version;
      o.Set(name, "UpToDate", "False", "Updating",
            "* Node.status.nodeInfo.kubeletVersion " + version + ", v1.31.4 required");
    };
    o.SetCounters(pool, 3, 3, 2);
    o.Set(pool, "RollingOut", "True", "RollingOut");
    run_kubelet("v1.31.4-eks-a737599");
    EXPECT_THAT(VerdictFor(o, "cluster/edge"), Is(v1::READY, "VERSION_TEXT_DIFFERS")) << pool;
    run_kubelet("v1.30.9");
    EXPECT_THAT(ReasonText(VerdictFor(o, "cluster/edge"), "MACHINES_OUTDATED"),
                HasSubstr("v1.30.9, v1.31.4 required"))
        << pool;
  }
}

TEST_P(Trap, 27_AfterARollbackTheNewestSetIsNotTheCurrentOne) {
  o.EditVersion("workers", Objects::kNew);
  o.AddSet("workers", "workers-b", 1)["metadata"]["creationTimestamp"] = MinutesAgo(5);
  o.EditVersion("workers", Objects::kOld);
  o["workers-a"]["spec"]["template"]["metadata"]["labels"]["machine-template-hash"] = "123-abcde";
  if (GetParam() == Objects::kV1beta1) {
    o["workers-a"]["spec"]["template"]["spec"]["infrastructureRef"]["apiVersion"] =
        "infrastructure.cluster.x-k8s.io/v1alpha4";
  }
  Simulation simulation;
  Simulation::Agent& agent = simulation.Collect("eu", o);
  EXPECT_THAT(ReasonText(simulation.Verdict("md/workers"), "MACHINES_OUTDATED"),
              HasSubstr("machine workers-b-0 is"));

  // The watch misses the deletion, which only a later list shows.
  o.Remove("workers-b-0");
  o.Edit("workers-b", {{"replicas", 0}});
  agent.feed->Set(o);
  EXPECT_THAT(simulation.Verdict("md/workers"), Is(v1::READY));
}

TEST_P(Trap, 28_HostedControlPlanesAndPoolsHaveNoMachines) {
  o = Finished(GetParam(), "CloudManagedControlPlane");
  o["cp"]["spec"] = json::object();
  o["cp"]["status"] = {
      {"ready", true}, {"initialized", true}, {"externalManagedControlPlane", true}};
  // External etcd: a Machine that never gets a Node, and belongs to no pool.
  json& etcd = o["cp-0"];
  etcd["metadata"]["labels"].erase("cluster.x-k8s.io/control-plane");
  etcd["metadata"]["ownerReferences"][0].update({{"kind", "EtcdadmCluster"}, {"uid", "etcd"}});
  etcd["status"].erase("nodeRef");
  o.Remove("cp-1");
  o.Remove("cp-2");
  o.AddMachinePool("spot", 2);
  EXPECT_THAT(VerdictFor(o, "cloudmanagedcontrolplane/cp"), Is(v1::READY));
  EXPECT_THAT(VerdictFor(o, "cluster/edge"), Is(v1::READY, "EVIDENCE_LIMITED"));
}

TEST_P(Trap, 29_AFailureIsReportedAndTheWaitContinues) {
  o.MakeFailed("workers-a-2", "instance was not found");
  Simulation simulation;
  Simulation::Agent& agent = simulation.Collect("eu", o);
  const auto wait =
      simulation.Wait("md/workers", [](auto& request) { request.set_fail_fast(true); });
  EXPECT_FALSE(wait->ended());
  EXPECT_THAT(wait->verdict(), Is(v1::PROGRESSING, "MACHINE_FAILED"));

  o.Remove("workers-a-2");
  o.AddMachine("workers-a", "workers-a-3");
  o.Set("workers-a", "ScalingUp", "False", "NotScalingUp",
        "Scaling up would be blocked because the template does not exist");
  simulation.Apply(agent, o);
  EXPECT_TRUE(wait->ready());
}

}  // namespace
}  // namespace rollcall::testing
