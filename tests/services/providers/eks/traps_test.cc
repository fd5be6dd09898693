// The ways in which the EKS API looks finished when it is not, and the reverse.

#include "services/common/times.h"
#include "tests/support/cloud_fixture.h"
#include "tests/support/fake_eks.h"
#include "tests/support/karpenter_objects.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;

class EksTrap : public CloudFixture {
 protected:
  EksTrap() {
    StartCloud(eks.Apis(simulation.clock));
    for (const char* name : {"web-1", "web-2", "batch-1", "batch-2"}) AddEksNode(nodes, name);
  }

  void LinkNodes() { Link(shop.cluster["endpoint"]); }
  v1::Verdict Web(const std::string& flags = "") { return Status("eksnodegroup/shop/web" + flags); }
  v1::Verdict Shop(const std::string& flags = "") { return Status("ekscluster/shop" + flags); }
  void UpgradeControlPlane(int minutes_ago = 60) {
    shop.cluster["version"] = "1.33";
    shop.AddUpdate("", "Successful", minutes_ago,
                   {{"Version", "1.33"}, {"PlatformVersion", "eks.1"}});
  }
  void Label(const std::string& node, const std::string& key, const std::string& value) {
    nodes[node]["metadata"]["labels"]["eks.amazonaws.com/" + key] = value;
  }

  FakeEks eks;
  EksCluster& shop = eks.shop();
  json& web = shop.groups["web"];
};

TEST_F(EksTrap, AWholeUpgradeIsReadyOnlyAtItsEnd) {
  LinkNodes();
  const auto wait = WaitForADay("ekscluster/shop --version 1.33");
  const auto expect = [&](v1::State state, const std::string& code) {
    PassMinutes(1);
    ASSERT_FALSE(wait->ended());
    EXPECT_THAT(wait->verdict(), Is(state, code));
  };
  expect(v1::PROGRESSING, "CHANGE_NOT_SEEN");
  json& of_cluster =
      shop.AddUpdate("", "InProgress", -1, {{"Version", "1.33"}, {"PlatformVersion", "eks.1"}});
  expect(v1::PROGRESSING, "CONTROL_PLANE_UPGRADING");
  shop.cluster.merge_patch({{"status", "UPDATING"}, {"version", "1.33"}});
  expect(v1::PROGRESSING, "CONTROL_PLANE_UPGRADING");
  shop.cluster["status"] = "ACTIVE";
  of_cluster["status"] = "Successful";
  expect(v1::HELD, "UPGRADE_NOT_STARTED");

  json& of_batch = shop.AddUpdate("batch", "InProgress", -4, {{"Version", "1.33"}});
  json& of_web = shop.AddUpdate("web", "InProgress", -4, {{"Version", "1.33"}});
  expect(v1::PROGRESSING, "UPGRADING");
  web["version"] = shop.groups["batch"]["version"] = "1.33";
  for (const char* name : {"web-3", "web-4", "batch-3", "batch-4"}) AddEksNode(nodes, name, "1.33");
  for (const char* name : {"web-2", "batch-1", "batch-2"}) nodes.Remove(name);
  of_batch["status"] = "Successful";
  of_web["status"] = "Failed";
  expect(v1::STALLED, "UPDATE_FAILED");

  json& retry = shop.AddUpdate("web", "InProgress", -6, {{"Version", "1.33"}});
  expect(v1::PROGRESSING, "UPGRADING");
  retry["status"] = "Successful";
  nodes.SetCondition("web-1", "Ready", "Unknown");
  expect(v1::PROGRESSING, "MACHINES_OUTDATED");
  nodes.Remove("web-1");
  PassMinutes(1);
  ASSERT_TRUE(wait->ready());
  EXPECT_EQ(wait->verdict().counts().up_to_date_and_ready(), 4);
}

