// The reasons, messages and hints that the Cluster API rules give.

#include <filesystem>

#include "tests/support/process.h"
#include "tests/support/simulation.h"
#include "tests/support/verdict_helpers.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Objects = ClusterApiObjects;

class ClusterApi : public ::testing::Test {
 protected:
  ClusterApi() { o.AddWholeCluster(); }
  v1::Verdict Workers() { return VerdictFor(o, "md/workers"); }

  Objects o{Objects::kV1beta2};
};

TEST_F(ClusterApi, ADrainNamesThePodAndSuggestsItsBudget) {
  o.MakeDraining("workers-a-0",
                 "Drain not completed yet (started at T):\n* Pod shop/cart-0: cannot evict pod as "
                 "it would violate the pod's disruption budget.");
  o["workers-a-0"]["status"]["deletion"]["nodeDrainStartTime"] = kNow;
  const v1::Reason reason = Workers().reasons(0);
  EXPECT_EQ(reason.message(),
            "machine workers-a-0 is draining\nPod shop/cart-0: cannot evict pod as it would "
            "violate the pod's disruption budget.");
  EXPECT_THAT(reason.hint(), ::testing::StartsWith("kubectl get pdb -n shop"));
  EXPECT_EQ(reason.since().seconds(), absl::ToUnixSeconds(Now()));
}

TEST_F(ClusterApi, AHookIsNamedOnlyWhileItBlocksADeletion) {
  const std::string hook = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/backup";
  for (const Objects::Api api : {Objects::kV1beta1, Objects::kV1beta2}) {
    o = Objects(api);
    o.AddWholeCluster();
    o["workers-a-0"]["metadata"]["annotations"] = {{hook, ""}};
    EXPECT_THAT(Workers(), Is(v1::READY));
    o.MakeDraining("workers-a-0");
    EXPECT_THAT(Workers(), Is(v1::PROGRESSING, "MACHINE_DELETING"));
    EXPECT_THAT(ReasonText(Workers(), "MACHINE_DELETING"), ::testing::Not(HasSubstr(hook)));
    o.Set("workers-a-0", "Deleting", "True", "WaitingForPreTerminateHook");
    o.SetOld("workers-a-0", "PreTerminateDeleteHookSucceeded", "False", "WaitingExternalHook");
    EXPECT_THAT(ReasonText(Workers(), "MACHINE_DELETING"),
                AllOf(HasSubstr("pre-terminate hook"), HasSubstr(hook)));
  }
}

TEST_F(ClusterApi, EveryDeletionStageHasItsOwnMessage) {
  o.MakeDraining("workers-a-0");
  for (const auto& [reason, message] : std::map<std::string, std::string>{
           {"WaitingForPreDrainHook", "pre-drain hook"},
           {"WaitingForVolumeDetach", "volumes to detach"},
           {"WaitingForInfrastructureDeletion", "infrastructure to be removed"},
           {"WaitingForBootstrapDeletion", "bootstrap config to be removed"},
           {"DeletingNode", "Node to be removed"}}) {
    o.Set("workers-a-0", "Deleting", "True", reason, "the provider's words");
    EXPECT_THAT(ReasonText(Workers(), "MACHINE_DELETING"),
                AllOf(HasSubstr(message), HasSubstr("the provider's words")));
  }
  o["workers-a-0"]["metadata"]["finalizers"] = {"example.com/inventory"};
  EXPECT_THAT(ReasonText(Workers(), "MACHINE_DELETING"),
              AllOf(HasSubstr("finalizer"), HasSubstr("example.com/inventory")));
}

TEST_F(ClusterApi, AHundredMachinesWithOneCauseAreOneReason) {
  o.AddDeployment("big", 100);
  for (int i = 0; i < 100; ++i) o.MakeProvisioning("big-a-" + std::to_string(i));
  const v1::Verdict verdict = VerdictFor(o, "md/big");
  ASSERT_THAT(Blockers(verdict), ElementsAre("MACHINE_PROVISIONING"));
  EXPECT_EQ(verdict.reasons(0).object_count(), 100);
  EXPECT_EQ(verdict.reasons(0).message(),
            "100 machines are provisioning: big-a-0, big-a-1, big-a-10 and 97 "
            "more\nInfrastructureReady: WaitingForInfrastructure");
}

