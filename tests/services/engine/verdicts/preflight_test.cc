#include "tests/support/karpenter_objects.h"
#include "tests/support/openshift_objects.h"
#include "tests/support/process.h"
#include "tests/support/simulation.h"
#include "tests/support/workload_objects.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

// A Karpenter pool, whose two Nodes each have a pod of a StatefulSet.
class Preflight : public ::testing::Test {
 protected:
  Preflight() {
    AddWorkload(o, "StatefulSet", "cart", 2);
    AddRunningPod(o, "cart-0", "node-general-aaaaa");
    AddRunningPod(o, "cart-1", "node-general-bbbbb");
    AddBudget(o, "loose", "cart", {1, 2, 2});
  }
  v1::Verdict Pool(const std::string& flags = "") {
    return PreflightFor(o, "nodepool/general" + flags);
  }
  Outcome Run(const std::string& flags = "") {
    return Rollcall("preflight nodepool/general -f -" + flags, {}, o.AsList());
  }

  KarpenterObjects o;
};

TEST_F(Preflight, ExitsZeroOneOrThree) {
  EXPECT_THAT(Pool().reasons(), IsEmpty());
  EXPECT_EQ(Run().code, 0);
  AddBudget(o, "second", "cart", {0, 2, 2});
  EXPECT_THAT(Pool(), Is(v1::HELD, "PDBS_OVERLAP"));
  EXPECT_EQ(Run().code, 1);
  EXPECT_EQ(Run(" --ignore PDBS_OVERLAP").code, 0);
  o.RemoveKind("Pod");
  EXPECT_THAT(Pool(), Is(v1::UNKNOWN, "NOT_CHECKED"));
  EXPECT_EQ(Run().code, 3);
  EXPECT_EQ(Run(" --ignore NOT_CHECKED").code, 0);
}

TEST_F(Preflight, EachFindingHasItsObjectsAndANextStepInEveryFormat) {
  o.Remove("loose");
  AddBudget(o, "strict", "cart", {2, 2, 2});
  const Scratch scratch;
  const Outcome outcome =
      Run(" -o json --junit " + scratch.Path("j.xml") + " --summary " + scratch.Path("s.md"));
  const json reason = json::parse(outcome.out)["verdicts"][0]["reasons"][0];
  EXPECT_EQ(reason["code"], "PDB_NEVER_ALLOWS");
  EXPECT_THAT(reason["objects"].dump(), AllOf(HasSubstr("strict"), HasSubstr("cart-1")));
  EXPECT_THAT(reason["hint"].dump(), HasSubstr("kubectl edit"));
  EXPECT_THAT(ReadFile(scratch.Path("j.xml")),
              AllOf(HasSubstr("<failure"), HasSubstr("shop/strict")));
  EXPECT_THAT(ReadFile(scratch.Path("s.md")), HasSubstr("shop/strict"));
}

TEST_F(Preflight, LooksOnlyAtTheTargetsNodes) {
  o.AddReadyNode("elsewhere", json::object());
  AddRunningPod(o, "db-0", "elsewhere");
  AddBudget(o, "strict", "db", {1, 1, 1});
  EXPECT_THAT(Pool().reasons(), IsEmpty());
}

TEST_F(Preflight, DoNotDisruptBlocksUntilItExpires) {
  json& annotation = o["cart-0"]["metadata"]["annotations"]["karpenter.sh/do-not-disrupt"];
  annotation = "true";
  EXPECT_THAT(Pool(), Is(v1::HELD, "DO_NOT_DISRUPT"));
  annotation = "30m";
  o["cart-0"]["status"]["startTime"] = MinutesAgo(29);
  EXPECT_THAT(Pool(), Is(v1::HELD, "DO_NOT_DISRUPT"));
  o["cart-0"]["status"]["startTime"] = MinutesAgo(31);
  EXPECT_THAT(Pool().reasons(), IsEmpty());
  o["node-general-bbbbb"]["metadata"]["annotations"]["karpenter.sh/do-not-disrupt"] = "true";
  EXPECT_THAT(Pool(), Is(v1::HELD, "DO_NOT_DISRUPT"));
}

