#include <absl/strings/match.h>

#include "services/collector/kubernetes/client/kubeconfig.h"
#include "services/common/files.h"
#include "tests/e2e/fixture.h"
#include "tests/support/fake_eks.h"
#include "tests/support/fake_gke.h"
#include "tests/support/karpenter_objects.h"
#include "tests/support/openshift_objects.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

// Karpenter's and OpenShift's objects cannot be isolated by namespace, so they get a second API
// server.
class Fleet : public EndToEnd {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    karpenter["default"]["spec"]["userData"] = "hunter2";
    other().Apply(karpenter);
    other().Apply(openshift);
  }

  static ApiServer& other() {
    static const std::unique_ptr<ApiServer> server = [] {
      auto started = std::make_unique<ApiServer>();
      started->InstallKarpenter();
      started->InstallOpenShift();
      return started;
    }();
    return *server;
  }

  std::unique_ptr<Process> CollectAs(const std::string& source, const std::string& flags) {
    return std::make_unique<Process>(
        RollcallCommand("collect --server " + address + " --source " + source + flags));
  }
  static std::string Directly() { return " --kubeconfig " + other().Kubeconfig(); }

  KarpenterObjects karpenter;
  OpenShiftObjects openshift;
};

TEST_F(Fleet, TheKubeconfigsWholeClusterIsOneTarget) {
  const auto whole = [] {
    const Outcome outcome = Rollcall("status fleetclusters --all -o json" + Directly());
    const json verdicts = json::parse(outcome.out)["verdicts"];
    EXPECT_EQ(verdicts.size(), 1) << outcome;
    return verdicts[0];
  };
  const json verdict = whole();
  EXPECT_TRUE(verdict["evidence"]["confirmed"]);
  EXPECT_EQ(verdict["counts"]["total"], 8) << "six of OpenShift and two of Karpenter";
  EXPECT_THAT(verdict["versions"].dump(), AllOf(HasSubstr("4.19"), HasSubstr("controlPlane")));

  // The objects' kubelets are older than this API server.
  const std::string wait =
      "wait fleetclusters --all --timeout 1m --ignore MACHINES_OUTDATED" + Directly();
  const Outcome finished = Rollcall(wait);
  EXPECT_EQ(finished.code, 0) << finished;
  karpenter.SetCondition("node-general-aaaaa", "Ready", "False");
  other().Apply(karpenter);
  EXPECT_THAT(whole()["reasons"].dump(), HasSubstr("NODE_NOT_READY"));
  EXPECT_THAT(Rollcall("fleet" + Directly()).out, HasSubstr("ON 1.32"));
  EXPECT_EQ(Rollcall(wait + " --ready-for 1h").code, 2);
}

TEST_F(Fleet, OfFourProvidersIsWaitedForInOneCall) {
  o.MakeProvisioning("workers-a-0");
  api().Apply(o);
  openshift.MakeProvisioned("worker-a-0", 1);
  other().Apply(openshift);
  karpenter.AddClaim("general-ccccc", KarpenterObjects::kLaunched, 0);
  other().Apply(karpenter);
  FakeGke gke;
  gke.project.web()["status"] = "RECONCILING";

  // Each of these two users can list only one provider's objects, as if in a separate cluster.
  other().Allow("tenant", {"machinesets", "machines", "nodes"}, "", {"", "machine.openshift.io"});
  other().Allow("auditor",
                {"nodepools", "nodeclaims", "ec2nodeclasses", "nodes", "pods", "events"});
  const auto first = CollectAs("capi", Direct());
  const auto second = CollectAs("ocp", " --kubeconfig " + other().Kubeconfig("token: tenant"));
  const auto third = CollectAs("eks", " --kubeconfig " + other().Kubeconfig("token: auditor"));
  const Process fourth(
      RollcallCommand("collect --source gke --gke projects/shop --gke-interval 200ms --server " +
                      address + " --gke-endpoint " + gke.server.url()),
      {"GOOGLE_APPLICATION_CREDENTIALS=" + gke.UserFile()});
  Process wait(RollcallCommand(
      "wait md/" + o.ns() +
      "/workers machineset/worker-a nodepool/general gkenodepool/edge/web --server " + address));

  ASSERT_TRUE(wait.Prints("PROGRESSING") && wait.Prints("0/4 targets")) << wait.Out();
  o.Remove("workers-a-0");
  o.AddMachine("workers-a", "workers-a-0");
  api().Apply(o);
  ASSERT_TRUE(wait.Prints("1/4 targets")) << wait.Out();
  openshift.Remove("worker-a-0");
  openshift.AddMachine("worker-a", "worker-a-0");
  other().Apply(openshift);
  ASSERT_TRUE(wait.Prints("2/4 targets")) << wait.Out();
  gke.server.Change([&gke] { gke.project.web()["status"] = "RUNNING"; });
  ASSERT_TRUE(wait.Prints("3/4 targets")) << wait.Out();
  EXPECT_TRUE(wait.Running());
  karpenter.RemoveClaim("general-ccccc");
  karpenter.AddClaim("general-ccccc");
  other().Apply(karpenter);
  EXPECT_EQ(wait.Finish().code, 0) << wait.Finish();
  EXPECT_THAT(Rollcall("capacity --source eks --server " + address).out,
              ::testing::ContainsRegex("worker +eu-1b +2 +2"));
}