TEST_F(ClusterApi, ASetThatCannotCreateMachinesSaysWhy) {
  o.EditVersion("workers", Objects::kNew);
  o.AddSet("workers", "workers-b", 0);
  o.Set(
      "workers-b", "ScalingUp", "True", "ScalingUp",
      "Scaling up from 0 to 1 replicas is blocked because:\n* MetalMachineTemplate does not exist");
  EXPECT_THAT(ReasonText(Workers(), "MACHINES_MISSING"),
              HasSubstr("MetalMachineTemplate does not exist"));
}

TEST_F(ClusterApi, ANodesStatusOverridesItsMachines) {
  for (const char* machine : {"workers-a-0", "workers-a-1", "workers-a-2"}) o.AddNode(machine);
  o["node-workers-a-0"]["spec"]["unschedulable"] = true;
  EXPECT_THAT(Workers(), Is(v1::READY, "NODE_CORDONED"));
  o["node-workers-a-0"]["status"]["nodeInfo"]["kubeletVersion"] = "v1.30.0";
  EXPECT_THAT(Workers(), Is(v1::PROGRESSING, "KUBELET_VERSION_MISMATCH"));
  o["node-workers-a-1"]["status"]["conditions"][0]["status"] = "Unknown";
  o.Remove("node-workers-a-2");
  EXPECT_THAT(ReasonText(Workers(), "NODE_NOT_READY"),
              AllOf(HasSubstr("workers-a-1"), HasSubstr("workers-a-2")));
}

TEST_F(ClusterApi, TheManagementClustersOwnNodesAreNotMistakenForTheWorkloads) {
  json& same_name = o.AddNode("workers-a-0");
  same_name["spec"]["providerID"] = "kind://management";
  same_name["status"]["conditions"][0]["status"] = "False";
  EXPECT_THAT(Workers(), Is(v1::READY));
}

TEST_F(ClusterApi, APoolWithoutItsClusterIsJudgedWithAWarning) {
  o.Remove("edge");
  EXPECT_THAT(Workers(), Is(v1::READY, "CLUSTER_NOT_SEEN"));
}

TEST_F(ClusterApi, AFileWithoutSomeKindCannotProveReadiness) {
  for (const char* kind : {"Machine", "MachineSet", "MachineDeployment", "KubeadmControlPlane"}) {
    Objects partial = o;
    partial.RemoveKind(kind);
    const v1::Verdict verdict = VerdictFor(partial, "cluster/edge");
    EXPECT_THAT(verdict, Is(v1::UNKNOWN, "MISSING_FROM_FILE")) << kind;
    EXPECT_THAT(ReasonText(verdict, "MISSING_FROM_FILE"),
                HasSubstr("kubectl get clusters.cluster.x-k8s.io,"))
        << kind;
  }
  o.RemoveKind("Machine");
  o.SetCounters("workers", 3, 2, 3);
  EXPECT_THAT(Workers(), Is(v1::PROGRESSING, "STATUS_DISAGREES"));
  EXPECT_THAT(VerdictFor(o, "md/workers --ignore STATUS_DISAGREES"),
              Is(v1::UNKNOWN, "MISSING_FROM_FILE"));
}

TEST_F(ClusterApi, AClustersOwnTotalShowsThatAFileLacksAPool) {
  o["edge"]["status"]["workers"]["desiredReplicas"] = 9;
  EXPECT_THAT(VerdictFor(o, "cluster/edge"), Is(v1::UNKNOWN, "MISSING_FROM_FILE"));
}

TEST_F(ClusterApi, AMachineThatOutlivesItsSetStillBelongsToTheDeployment) {
  const json set = o.AddSet("workers", "workers-b", 1);
  o.MakeDraining("workers-b-0");
  const std::string history = o.AsList() + json{{"type", "DELETED"}, {"object", set}}.dump();
  EXPECT_THAT(EvaluateText(history, "md/workers").verdicts(0),
              Is(v1::PROGRESSING, "MACHINE_DELETING"));
}

TEST_F(ClusterApi, ASnapshotFindsAMachineThatOutlivesItsSet) {
  o.AddSet("workers", "workers-b", 1);
  o.MakeDraining("workers-b-0");
  ASSERT_THAT(Workers(), Is(v1::PROGRESSING, "MACHINE_DELETING"));
  o.Remove("workers-b");
  EXPECT_THAT(Workers(), Is(v1::PROGRESSING, "MACHINE_DELETING"));
}

