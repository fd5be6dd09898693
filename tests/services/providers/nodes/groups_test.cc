
#include "tests/support/fake_gke.h"
#include "tests/support/karpenter_objects.h"
#include "tests/support/process.h"
#include "tests/support/simulation.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kEks = "eks.amazonaws.com/nodegroup";

class NodeGroup : public ::testing::Test {
 protected:
  NodeGroup() {
    for (const char* name : {"web-1", "web-2"})
      o.AddReadyNode(name, {{kEks, "web"}}, "v1.32.1-eks-a737599");
  }
  v1::Verdict Web(const std::string& flags = "") {
    return EvaluateText(o.AsList() + server, "nodegroup/web" + flags).verdicts(0);
  }
  Outcome OnFile(const std::string& words) {
    return Rollcall(words + " -f -", {}, o.AsList() + server);
  }
  void UpgradeServer() { server.replace(server.find("v1.32.3"), 7, "v1.33.0"); }

  Snapshot o;
  std::string server =
      R"({"clientVersion": {"gitVersion": "v1.34.0"}, "serverVersion": {"gitVersion": "v1.32.3-eks-4096722"}})";
};

TEST_F(NodeGroup, IsReadyWhenEveryNodeIsReadyUncordonedAndOnTheServersMinor) {
  EXPECT_THAT(Web().reasons(), ::testing::IsEmpty());
  o["web-1"]["spec"]["unschedulable"] = true;
  EXPECT_THAT(Web(), Is(v1::PROGRESSING, "NODE_CORDONED"));
  EXPECT_THAT(Web(" --ignore NODE_CORDONED"), Is(v1::READY));
  o.SetCondition("web-1", "Ready", "False");
  EXPECT_THAT(Web(), Is(v1::PROGRESSING, "NODE_NOT_READY"));
  EXPECT_EQ(OnFile("status node/web-1").code, 1);
  EXPECT_EQ(OnFile("status node/web-2").code, 0);
}

TEST_F(NodeGroup, LagsBehindAnUpgradedServerUnlessAnotherVersionIsWanted) {
  UpgradeServer();
  EXPECT_THAT(Blockers(Web()), ::testing::ElementsAre("UPGRADE_NOT_STARTED", "MACHINES_OUTDATED"));
  EXPECT_THAT(Web(" --ignore MACHINES_OUTDATED"), Is(v1::READY));
  EXPECT_THAT(Web(" --version 1.32"), Is(v1::READY));
  EXPECT_THAT(Web(" --version 1.32.5"), Is(v1::HELD, "MACHINES_OUTDATED"));
  EXPECT_THAT(OnFile("lag").out,
              ContainsRegex("nodegroup/web +v1.32.1-eks-a737599 +1.33 +1 minor version"));
}

TEST_F(NodeGroup, UsesTheNewestNodesVersionIfTheServersIsUnknown) {
  server.clear();
  EXPECT_THAT(Web(), Is(v1::READY, "EVIDENCE_LIMITED"));
  o.AddReadyNode("other", json::object(), "v1.33.0");
  EXPECT_THAT(Web(), Is(v1::HELD, "MACHINES_OUTDATED"));
}

TEST_F(NodeGroup, StillWantsACordonedNode) {
  o.Patch("web-1", R"({"spec": {"unschedulable": true}})");
  EXPECT_EQ(Web().counts().desired(), 2);
  EXPECT_EQ(Web().counts().up_to_date_and_ready(), 1);
}

TEST_F(NodeGroup, ComparesAksImagesWithoutTheirSecurityPatchDate) {
  const auto with_images = [this](const char* first, const char* second) {
    o["web-1"]["metadata"]["labels"]["kubernetes.azure.com/node-image-version"] = first;
    o["web-2"]["metadata"]["labels"]["kubernetes.azure.com/node-image-version"] = second;
    return Web();
  };
  EXPECT_THAT(with_images("AKSUbuntu-2204-202410.27.0-2024.12.01", "AKSUbuntu-2204-202410.27.0"),
              Is(v1::READY));
  EXPECT_THAT(ReasonText(with_images("AKSUbuntu-1804-2020.04.16", "AKSUbuntu-1804-2020.03.05"),
                         "NODES_DIFFER"),
              ::testing::HasSubstr("machine web-2 is on image AKSUbuntu-1804-2020.03.05"));
  EXPECT_THAT(Web(" --ignore NODES_DIFFER"), Is(v1::READY));
}

TEST_F(NodeGroup, TellsEksUpdateMarksFromTheSameMarksSetByAUser) {
  o["web-1"]["spec"]["taints"] = {{{"key", kEks}, {"value", "web"}, {"effect", "NoSchedule"}}};
  EXPECT_THAT(Web(), Is(v1::READY));
  const char* label = "node.kubernetes.io/exclude-from-external-load-balancers";
  o["web-1"]["metadata"]["labels"][label] = "true";
  EXPECT_THAT(Web(), Is(v1::PROGRESSING, "MACHINES_OUTDATED"));
  o["web-2"]["metadata"]["labels"][label] = "true";
  EXPECT_THAT(Web(), Is(v1::READY));
}

TEST_F(NodeGroup, OnlyWarnsOfPressure) {
  o.SetCondition("web-1", "MemoryPressure", "True");
  EXPECT_THAT(Web(), Is(v1::READY, "NODE_PROBLEM"));
}

