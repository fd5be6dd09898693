#include "tests/support/karpenter_objects.h"
#include "tests/support/openshift_objects.h"
#include "tests/support/verdict_helpers.h"
#include "tests/support/workload_objects.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

// A node group with a cordoned Node, which has one of the two pods of a StatefulSet.
class Drain : public ::testing::Test {
 protected:
  Drain() {
    for (const char* name : {"web-1", "web-2"})
      o.AddReadyNode(name, {{"eks.amazonaws.com/nodegroup", "web"}});
    o["web-1"]["spec"]["unschedulable"] = true;
    AddWorkload(o, "StatefulSet", "cart", 2);
    AddRunningPod(o, "cart-0", "web-1");
    AddRunningPod(o, "cart-1", "web-2");
  }
  v1::Verdict Web(const std::string& flags = "") { return VerdictFor(o, "nodegroup/web" + flags); }

  Snapshot o;
};

TEST_F(Drain, NamesThePodAndTheBudgetWithItsNumbers) {
  AddBudget(o, "strict", "cart", {2, 2, 2});
  EXPECT_THAT(Blockers(Web()), ElementsAre("PDB_NEVER_ALLOWS", "NODE_CORDONED"));
  EXPECT_THAT(ReasonText(Web(), "PDB_NEVER_ALLOWS"),
              AllOf(HasSubstr("pod shop/cart-0 on web-1"), HasSubstr("budget shop/strict"),
                    HasSubstr("minAvailable 2; 2 of 2 pods healthy"), Not(HasSubstr("cart-1"))));
}

TEST_F(Drain, TellsABudgetThatAllowsNoneOnlyWhileAPodIsUnhealthy) {
  AddBudget(o, "loose", "cart", {1, 1, 2});
  EXPECT_THAT(ReasonText(Web(), "PDB_ALLOWS_NONE"), HasSubstr("when enough are healthy again"));
  o.Remove("loose");
  AddBudget(o, "loose", "cart", {1, 2, 2});
  EXPECT_THAT(Blockers(Web()), ElementsAre("NODE_CORDONED"));
}

TEST_F(Drain, HonoursTheUnhealthyPodEvictionPolicy) {
  json& budget = AddBudget(o, "loose", "cart", {1, 0, 2});
  o.SetCondition("cart-0", "Ready", "False");
  EXPECT_THAT(ReasonText(Web(), "PDB_ALLOWS_NONE"), HasSubstr("AlwaysAllow"));
  budget["spec"]["unhealthyPodEvictionPolicy"] = "AlwaysAllow";
  EXPECT_THAT(Blockers(Web()), ElementsAre("NODE_CORDONED"));
}

TEST_F(Drain, NamesBothBudgetsOfAPodWhateverTheyAllow) {
  AddBudget(o, "one", "cart", {0, 2, 2});
  AddBudget(o, "two", "cart", {0, 2, 2});
  EXPECT_THAT(ReasonText(Web(), "PDBS_OVERLAP"),
              AllOf(HasSubstr("shop/one"), HasSubstr("shop/two")));
}

TEST_F(Drain, IgnoresBudgetsOfOtherNamespacesAndPodsThatAreNotEvicted) {
  AddBudget(o, "elsewhere", "cart", {2, 2, 2}, "other");
  AddWorkload(o, "DaemonSet", "agent", 2);
  AddRunningPod(o, "agent-a", "web-1");
  AddRunningPod(o, "agent-b", "web-1")["metadata"].erase("ownerReferences");
  o["agent-b"]["metadata"]["annotations"]["kubernetes.io/config.mirror"] = "hash";
  AddBudget(o, "agents", "agent", {2, 2, 2});
  EXPECT_THAT(Blockers(Web()), ElementsAre("NODE_CORDONED"));
}

TEST_F(Drain, NamesAFinalizerAndAPodPastItsGracePeriod) {
  o.BeginDeletion("cart-0", 0);
  EXPECT_THAT(Blockers(Web()), ElementsAre("NODE_CORDONED"));
  o.BeginDeletion("cart-0", 5);
  EXPECT_THAT(ReasonText(Web(), "POD_NOT_TERMINATING"), HasSubstr("grace period"));
  o["cart-0"]["metadata"]["finalizers"] = {"example.com/backup"};
  EXPECT_THAT(ReasonText(Web(), "POD_NOT_TERMINATING"), HasSubstr("finalizer example.com/backup"));
}