TEST_F(EksTrap, ActiveJustAfterAnUpdateIsAccepted) {
  const auto wait = simulation.Wait("eksnodegroup/shop/web");
  shop.AddUpdate("web", "InProgress", 0, {{"ReleaseVersion", "1.32.2-20260201"}});
  simulation.Advance(absl::Seconds(10));
  EXPECT_FALSE(wait->ended()) << "the round reads the updates";
  EXPECT_THAT(wait->verdict(), Is(v1::PROGRESSING, "UPGRADING"));
  EXPECT_THAT(Status("eksnodegroup/shop/batch"), Is(v1::READY, "EVIDENCE_LIMITED"));
}

TEST_F(EksTrap, ActiveAfterAFailedUpdateWhateverItsFieldsSay) {
  LinkNodes();
  shop.AddUpdate("web", "Failed", 30, {{"Version", "1.32"}, {"ReleaseVersion", "1.32.2-20260201"}});
  EXPECT_THAT(ReasonText(Web(), "UPDATE_FAILED"),
              AllOf(HasSubstr("PodEvictionFailure"), HasSubstr("(web-1)")));
  web["releaseVersion"] = "1.32.2-20260201";
  EXPECT_THAT(Web(), Is(v1::STALLED, "UPDATE_FAILED")) << "its Nodes are alike, and all old";
  shop.AddUpdate("web", "Successful", 10, {{"DesiredSize", "2"}}, "ConfigUpdate");
  EXPECT_THAT(Web(), Is(v1::STALLED, "UPDATE_FAILED"));
  EXPECT_THAT(Web(" --ignore UPDATE_FAILED"), Is(v1::READY));

  nodes["web-1"]["metadata"]["creationTimestamp"] = MinutesAgo(20);
  EXPECT_THAT(Web(), Is(v1::STALLED, "UPDATE_FAILED"));
  nodes["web-2"]["metadata"]["creationTimestamp"] = MinutesAgo(5);
  EXPECT_THAT(Web(), Is(v1::STALLED, "UPDATE_FAILED")) << "they are new, but of the old release";
  for (const char* node : {"web-1", "web-2"})
    nodes[node]["status"]["nodeInfo"]["kubeletVersion"] = "v1.32.2-eks-1";
  EXPECT_THAT(Web(), Is(v1::READY, "UPDATE_FAILED")) << "it has reached what was asked for";
}

TEST_F(EksTrap, AFailureIsHistoryOnceALaterUpdateSucceeds) {
  shop.AddUpdate("web", "Failed", 9000, {{"Version", "1.30"}});
  EXPECT_THAT(Web(), Is(v1::READY)) << "it has gone beyond that";
  shop.AddUpdate("web", "Cancelled", 300, {{"Version", "1.32"}});
  EXPECT_THAT(Web(), Is(v1::STALLED, "UPDATE_FAILED"));
  shop.AddUpdate("web", "Successful", 200, {{"Version", "1.32"}});
  EXPECT_THAT(Web(), Is(v1::READY));
  shop.AddUpdate("web", "Failed", 100, {{"DesiredSize", "5"}}, "ConfigUpdate");
  EXPECT_THAT(Web(), Is(v1::STALLED, "UPDATE_FAILED"));
  web["scalingConfig"]["desiredSize"] = 5;
  EXPECT_THAT(Web(), Is(v1::READY));
}

TEST_F(EksTrap, AFailedControlPlaneUpgradeStallsOnlyTheCluster) {
  shop.AddUpdate("", "Failed", 30, {{"Version", "1.33"}, {"PlatformVersion", "eks.1"}});
  EXPECT_THAT(Shop(), Is(v1::STALLED, "UPDATE_FAILED"));
  EXPECT_THAT(Web(), Is(v1::READY, "UPDATE_FAILED"));
  shop.cluster["version"] = web["version"] = shop.groups["batch"]["version"] = "1.33";
  EXPECT_THAT(Shop(), Is(v1::READY));
}