TEST_F(Preflight, APendingPodOnANodeCountsToo) {
  o.Patch(
      "cart-0",
      R"({"metadata": {"annotations": {"karpenter.sh/do-not-disrupt": "true"}}, "status": {"phase": "Pending"}})");
  EXPECT_THAT(Pool(), Is(v1::HELD, "DO_NOT_DISRUPT"));
}

TEST_F(Preflight, APodThatStartsInARecordingDoesNotStandForAllPods) {
  const json event = {{"type", "MODIFIED"}, {"object", o["cart-0"]}};
  o.RemoveKind("Pod");
  EXPECT_EQ(Rollcall("preflight nodepool/general -f -", {}, o.AsList() + event.dump()).code, 3);
}

TEST_F(Preflight, AKarpenterBudgetOfZeroBlocks) {
  o["general"]["spec"]["disruption"]["budgets"][0]["nodes"] = "0";
  EXPECT_THAT(Pool(), Is(v1::HELD, "BUDGET_EXHAUSTED"));
  o["general"]["spec"]["disruption"]["budgets"][0]["reasons"] = {"Empty"};
  EXPECT_THAT(Pool(), Is(v1::READY));
}

TEST_F(Preflight, APoolThatIsAlreadyUnreadyBlocks) {
  o.SetCondition("node-general-aaaaa", "Ready", "False");
  EXPECT_THAT(ReasonText(Pool(), "ALREADY_UNREADY"), HasSubstr("aaaaa"));
  EXPECT_EQ(Pool().state(), v1::HELD);
}

TEST_F(Preflight, WarnsOfPodsThatADrainWouldHurt) {
  AddRunningPod(o, "debug-0", "node-general-aaaaa");
  AddWorkload(o, "StatefulSet", "db", 1);
  AddRunningPod(o, "db-0", "node-general-bbbbb");
  EXPECT_THAT(Warnings(Pool()),
              ::testing::UnorderedElementsAre("POD_WITHOUT_CONTROLLER", "ONLY_REPLICA"));
  EXPECT_EQ(Pool().state(), v1::READY);
  EXPECT_THAT(Pool(" --block-on ONLY_REPLICA"), Is(v1::HELD, "ONLY_REPLICA"));
}

TEST_F(Preflight, WarnsOfAPoolAtItsLimit) {
  o.Patch("general",
          R"({"spec": {"limits": {"cpu": "4"}}, "status": {"resources": {"cpu": "4"}}})");
  EXPECT_THAT(Pool(), Is(v1::READY, "NO_ROOM_TO_SURGE"));
}

TEST_F(Preflight, AMissingTargetIsNeverClear) {
  EXPECT_NE(Rollcall("preflight nodepool/typo -f -", {}, o.AsList()).code, 0);
}

class ClusterApiPreflight : public ::testing::Test {
 protected:
  ClusterApiPreflight() : o(ClusterApiObjects::kV1beta2) { o.AddWholeCluster(); }
  v1::Verdict Check(const std::string& words) {
    return PreflightFor(o, words + " --ignore NOT_CHECKED");
  }

  ClusterApiObjects o;
};

TEST_F(ClusterApiPreflight, SaysWhichChecksItCouldNotMakeFromAManagementCluster) {
  const v1::Verdict verdict = PreflightFor(o, "md/workers");
  EXPECT_THAT(verdict, Is(v1::UNKNOWN, "NOT_CHECKED"));
  EXPECT_THAT(ReasonText(verdict, "NOT_CHECKED"),
              AllOf(HasSubstr("disruption budgets"), HasSubstr("not visible")));
}

TEST_F(ClusterApiPreflight, APauseBlocksThoughThePoolIsReadyAndItsNodesAreUnseen) {
  o["workers"]["spec"]["paused"] = true;
  ASSERT_EQ(VerdictFor(o, "md/workers").state(), v1::READY);
  EXPECT_THAT(PreflightFor(o, "md/workers"), Is(v1::HELD, "PAUSED"));
}

TEST_F(ClusterApiPreflight, ADeferredUpgradeBlocks) {
  json& entry = o.AddTopology()["workers"]["machineDeployments"][0];
  EXPECT_THAT(Check("cluster/edge"), Is(v1::READY));
  entry["metadata"]["annotations"]["topology.cluster.x-k8s.io/defer-upgrade"] = "";
  EXPECT_THAT(Check("cluster/edge"), Is(v1::HELD, "UPGRADE_DEFERRED"));
}