TEST_F(ClusterApi, APauseHoldsOnlyTheWorkThatItStops) {
  o.Edit("workers", {{"paused", true}}, /*observed=*/false);
  EXPECT_THAT(Workers(), Is(v1::PROGRESSING, "GENERATION_NOT_OBSERVED"));
  o.Edit("workers", {{"paused", false}});
  o["workers-a"]["metadata"]["annotations"] = {{"cluster.x-k8s.io/paused", ""}};
  EXPECT_THAT(Workers(), Is(v1::READY, "PAUSED"));
  o.Remove("workers-a-0");
  EXPECT_THAT(Workers(), Is(v1::HELD, "PAUSED"));
}

TEST_F(ClusterApi, AnyTwoSuffixesThatDifferAreAnUpgrade) {
  o.AddTopology();
  for (const char* name : {"workers", "workers-a", "cp", "cp-0"})
    o.EditVersion(name, "v1.31.4+vmware.1");
  o.EditVersion("edge", "v1.31.4+vmware.2-fips.1");
  EXPECT_THAT(Workers(), Is(v1::PROGRESSING, "TOPOLOGY_PENDING"));
  o.EditVersion("cp", "v1.31.4+vmware.2-fips.1");
  EXPECT_THAT(VerdictFor(o, "kcp/cp"), Is(v1::PROGRESSING, "MACHINES_OUTDATED"));
}

TEST_F(ClusterApi, APoolCanBeReadyAndBehindItsControlPlane) {
  EXPECT_FALSE(Workers().has_lag());
  o["cp"]["status"]["version"] = "v1.34.0";
  EXPECT_THAT(Workers(), Is(v1::READY, "VERSION_SKEW"));
  EXPECT_EQ(Workers().lag().minors(), 3);
  EXPECT_EQ(Workers().lag().cause(), "its template asks for v1.31.4");
}

TEST_F(ClusterApi, AMalformedObjectMakesOnlyItsPoolUnknown) {
  o["workers-a-1"]["status"]["conditions"] = "Ready";
  EXPECT_THAT(ReasonText(Workers(), "OBJECT_UNREADABLE"),
              HasSubstr("workers-a-1 is malformed: conditions is not a list"));
  EXPECT_THAT(VerdictFor(o, "kcp/cp"), Is(v1::READY));
}

TEST_F(ClusterApi, AControlPlaneRollsForItsCertificatesAndForChangesThatNoMachineShows) {
  o.Edit("cp", {{"rollout", {{"before", {{"certificatesExpiryDays", 7}}}}}});
  o["cp-0"]["status"]["certificatesExpiryDate"] = MinutesAgo(-8 * 24 * 60);
  EXPECT_THAT(VerdictFor(o, "kcp/cp"), Is(v1::READY));
  EXPECT_THAT(VerdictFor(o, "kcp/cp", Now() + absl::Hours(25)),
              Is(v1::PROGRESSING, "MACHINES_OUTDATED"));

  o = Objects(Objects::kV1beta1);
  o.AddWholeCluster();
  o.SetCounters("cp", 3, 3, 1);
  EXPECT_EQ(VerdictFor(o, "kcp/cp").counts().outdated(), 2);
}

TEST_F(ClusterApi, ATopologyWaitsForItsEditsEntriesAndSizes) {
  json& entries = o.AddTopology()["workers"]["machineDeployments"];
  entries[0]["replicas"] = 5;
  EXPECT_THAT(ReasonText(Workers(), "TOPOLOGY_PENDING"), HasSubstr("wants 5 machines"));
  entries[0].erase("replicas");
  entries.push_back({{"name", "gpu"}});
  EXPECT_THAT(Workers(), Is(v1::READY));
  EXPECT_THAT(VerdictFor(o, "cluster/edge"), Is(v1::PROGRESSING, "POOL_MISSING"));
  o.Edit("edge", {{"topology", {{"variables", json::array()}}}}, /*observed=*/false);
  EXPECT_THAT(Workers(), Is(v1::PROGRESSING, "TOPOLOGY_PENDING"));
}