TEST_F(EksTrap, AGroupBehindItsControlPlaneIsHeldSinceTheUpgrade) {
  UpgradeControlPlane(3 * kADay);
  shop.groups["batch"]["version"] = "1.33";
  const v1::Verdict verdict = Web();
  EXPECT_THAT(verdict, Is(v1::HELD, "UPGRADE_NOT_STARTED"));
  EXPECT_EQ(verdict.lag().hint(),
            "aws eks update-nodegroup-version --cluster-name shop --nodegroup-name web --region "
            "eu-west-1");
  EXPECT_EQ(FromProto(verdict.lag().since()), Now() - absl::Hours(72));
  EXPECT_FALSE(verdict.lag().at_least());
  EXPECT_THAT(Status("eksnodegroup/shop/batch"), Is(v1::READY));
  EXPECT_THAT(Shop(), Is(v1::HELD));
  EXPECT_THAT(Shop(" --exclude eksnodegroup/web"), Is(v1::READY));
  EXPECT_THAT(Shop(" --role infra"), Is(v1::UNKNOWN, "NOT_FOUND"));
  EXPECT_THAT(Web(" --version 1.32"), Is(v1::READY)) << "as before a rollback";
  EXPECT_THAT(Web(" --version 1.33"), Is(v1::HELD));
}

TEST_F(EksTrap, ACustomImagesNodesOverrideItsVersion) {
  web.merge_patch({{"amiType", "CUSTOM"}, {"releaseVersion", "ami-1.32"}});
  EXPECT_THAT(ReasonText(Web(), "EVIDENCE_LIMITED"), HasSubstr("custom image"));
  LinkNodes();
  web["version"] = "1.30";
  EXPECT_THAT(Web(), Is(v1::READY));
  web["releaseVersion"] = "ami-new";
  EXPECT_THAT(ReasonText(Web(), "MACHINES_OUTDATED"), HasSubstr("on image ami-1.32, not ami-new"));
}

TEST_F(EksTrap, NodesOutrankAContentApi) {
  LinkNodes();
  const Snapshot finished = nodes;
  const auto expect = [&](const std::string& code, const std::string& text) {
    const v1::Verdict verdict = Web();
    EXPECT_THAT(Blockers(verdict), Contains(code));
    EXPECT_THAT(ReasonText(verdict, code), HasSubstr(text));
    nodes = finished;
  };
  nodes.Remove("web-2");
  expect("MACHINES_MISSING", "1 of its 2 Nodes");
  nodes["web-2"]["spec"]["unschedulable"] = true;
  expect("NODE_CORDONED", "web-2");
  AddEksNode(nodes, "web-3", "1.31");
  expect("MACHINES_OUTDATED", "web-3");
  Label("web-1", "nodegroup-image", "ami-other");
  expect("NODES_DIFFER", "image");
  web["launchTemplate"] = {{"id", "lt-1"}, {"version", "4"}};
  Label("web-1", "sourceLaunchTemplateVersion", "3");
  Label("web-2", "sourceLaunchTemplateVersion", "3");
  expect("MACHINES_OUTDATED", "launch template version 3, not 4");
  EXPECT_THAT(Web(), Is(v1::READY));
}

TEST_F(EksTrap, NodesOutsideGroupsBelongToTheCluster) {
  shop.groups.clear();
  EXPECT_THAT(ReasonText(Shop(), "EVIDENCE_LIMITED"), HasSubstr("only its control plane"));
  nodes = Snapshot();
  nodes.AddReadyNode("fargate-1", json::object(), "v1.32.0-eks-1");
  nodes.AddReadyNode("fargate-2", json::object(), "v1.31.9-eks-1");
  LinkNodes();
  EXPECT_THAT(ReasonText(Shop(), "MACHINES_OUTDATED"), HasSubstr("fargate-2"));
  nodes["fargate-2"]["status"]["nodeInfo"]["kubeletVersion"] = "v1.32.3-eks-2";
  EXPECT_THAT(Shop(), Is(v1::READY));
}