TEST_F(Fleet, IsQueriedDirectlyWithoutNamingTheNamespacesThatItsRulesNeed) {
  EXPECT_EQ(Rollcall("wait machinesets --all --role worker --min-ready 3" + Directly()).code, 0);
  EXPECT_THAT(Rollcall("status" + Directly()).out,
              AllOf(HasSubstr("machineset/worker-a"), HasSubstr("nodepool/general")));
  karpenter.AddPendingPod("web-1");
  karpenter.AddEvent("Pod/web-1", "FailedScheduling",
                     "Failed to schedule pod, all available instance types exceed limits for "
                     "nodepool (NodePool=general)");
  karpenter.AddDeployment(2, 1);
  other().Apply(karpenter);
  for (const char* target : {"nodepool/general", "deployment/web -n shop"}) {
    const Outcome outcome = Rollcall(std::string("wait --fail-fast ") + target + Directly());
    EXPECT_EQ(outcome.code, 4) << outcome;
    EXPECT_THAT(outcome.out, HasSubstr("LIMIT_REACHED"));
  }
}

TEST_F(Fleet, ANodeGroupMustMatchTheRealServersVersion) {
  Snapshot nodes("plain");
  nodes.AddReadyNode("plain-1", {{"example.com/pool", "plain"}}, "v1.20.0");
  other().Apply(nodes);
  const auto collector = CollectAs("eks", " --pool-label example.com/pool" + Directly());
  Process wait(RollcallCommand("wait nodegroup/plain --server " + address));
  ASSERT_TRUE(wait.Prints("v1.20.0 → 1.")) << wait.Out();
  EXPECT_THAT(Rollcall("lag --server " + address).out, HasSubstr("nodegroup/plain"));
  const json sources = json::parse(Rollcall("sources -o json --server " + address).out);
  nodes["plain-1"]["status"]["nodeInfo"]["kubeletVersion"] =
      sources["sources"][0]["kubernetesVersion"];
  other().Apply(nodes);
  EXPECT_EQ(wait.Finish().code, 0) << wait.Finish();
}

TEST_F(Fleet, RunningPodsUnusedEventsAndSecretsAreNeitherSentNorSaved) {
  openshift["00-worker"]["spec"]["config"]["passwd"] = "hunter2";
  openshift["worker-a-0"]["spec"]["providerSpec"]["value"]["password"] = "hunter2";
  other().Apply(openshift);
  const json environment = json::array({{{"name", "PASSWORD"}, {"value", "hunter2"}}});
  karpenter.AddDeployment(1, 0)["spec"]["template"]["spec"]["containers"][0]["env"] = environment;
  karpenter.AddPendingPod("waiting")["spec"]["containers"][0]["env"] = environment;
  karpenter.Nominate("waiting", "general-zzzzz");
  karpenter.AddEvent("NodeClaim/general-aaaaa", "Unconsolidatable", "cost chatter");
  other().Apply(karpenter);

  const auto collector = CollectAs("eks", Directly());
  Process wait(RollcallCommand("wait nodepool/general -o json --server " + address));
  ASSERT_TRUE(wait.Prints("pod shop/waiting is waiting")) << wait.Out();
  const std::string path = scratch.Path("saved.jsonl");
  ASSERT_EQ(Rollcall("record " + path + " --duration 3s" + Directly()).code, 0);
  for (const std::string& saved : {ReadFile(path), ReadFile(scratch.Path("rollcall.db-wal"))}) {
    for (const char* kept : {"00-worker", "general-zzzzz"})
      EXPECT_TRUE(absl::StrContains(saved, kept)) << kept;
    for (const char* dropped : {"hunter2", "cost chatter", "started-long-ago"})
      EXPECT_FALSE(absl::StrContains(saved, dropped)) << dropped;
  }
  EXPECT_EQ(Rollcall("status clusterversion/version -f " + path).code, 0);

  // The server itself leaves out a pod that has started, which the watch then sees as deleted.
  karpenter["waiting"]["status"] = {{"phase", "Running"}};
  other().Apply(karpenter);
  EXPECT_EQ(wait.Finish().code, 0) << wait.Finish();
}

TEST_F(Fleet, ADirectCommandChecksACloudPoolsNodesThroughAKubeconfig) {
  Snapshot nodes;
  AddEksNode(nodes, "linked-1", "1.31");
  other().Apply(nodes);
  FakeEks eks;
  eks.shop().AddGroup("linked")["scalingConfig"]["desiredSize"] = 1;
  eks.clusters.emplace_back("blog");
  const std::string kubeconfig = " --kubeconfig " + other().Kubeconfig();
  const auto run = [&eks](const std::string& words) {
    return Process(RollcallCommand(words + " --eks eu-west-1"), eks.Environment()).Finish();
  };
  EXPECT_EQ(run("status eksnodegroup/shop/linked").code, 0);
  const Outcome both = run("wait eksnodegroup/shop/linked --fail-fast" + kubeconfig);
  EXPECT_EQ(both.code, 4);
  EXPECT_THAT(both.out, HasSubstr("machine linked-1 is on v1.31.1"));
  EXPECT_THAT(run("status ekscluster/shop" + kubeconfig).out, HasSubstr("machine linked-1"));

  // A list names no cluster, so the endpoint must show which one the kubeconfig is for.
  const std::string server = Must(kube::LoadConfig({.explicit_path = other().Kubeconfig()})).server;
  eks.shop().cluster["endpoint"] = server;
  EXPECT_THAT(run("lag" + kubeconfig).out,
              AllOf(HasSubstr("eksnodegroup/linked"), Not(HasSubstr(" nodegroup/linked"))));
}

}  // namespace
}  // namespace rollcall::testing