TEST_F(ClusterApiPreflight, TheControlPlaneMovesFirstAndByOneMinorVersion) {
  EXPECT_THAT(Check("cluster/edge --version 1.32"), Is(v1::READY));
  EXPECT_THAT(Check("cluster/edge --version v1.31.5"), Is(v1::READY));
  EXPECT_THAT(Check("cluster/edge --version 1.33"), Is(v1::HELD, "MINOR_SKIPPED"));
  EXPECT_THAT(Check("cluster/edge --version 1.30"), Is(v1::HELD, "MINOR_DOWNGRADED"));
  EXPECT_THAT(Check("md/workers --version 1.32"), Is(v1::HELD, "CONTROL_PLANE_BEHIND"));
}

TEST_F(ClusterApiPreflight, SkewIsMeasuredAfterTheUpgrade) {
  o["workers"]["spec"]["template"]["spec"]["version"] = "v1.28.0";
  o.Remove("workers-a");
  for (const char* name : {"workers-a-0", "workers-a-1", "workers-a-2"}) o.Remove(name);
  o.AddSet("workers", "workers-b", 3);
  EXPECT_THAT(Blockers(Check("cluster/edge --version 1.31")), IsEmpty());
  for (const char* target : {"cluster/edge", "kcp/cp"})
    EXPECT_THAT(Blockers(Check(std::string(target) + " --version 1.32")),
                ElementsAre("SKEW_EXCEEDED"));
}

// Each round lists the pods again, which on a large cluster changes the result while it lasts.
TEST_F(ClusterApiPreflight, NeedsOneRoundThoughThatChangesTheResult) {
  o["workers"]["spec"]["paused"] = true;
  Simulation simulation;
  auto& agent = simulation.Collect("eu", o);
  o["workers"]["spec"]["paused"] = false;
  agent.feed->Set(o);
  EXPECT_THAT(simulation.Preflight("md/workers --ignore NOT_CHECKED"), Is(v1::READY));
  EXPECT_EQ(agent.feed->rounds, 1);
}

TEST_F(ClusterApiPreflight, CannotTellWithoutTheCluster) {
  o.Remove("edge");
  EXPECT_THAT(ReasonText(PreflightFor(o, "md/workers"), "NOT_CHECKED"),
              HasSubstr("pauses and versions"));
}

TEST_F(ClusterApiPreflight, WarnsOfAPoolAtItsMaximumInItsClustersCheckToo) {
  json& max = o["workers"]["metadata"]["annotations"]
               ["cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size"];
  max = "4";
  EXPECT_THAT(Warnings(Check("cluster/edge")), Not(Contains("NO_ROOM_TO_SURGE")));
  max = "3";
  EXPECT_THAT(Check("cluster/edge"), Is(v1::READY, "NO_ROOM_TO_SURGE"));
}

TEST(NodePreflight, ANodeThatOnlyLagsIsNotAlreadyUnready) {
  Snapshot o;
  o.AddReadyNode("old", json::object());
  o.AddReadyNode("new", json::object(), "v1.33.0");
  ASSERT_NE(VerdictFor(o, "node/old").state(), v1::READY);
  EXPECT_THAT(PreflightFor(o, "node/old --ignore NOT_CHECKED"), Is(v1::READY));
}

TEST(OpenShiftPreflight, UpgradeableFalseBlocksOnlyAMinorUpgrade) {
  OpenShiftObjects o;
  o.SetCondition("ClusterVersion/version", "Upgradeable", "False", "AdminAckRequired",
                 "see the notes");
  const std::string words = "clusterversion/version --ignore NOT_CHECKED --version ";
  EXPECT_THAT(PreflightFor(o, words + "4.20"), Is(v1::HELD, "NOT_UPGRADEABLE"));
  EXPECT_THAT(Blockers(PreflightFor(o, words + "4.19.30")), Not(Contains("NOT_UPGRADEABLE")));
}

}  // namespace
}  // namespace rollcall::testing