TEST_F(EksTrap, AutoModeIncludesKarpentersPoolsOrSaysThatItCannot) {
  shop.groups.clear();
  shop.cluster["computeConfig"]["enabled"] = true;
  EXPECT_THAT(ReasonText(Shop(), "EVIDENCE_LIMITED"), HasSubstr("Karpenter pools cannot be seen"));
  KarpenterObjects karpenter;
  nodes = karpenter;
  LinkNodes();
  EXPECT_THAT(Shop(), Is(v1::READY));
  EXPECT_EQ(Shop().counts().up_to_date_and_ready(), 2);
  karpenter.Drift();
  nodes = karpenter;
  EXPECT_THAT(Blockers(Shop()), Contains("MACHINES_OUTDATED"));

  nodes = KarpenterObjects();
  UpgradeControlPlane();
  EXPECT_THAT(Shop(), Is(v1::PROGRESSING, "MACHINES_OUTDATED")) << "before Karpenter sees drift";
  EXPECT_EQ(Shop().counts().outdated(), 2);
}

TEST_F(EksTrap, AnObjectThatIsOlderThanItsLastUpdateIsNotReady) {
  shop.AddUpdate("", "Successful", 10, {{"Version", "1.33"}, {"PlatformVersion", "eks.1"}});
  EXPECT_THAT(Web(), Is(v1::PROGRESSING, "STATUS_DISAGREES"));
  shop.updates.clear();
  web["launchTemplate"] = {{"id", "lt-1"}, {"version", "3"}};
  shop.AddUpdate("web", "Successful", 10, {{"LaunchTemplateVersion", "4"}});
  EXPECT_THAT(Web(), Is(v1::PROGRESSING, "STATUS_DISAGREES"));
  web["launchTemplate"]["version"] = "4";
  EXPECT_THAT(Web(), Is(v1::READY));
}

TEST_F(EksTrap, ActiveDuringARollback) {
  shop.AddUpdate("", "InProgress", 30, {{"Version", "1.31"}}, "VersionRollback");
  EXPECT_THAT(Web(), Is(v1::PROGRESSING, "CONTROL_PLANE_UPGRADING"));
}

TEST_F(EksTrap, TheApiServersVersionIsNotAsked) {
  nodes.AddObject("rollcall/v1", "ServerVersion", "api-server", R"({"gitVersion": "v1.31.2"})");
  LinkNodes();
  EXPECT_THAT(Web(), Is(v1::READY));
}

TEST_F(EksTrap, SizesAndReleasesThatAreNoProblem) {
  LinkNodes();
  AddEksNode(nodes, "web-3");
  web.merge_patch({{"amiType", "BOTTLEROCKET_x86_64"}, {"releaseVersion", "1.44.0-885036a0"}});
  EXPECT_THAT(Web(" --version 1.32"), Is(v1::READY));
  EXPECT_EQ(Web().counts().desired(), 3);
  for (const char* name : {"web-1", "web-2", "web-3"}) nodes.Remove(name);
  web["scalingConfig"]["desiredSize"] = 0;
  EXPECT_THAT(Web(" --version 1.32"), Is(v1::READY));
}

TEST_F(EksTrap, HealthIssuesStallAGroupAndWarnOfACluster) {
  shop.cluster["health"]["issues"].push_back({{"code", "KmsKeyDisabled"}, {"message", "key"}});
  EXPECT_THAT(Web(), Is(v1::READY, "PROVIDER_WARNING"));
  web["health"]["issues"].push_back({{"code", "AsgInstanceLaunchFailures"}, {"message", "quota"}});
  for (const char* status : {"ACTIVE", "DEGRADED", "CREATE_FAILED"}) {
    web["status"] = status;
    EXPECT_THAT(Web(), Is(v1::STALLED, "NEEDS_REPAIR"));
    EXPECT_THAT(ReasonText(Web(), "NEEDS_REPAIR"), HasSubstr("AsgInstanceLaunchFailures: quota"));
  }
}