TEST_F(NodeGroup, IsDefinedByACloudsLabelOrByPoolLabel) {
  o.AddReadyNode("a", {{"kubernetes.azure.com/agentpool", "aks"}});
  o.AddReadyNode("b", {{"cloud.google.com/gke-nodepool", "gke"}});
  o.AddReadyNode("c", {{"example.com/pool", "own"}});
  const auto clouds =
      AllOf(HasSubstr("nodegroup/aks"), HasSubstr("nodegroup/gke"), HasSubstr("nodegroup/web"));
  EXPECT_THAT(OnFile("status").out, AllOf(clouds, Not(HasSubstr("nodegroup/own"))));
  EXPECT_THAT(OnFile("status --pool-label example.com/pool").out,
              AllOf(clouds, HasSubstr("nodegroup/own")));
  const Outcome misplaced = Rollcall("status --pool-label x --server 127.0.0.1:1");
  EXPECT_EQ(misplaced.code, 2);
  EXPECT_THAT(misplaced.err, HasSubstr("pass it to 'rollcall collect'"));
}

TEST_F(NodeGroup, IsStalledByAQuarantinedNode) {
  o["web-1"]["metadata"]["labels"]["kubernetes.azure.com/upgrade-status"] = "Quarantined";
  EXPECT_THAT(Web(), Is(v1::STALLED, "MACHINE_FAILED"));
}

TEST_F(NodeGroup, DoesNotListTheNodesOfAnotherProvider) {
  KarpenterObjects karpenter;
  karpenter["node-general-aaaaa"]["metadata"]["labels"][kEks] = "web";
  karpenter["node-general-bbbbb"]["metadata"]["labels"][kEks] = "web";
  karpenter["node-general-bbbbb"]["metadata"].erase("ownerReferences");
  ClusterApiObjects cluster_api(ClusterApiObjects::kV1beta2);
  cluster_api.AddWholeCluster();
  cluster_api.AddNode("workers-a-0")["metadata"]["labels"][kEks] = "machines";
  server += karpenter.AsList() + cluster_api.AsList() + GkeProject().clusters.dump() +
            GkeNode("gke-1", "batch", GkeProject::kOld).dump();
  EXPECT_EQ(Web().counts().total(), 2);
  for (const char* words : {"status", "status nodegroups --all"}) {
    EXPECT_THAT(OnFile(words).out,
                AllOf(HasSubstr("nodegroup/web"), Not(HasSubstr("nodegroup/machines")),
                      Not(HasSubstr("nodegroup/batch"))));
  }
}

TEST_F(NodeGroup, ExistsAsLongAsItHasANode) {
  std::string recording;
  const auto line = [&](const char* type, const std::string& name) {
    recording += json{{"time", kNow}, {"type", type}, {"object", o[name]}}.dump() + "\n";
    return EvaluateText(recording, "nodegroup/web").verdicts(0);
  };
  line("ADDED", "web-1");
  EXPECT_EQ(line("ADDED", "web-2").counts().total(), 2);
  EXPECT_EQ(line("DELETED", "web-1").counts().total(), 1);
  o["web-2"]["metadata"]["labels"][kEks] = "other";
  EXPECT_THAT(line("MODIFIED", "web-2"), Is(v1::UNKNOWN, "NOT_FOUND"));
  EXPECT_THAT(line("ADDED", "web-1"), Is(v1::READY));
}

TEST_F(NodeGroup, IsConfirmedByReadingTheNodes) {
  Simulation simulation;
  auto& agent = simulation.Collect("eks", o);
  o["web-1"]["spec"]["unschedulable"] = true;
  agent.feed->Set(o);
  EXPECT_THAT(simulation.Wait("nodegroup/web")->verdict(), Is(v1::PROGRESSING, "NODE_CORDONED"));
  EXPECT_THAT(agent.feed->last_round, ::testing::ElementsAre("Node"));
}

TEST_F(NodeGroup, WaitsForTheCloudToInitializeANode) {
  o["web-1"]["spec"]["taints"] = {{{"key", "node.cloudprovider.kubernetes.io/uninitialized"}}};
  EXPECT_THAT(Web(), Is(v1::PROGRESSING, "MACHINE_JOINING"));
}

TEST_F(NodeGroup, MakesProgressWhenASurgeNodeJoins) {
  o.Patch("web-1", R"({"spec": {"unschedulable": true}})");
  o.AddReadyNode("other-1", {{kEks, "other"}}, "v1.33.0");
  Simulation simulation;
  auto& agent = simulation.Collect("eu", o);
  simulation.Advance(absl::Minutes(20), absl::Seconds(20));
  EXPECT_THAT(simulation.Verdict("nodegroup/web"), Is(v1::STALLED, "NO_PROGRESS"));
  o.AddReadyNode("web-3", {{kEks, "web"}}, "v1.33.0");
  simulation.Apply(agent, o);
  EXPECT_THAT(simulation.Verdict("nodegroup/web"), Is(v1::PROGRESSING));
}

TEST_F(NodeGroup, AutoscalingDoesNotHideAStall) {
  o.AddReadyNode("other-1", {{kEks, "other"}}, "v1.33.0");
  Simulation simulation;
  auto& agent = simulation.Collect("eu", o);
  for (int i = 0; i < 6; ++i) {
    json& node = o.AddReadyNode("extra-" + std::to_string(i), {{kEks, "web"}}, "v1.33.0");
    node["metadata"]["creationTimestamp"] = MinutesAgo(-10 * i);
    simulation.Apply(agent, o);
    simulation.Advance(absl::Minutes(10), absl::Seconds(20));
  }
  const v1::Verdict verdict = simulation.Verdict("nodegroup/web");
  ASSERT_EQ(verdict.counts().total(), 8);
  ASSERT_EQ(verdict.counts().outdated(), 2);
  EXPECT_THAT(verdict, Is(v1::STALLED, "NO_PROGRESS"));
}

}  // namespace
}  // namespace rollcall::testing