TEST_F(Drain, NamesAVolumeThatWillNotDetach) {
  o.AddObject("storage.k8s.io/v1", "VolumeAttachment", "csi-1", R"({"status": {"attached": true},
    "spec": {"attacher": "ebs", "nodeName": "web-1", "source": {"persistentVolumeName": "pv-7"}}})");
  EXPECT_THAT(Blockers(Web()), ElementsAre("NODE_CORDONED"));
  o.BeginDeletion("csi-1", 0);
  o["csi-1"]["status"]["detachError"]["message"] = "the disk is busy";
  EXPECT_THAT(ReasonText(Web(), "VOLUME_NOT_DETACHING"), HasSubstr("pv-7: the disk is busy"));
}

TEST_F(Drain, ACauseNeverChangesTheState) {
  AddBudget(o, "strict", "cart", {2, 2, 2});
  EXPECT_EQ(Web().state(), v1::PROGRESSING);
  EXPECT_EQ(Web(" --ignore NODE_CORDONED").state(), v1::READY);
  o["web-1"]["spec"].erase("unschedulable");
  EXPECT_THAT(ReasonText(Web(), "PDB_NEVER_ALLOWS"), IsEmpty());
}

TEST_F(Drain, SaysWhatItCouldNotLookAt) {
  EXPECT_THAT(ReasonText(Web(), "DRAIN_NOT_INSPECTED"), HasSubstr("no poddisruptionbudgets"));
  o.RemoveKind("Pod");
  EXPECT_THAT(Blockers(Web()), ElementsAre("NODE_CORDONED"));
  EXPECT_THAT(ReasonText(Web(), "DRAIN_NOT_INSPECTED"), HasSubstr("no pods"));
}

TEST_F(Drain, ReportsABoundedNumberOfCauses) {
  for (int i = 0; i < 60; ++i) {
    const std::string app = "app" + std::to_string(i);
    AddRunningPod(o, app + "-0", "web-1");
    AddBudget(o, app, app, {1, 1, 1});
  }
  EXPECT_EQ(Blockers(Web()).size(), 22);
  EXPECT_THAT(ReasonText(Web(), "PDB_NEVER_ALLOWS"), HasSubstr("40 pods"));
}

std::vector<std::string> BlockersWithStuckPod(Snapshot objects, const std::string& node,
                                              const std::string& target) {
  objects["Node/" + node]["spec"]["unschedulable"] = true;
  AddRunningPod(objects, "cart-0", node);
  AddBudget(objects, "strict", "cart", {1, 1, 1});
  return Blockers(VerdictFor(objects, target));
}

TEST(DrainOfEachProvider, ClusterApi) {
  ClusterApiObjects o(ClusterApiObjects::kV1beta2);
  o.AddWholeCluster();
  const std::string node = o.AddNode("workers-a-0")["metadata"]["name"];
  o.MakeDraining("workers-a-0");
  for (const char* target : {"md/workers", "cluster/edge"})
    EXPECT_THAT(BlockersWithStuckPod(o, node, target), Contains("PDB_NEVER_ALLOWS")) << target;
}

TEST(DrainOfEachProvider, OpenShift) {
  OpenShiftObjects o;
  o.BeginDeletion("Machine/worker-a-0");
  for (const char* target : {"machineset/worker-a", "mcp/worker"}) {
    EXPECT_THAT(BlockersWithStuckPod(o, "node-worker-a-0", target), Contains("PDB_NEVER_ALLOWS"))
        << target;
  }
}

TEST(DrainOfEachProvider, Karpenter) {
  KarpenterObjects o;
  o.BeginDeletion("general-aaaaa");
  AddRunningPod(o, "batch-0",
                "node-general-aaaaa")["metadata"]["annotations"]["karpenter.sh/do-not-disrupt"] =
      "true";
  EXPECT_THAT(BlockersWithStuckPod(o, "node-general-aaaaa", "nodepool/general"),
              AllOf(Contains("PDB_NEVER_ALLOWS"), Contains("DO_NOT_DISRUPT")));
}

}  // namespace
}  // namespace rollcall::testing