TEST_F(EksTrap, UpdatingIsNoUpgradeAndMayTakeLong) {
  web["status"] = "UPDATING";
  EXPECT_THAT(Web(), Is(v1::PROGRESSING, "BEING_CHANGED"));
  PassMinutes(100);
  EXPECT_THAT(Web(), Is(v1::PROGRESSING));
  PassMinutes(10);
  EXPECT_THAT(Web(), Is(v1::STALLED, "NO_PROGRESS"));
}

TEST_F(EksTrap, NodesThatAreReplacedWithoutAnUpdateAreOnlyARepair) {
  LinkNodes();
  nodes.Remove("web-1");
  EXPECT_THAT(Web(" --for rolled-out"), Is(v1::READY));
  AddEksNode(nodes, "web-3");
  PassMinutes(2);
  v1::ListRolloutsRequest request;
  request.mutable_target()->set_kind("eksnodegroup");
  request.mutable_target()->set_name("web");
  const v1::ListRolloutsResponse response =
      Must(ListRollouts(simulation.history_reader(), request));
  ASSERT_EQ(response.rollouts_size(), 1) << "making the link is none";
  EXPECT_EQ(response.rollouts(0).kind(), v1::Rollout::REPAIR);
}

TEST_F(EksTrap, ARecreatedClusterOrGroupIsANewObject) {
  UpgradeControlPlane(kADay);
  const v1::Verdict group = Web();
  const std::string cluster_uid = Shop().object().uid();
  shop.updates.clear();
  shop.cluster["createdAt"] = absl::ToUnixSeconds(Now());
  web["nodegroupArn"] = web["nodegroupArn"].get<std::string>() + "2";
  EXPECT_NE(Shop().object().uid(), cluster_uid);
  EXPECT_NE(Web().object().uid(), group.object().uid());
  EXPECT_GE(FromProto(Web().lag().since()), Now());
}

class EksFiles : public ::testing::Test {
 protected:
  static v1::Verdict Judge(const std::string& text, const std::string& words = "eksnodegroup/web") {
    return EvaluateText(text, words).verdicts(0);
  }

  EksCluster shop;
};

TEST_F(EksFiles, EachCliVersionAndTheWireGiveOneResult) {
  shop.groups.erase("batch");
  json& update = shop.AddUpdate("web", "InProgress", 10, {{"ReleaseVersion", "1.32.2-20260201"}});
  const std::string from_wire = Judge(shop.AsFiles()).DebugString();
  EXPECT_THAT(from_wire, HasSubstr("UPGRADING"));
  update["createdAt"] = "2026-03-01T07:50:00.151000-04:00";
  EXPECT_EQ(Judge(shop.AsFiles()).DebugString(), from_wire);
  EXPECT_EQ(Judge(shop.cluster.dump() + shop.groups["web"].dump() + update.dump()).DebugString(),
            from_wire)
      << "after --query";
}

TEST_F(EksFiles, AGroupAloneIsJudgedWithWarnings) {
  const v1::Verdict verdict = Judge(json{{"nodegroup", shop.groups["web"]}}.dump());
  EXPECT_THAT(verdict, Is(v1::READY));
  EXPECT_TRUE(verdict.lag_unknown());
  EXPECT_THAT(
      ReasonText(verdict, "EVIDENCE_LIMITED"),
      AllOf(HasSubstr("describe-cluster"), HasSubstr("describe-update"), HasSubstr("get nodes")));
  shop.groups["web"]["status"] = "SOMETHING_NEW";
  EXPECT_THAT(Judge(shop.AsFiles()), Is(v1::PROGRESSING, "PROVIDER_ERROR"));
  shop.groups["web"]["scalingConfig"]["desiredSize"] = "two";
  EXPECT_THAT(Judge(shop.AsFiles()), Is(v1::UNKNOWN, "OBJECT_UNREADABLE"));
  EXPECT_THAT(ReasonText(Judge(shop.AsFiles()), "OBJECT_UNREADABLE"),
              ::testing::Not(HasSubstr("kubectl")));
}