TEST_F(ClusterApi, APausedTopologyIsReadyOnlyIfHistoryShowsThatNothingElseChanged) {
  o.AddTopology();
  Simulation simulation;
  Simulation::Agent& agent = simulation.Collect("eu", o);
  ASSERT_THAT(simulation.Verdict("md/workers"), Is(v1::READY));
  o.Edit("edge", {{"paused", true}}, /*observed=*/false);
  simulation.Apply(agent, o);
  EXPECT_THAT(simulation.Verdict("md/workers"), Is(v1::READY, "PAUSED"));
  EXPECT_THAT(VerdictFor(o, "md/workers"), Is(v1::HELD, "PAUSED")) << "a snapshot has no history";
  o["edge"]["spec"]["topology"]["variables"] = {{{"name", "image"}, {"value", "b"}}};
  simulation.Apply(agent, o);
  EXPECT_THAT(simulation.Verdict("md/workers"), Is(v1::HELD, "PAUSED"));
}

TEST_F(ClusterApi, AnUpgradeHookHoldsTheWholeCluster) {
  o.AddTopology();
  o.EditVersion("edge", Objects::kNew);
  o["edge"]["metadata"]["annotations"] = {
      {"before-upgrade.hook.cluster.cluster.x-k8s.io/approval", "x"}};
  EXPECT_THAT(VerdictFor(o, "kcp/cp"), Is(v1::HELD, "UPGRADE_HELD"));
  EXPECT_THAT(ReasonText(Workers(), "UPGRADE_HELD"), HasSubstr("/approval"));
  EXPECT_THAT(VerdictFor(o, "cluster/edge --ignore UPGRADE_DEFERRED"),
              Is(v1::HELD, "UPGRADE_HELD"));
}

TEST_F(ClusterApi, AManagedPoolMayRunALaterPatch) {
  json& pool = o.AddMachinePool("spot", 1);
  pool["status"]["versions"] = json::array({{{"version", "v1.31.9-eks-a737599"}, {"replicas", 1}}});
  EXPECT_THAT(VerdictFor(o, "mp/spot"), Is(v1::PROGRESSING));
  pool["spec"]["template"]["spec"]["infrastructureRef"]["kind"] = "AWSManagedMachinePool";
  EXPECT_THAT(VerdictFor(o, "mp/spot"), Is(v1::READY));
}

// `file` holds one incomplete object. Its name begins with "healthy" if the object is finished.
void CheckSample(const std::filesystem::path& file, const std::string& kind) {
  const std::string path = file;
  SCOPED_TRACE(path);
  const std::string text = ReadFile(path);
  const Outcome table = Rollcall("status -f", {path});
  EXPECT_EQ(table.code, 0) << table;
  if (kind == "MachineHealthCheck") {
    EXPECT_THAT(table.err, HasSubstr("MachineHealthCheck (not read)"));
  } else if (text.find("apiVersion: cluster.x-k8s.io/v1alpha3") < text.find("kind:")) {
    EXPECT_THAT(table.out + table.err, HasSubstr("cluster.x-k8s.io/v1alpha3"));
    EXPECT_THAT(EvaluateText(text, kind + " --all").verdicts(0),
                Is(v1::UNKNOWN, "UNSUPPORTED_VERSION"));
  } else {
    const bool healthy = file.filename().string().starts_with("healthy");
    EXPECT_THAT(EvaluateText(text, kind + " --all").verdicts(0),
                Is(healthy ? v1::READY : v1::PROGRESSING));
  }
}

TEST(ClusterApiSamples, EachGetsTheExpectedState) {
  const std::string root = SourcePath("tests/data/samples/cluster-api");
  int checked = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator(root)) {
    if (file.path().extension() != ".yaml") continue;
    CheckSample(file.path(), file.path().parent_path().filename().string());
    ++checked;
  }
  EXPECT_GE(checked, 20);
}

// The test data of Argo CD's health checks, in KIND/testdata.
TEST(ClusterApiSamples, EachOfArgoCdsGetsTheExpectedState) {
  const std::string root = UpstreamPath("argocd-health");
  if (root.empty()) GTEST_SKIP() << "the upstream samples are not here";
  int checked = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator(root)) {
    const std::filesystem::path folder = file.path().parent_path();
    if (folder.string().find("cluster.x-k8s.io") == std::string::npos ||
        folder.filename() != "testdata")
      continue;
    CheckSample(file.path(), folder.parent_path().filename().string());
    ++checked;
  }
  EXPECT_GE(checked, 25);
}

}  // namespace
}  // namespace rollcall::testing