TEST_F(EksFiles, AnUpdateThatCouldBeEitherGroupsIsNotOverlooked) {
  json& update = shop.AddUpdate("web", "InProgress", 10, {{"ReleaseVersion", "1.32.2-20260201"}});
  EXPECT_THAT(Judge(shop.AsFiles(), "eksnodegroup/batch"), Is(v1::PROGRESSING, "BEING_CHANGED"));
  update["status"] = "Failed";
  EXPECT_THAT(Judge(shop.AsFiles(), "eksnodegroup/batch"), Is(v1::STALLED, "UPDATE_FAILED"));
  shop.AddUpdate("batch", "Successful", 5, {{"ReleaseVersion", "1.32.2-20260201"}});
  shop.groups["batch"]["releaseVersion"] = "1.32.2-20260201";
  EXPECT_THAT(Judge(shop.AsFiles(), "eksnodegroup/batch"), Is(v1::READY));
  EXPECT_THAT(Judge(shop.AsFiles(), "ekscluster/shop"), Is(v1::STALLED, "UPDATE_FAILED"));
}

TEST_F(EksFiles, TheNodeInAnErrorShowsWhoseUpdateItIs) {
  shop.AddUpdate("web", "Failed", 10, {{"Version", "1.32"}});
  Snapshot nodes;
  for (const char* name : {"web-1", "web-2", "batch-1", "batch-2"}) AddEksNode(nodes, name);
  EXPECT_THAT(Judge(shop.AsFiles() + nodes.AsList()), Is(v1::STALLED, "UPDATE_FAILED"));
  EXPECT_THAT(Judge(shop.AsFiles() + nodes.AsList(), "eksnodegroup/batch"), Is(v1::READY));
}

TEST_F(EksFiles, YamlOutputsMayBeAppendedToOneFile) {
  const json update = shop.AddUpdate("web", "InProgress", 10, {{"ReleaseVersion", "1"}});
  const std::string text =
      "cluster: " + shop.cluster.dump() + "\nnodegroup: " + shop.groups["batch"].dump() +
      "\nnodegroup: " + shop.groups["web"].dump() + "\nupdate: " + update.dump() + "\n";
  EXPECT_THAT(Judge(text), Is(v1::PROGRESSING, "BEING_CHANGED"));
}

TEST_F(EksFiles, AClusterNeedsItsGroups) {
  const std::string cluster = json{{"cluster", shop.cluster}}.dump();
  EXPECT_THAT(Judge(cluster, "ekscluster/shop"), Is(v1::UNKNOWN, "MISSING_FROM_FILE"));
  EXPECT_THAT(Judge(cluster + R"({"nodegroups": []} {"clusters": ["shop"]})", "ekscluster/shop"),
              Is(v1::READY));
  EXPECT_THAT(
      ReasonText(Judge(shop.AsFiles() + R"({"nodegroups": ["web", "gpu"]})", "ekscluster/shop"),
                 "MISSING_FROM_FILE"),
      HasSubstr("gpu"));
  EXPECT_THAT(Judge(cluster + EksCluster("blog").AsFiles(), "ekscluster/shop"),
              Is(v1::UNKNOWN, "MISSING_FROM_FILE"));
  Snapshot nodes;
  AddEksNode(nodes, "gpu-1");
  EXPECT_THAT(Judge(cluster + nodes.AsList(), "ekscluster/shop"),
              Is(v1::UNKNOWN, "MISSING_FROM_FILE"));
}

TEST_F(EksFiles, NodesAreUsedOnlyBesideOneCluster) {
  Snapshot nodes;
  AddEksNode(nodes, "web-1", "1.31");
  const std::string text = shop.AsFiles() + nodes.AsList();
  EXPECT_THAT(Judge(text), Is(v1::HELD, "MACHINES_OUTDATED"));
  EXPECT_THAT(Judge(text + EksCluster("blog").AsFiles(), "eksnodegroup/shop/web"),
              Is(v1::READY, "EVIDENCE_LIMITED"));
}

}  // namespace
}  // namespace rollcall::testing
