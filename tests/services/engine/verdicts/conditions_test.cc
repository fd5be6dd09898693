#include "tests/support/process.h"
#include "tests/support/simulation.h"
#include "tests/support/workload_objects.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class Condition : public ::testing::Test {
 protected:
  Condition() {
    for (const char* name : {"web-1", "web-2"})
      o.AddReadyNode(name, {{"eks.amazonaws.com/nodegroup", "web"}});
  }
  v1::Verdict Web(const std::string& flags) { return VerdictFor(o, "nodegroup/web " + flags); }
  void Taint(const std::string& key, const std::string& effect) {
    o["web-2"]["spec"]["taints"] = {{{"key", key}, {"effect", effect}}};
  }

  Snapshot o;
};

TEST_F(Condition, NoTaintNamesTheNodesThatHaveIt) {
  Taint("example.com/warming", "PreferNoSchedule");
  EXPECT_THAT(Web("--no-taint example.com/other"), Is(v1::READY));
  const v1::Verdict verdict = Web("--no-taint example.com/other --no-taint example.com/warming");
  EXPECT_THAT(verdict, Is(v1::PROGRESSING, "NODE_TAINTED"));
  EXPECT_THAT(ReasonText(verdict, "NODE_TAINTED"),
              AllOf(HasSubstr("web-2"), Not(HasSubstr("web-1"))));
}

TEST_F(Condition, NodeLabelTellsAnyValueFromAnEmptyOne) {
  o["web-1"]["metadata"]["labels"]["gpu"] = "true";
  EXPECT_THAT(ReasonText(Web("--node-label gpu"), "NODE_LABEL_MISSING"), HasSubstr("web-2"));
  o["web-2"]["metadata"]["labels"]["gpu"] = "";
  EXPECT_THAT(Web("--node-label gpu"), Is(v1::READY));
  EXPECT_THAT(ReasonText(Web("--node-label gpu=true"), "NODE_LABEL_MISSING"), HasSubstr("web-2"));
  EXPECT_THAT(ReasonText(Web("--node-label gpu="), "NODE_LABEL_MISSING"), HasSubstr("web-1"));
}

TEST_F(Condition, ANodeConditionThatIsMissingIsNotMet) {
  const std::string flag = "--node-condition KernelDeadlock=false";
  o.SetCondition("web-1", "KernelDeadlock", "False");
  EXPECT_THAT(ReasonText(Web(flag), "NODE_CONDITION_UNMET"), HasSubstr("missing the condition"));
  o.SetCondition("web-2", "KernelDeadlock", "True");
  EXPECT_THAT(ReasonText(Web(flag), "NODE_CONDITION_UNMET"), HasSubstr("KernelDeadlock=True"));
  o.SetCondition("web-2", "KernelDeadlock", "False");
  EXPECT_THAT(Web(flag), Is(v1::READY));
}

TEST_F(Condition, IsUnknownWhereTheNodesCannotBeSeen) {
  ClusterApiObjects management(ClusterApiObjects::kV1beta2);
  management.AddWholeCluster();
  management.AddReadyNode("of-the-management-cluster", json::object());
  for (const std::string flag : {"--no-taint a", "--node-label a", "--node-condition A=True",
                                 "--daemonset a/b", "--workloads"}) {
    for (const char* target : {"md/workers ", "cluster/edge "})
      EXPECT_THAT(VerdictFor(management, target + flag), Is(v1::UNKNOWN, "NODES_NOT_VISIBLE"))
          << flag;
  }
}

TEST_F(Condition, AMalformedOneIsAUsageError) {
  for (const std::string flag :
       {"--no-taint a=b:NoSchedule", "--node-label =b", "--node-condition Ready",
        "--node-condition Ready=yes", "--daemonset cilium", "--change-within 5m"}) {
    const Outcome outcome = Rollcall("wait nodegroup/web -f - " + flag, {}, o.AsList());
    EXPECT_EQ(outcome.code, 2) << flag << outcome;
    EXPECT_THAT(outcome.err, HasSubstr(flag.substr(2, flag.find(' ') - 2)));
  }
}

class DaemonSetCondition : public Condition {
 protected:
  DaemonSetCondition() {
    AddWorkload(o, "DaemonSet", "cni", 2);
    AddRunningPod(o, "cni-a", "web-1");
  }
  v1::Verdict Check() { return Web("--daemonset shop/cni"); }
  std::string Problem() { return ReasonText(Check(), "DAEMON_POD_NOT_READY"); }
  json& PodSpec() { return o["cni"]["spec"]["template"]["spec"]; }
  void SetGeneration(const char* generation) {
    o["cni"]["metadata"]["annotations"]["deprecated.daemonset.template.generation"] = generation;
  }
};

TEST_F(DaemonSetCondition, NeedsAReadyCurrentPodOnEachNodeWhateverItsStatusSays) {
  EXPECT_THAT(Problem(), AllOf(HasSubstr("web-2"), HasSubstr("missing a pod")));
  AddRunningPod(o, "cni-b", "web-2");
  EXPECT_THAT(Check(), Is(v1::READY));
  o.SetCondition("cni-b", "Ready", "False");
  EXPECT_THAT(Problem(), HasSubstr("an unready pod"));
  o.SetCondition("cni-b", "Ready", "True");
  SetGeneration("2");
  o["cni-a"]["metadata"]["labels"].update(
      {{"pod-template-generation", "2"}, {"controller-revision-hash", "second"}});
  EXPECT_THAT(Problem(), AllOf(HasSubstr("web-2"), HasSubstr("an outdated pod")));
}

TEST_F(DaemonSetCondition, APodThatSurvivedARollbackIsCurrent) {
  SetGeneration("3");
  AddRunningPod(o, "cni-b", "web-2")["metadata"]["labels"]["pod-template-generation"] = "3";
  EXPECT_THAT(Check(), Is(v1::READY));
}

TEST_F(DaemonSetCondition, ExcusesNodesThatItShouldNotRunOn) {
  o["web-1"]["metadata"]["labels"]["gpu"] = "true";
  PodSpec()["nodeSelector"]["gpu"] = "true";
  EXPECT_THAT(Check(), Is(v1::READY));
  PodSpec().erase("nodeSelector");
  PodSpec()["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] =
      json::parse(
          R"({"nodeSelectorTerms": [{"matchExpressions": [{"key": "gpu", "operator": "Exists"}]}]})");
  EXPECT_THAT(Check(), Is(v1::READY));
  PodSpec().erase("affinity");
  Taint("dedicated", "NoSchedule");
  EXPECT_THAT(Check(), Is(v1::READY));
  PodSpec()["tolerations"] = {{{"operator", "Exists"}}};
  EXPECT_THAT(Problem(), HasSubstr("web-2"));
}

TEST_F(DaemonSetCondition, OneThatIsMissingIsNotMet) {
  EXPECT_THAT(Blockers(Web("--daemonset shop/typo")), ElementsAre("NOT_FOUND"));
}

// The workloads "cart" and "broken", of which the second is unavailable from the start.
class WorkloadsCondition : public Condition {
 protected:
  WorkloadsCondition() {
    AddWorkload(o, "StatefulSet", "cart", 2);
    SetAvailable(AddWorkload(o, "Deployment", "broken", 2), 0);
    agent = &simulation.Collect("eu", o);
    simulation.Advance(absl::Minutes(1));
  }
  void Apply() {
    simulation.Apply(*agent, o);
    simulation.Advance(absl::Seconds(30));
  }
  void UpgradeNode(const char* name) {
    o[name]["status"]["nodeInfo"]["kubeletVersion"] = "v1.33.0";
    Apply();
  }

  Simulation simulation;
  Simulation::Agent* agent = nullptr;
};

TEST_F(WorkloadsCondition, WithoutARolloutTheWaitsStartIsTheBaseline) {
  const auto waiter = simulation.Wait("nodegroup/web --workloads --node-label done");
  SetAvailable(o["cart"], 1);
  for (const char* name : {"web-1", "web-2"}) o[name]["metadata"]["labels"]["done"] = "";
  Apply();
  ASSERT_FALSE(waiter->ended());
  EXPECT_THAT(ReasonText(waiter->verdict(), "WORKLOAD_UNAVAILABLE"),
              AllOf(HasSubstr("shop/cart: 1 of 2"), Not(HasSubstr("broken"))));
  SetAvailable(o["cart"], 2);
  Apply();
  ASSERT_TRUE(waiter->ready());
  EXPECT_THAT(ReasonText(waiter->verdict(), "WORKLOAD_ALREADY_UNAVAILABLE"),
              HasSubstr("shop/broken"));
}

TEST_F(WorkloadsCondition, ALaterWaitKnowsWhatTheRolloutBrokeEvenAfterARestart) {
  UpgradeNode("web-1");
  SetAvailable(o["cart"], 1);
  UpgradeNode("web-2");
  ASSERT_EQ(simulation.Verdict("nodegroup/web").state(), v1::READY);
  simulation.RestartService();
  const v1::Verdict verdict = simulation.Verdict("nodegroup/web --workloads");
  EXPECT_THAT(Blockers(verdict), ElementsAre("WORKLOAD_UNAVAILABLE"));
  EXPECT_THAT(ReasonText(verdict, "WORKLOAD_UNAVAILABLE"),
              AllOf(HasSubstr("when the rollout began"), Not(HasSubstr("broken"))));
}

TEST_F(WorkloadsCondition, OneThatIsDeletedOrScaledToZeroIsExcused) {
  UpgradeNode("web-1");
  SetAvailable(o["cart"], 0);
  UpgradeNode("web-2");
  ASSERT_NE(simulation.Verdict("nodegroup/web --workloads").state(), v1::READY);
  o["cart"]["spec"]["replicas"] = 0;
  Apply();
  EXPECT_EQ(simulation.Verdict("nodegroup/web --workloads").state(), v1::READY);
  o.Remove("cart");
  Apply();
  EXPECT_EQ(simulation.Verdict("nodegroup/web --workloads").state(), v1::READY);
}

TEST_F(WorkloadsCondition, TheWaitsStartCountsBeforeItsTargetExists) {
  const auto waiter = simulation.Wait("nodegroup/green --workloads");
  SetAvailable(o["cart"], 1);
  Apply();
  o.AddReadyNode("green-1", {{"eks.amazonaws.com/nodegroup", "green"}});
  Apply();
  EXPECT_THAT(Blockers(waiter->verdict()), ElementsAre("WORKLOAD_UNAVAILABLE"));
}

TEST_F(WorkloadsCondition, AFinishedUpgradeDoesNotExcuseWhatBreaksLater) {
  UpgradeNode("web-1");
  UpgradeNode("web-2");
  simulation.Advance(absl::Hours(1), absl::Seconds(10));
  SetAvailable(o["broken"], 2);
  Apply();
  const auto waiter = simulation.Wait("nodegroup/web --workloads --node-label done");
  SetAvailable(o["broken"], 0);
  for (const char* name : {"web-1", "web-2"}) o[name]["metadata"]["labels"]["done"] = "";
  Apply();
  EXPECT_THAT(Blockers(waiter->verdict()), ElementsAre("WORKLOAD_UNAVAILABLE"));
}

TEST_F(WorkloadsCondition, IsUnknownWithoutThePermission) {
  agent->feed->SetCoverage("StatefulSet", v1::ScopeCoverage::FORBIDDEN);
  simulation.RunUntilIdle();
  EXPECT_EQ(simulation.Verdict("nodegroup/web").state(), v1::READY);
  EXPECT_EQ(simulation.Verdict("nodegroup/web --workloads").state(), v1::UNKNOWN);
}

TEST(ChangeWithin, EndsAWaitOnlyIfTheChangeNeverArrives) {
  ClusterApiObjects o(ClusterApiObjects::kV1beta2);
  o.AddWholeCluster();
  Simulation simulation;
  auto& agent = simulation.Collect("eu", o);
  const auto forgotten = simulation.Wait("kcp/cp --version 1.33 --change-within 2m");
  const auto slow = simulation.Wait("md/workers --version 1.33 --change-within 2m");
  simulation.Advance(absl::Seconds(110));
  EXPECT_FALSE(forgotten->ended());

  // Only a confirmation shows this change.
  o.EditVersion("workers", "v1.33.0");
  agent.feed->Set(o);
  simulation.Advance(absl::Minutes(1));
  EXPECT_FALSE(slow->ended());
  ASSERT_TRUE(forgotten->ended());
  EXPECT_EQ(forgotten->last().reasons(0).code(), "CHANGE_OVERDUE");
}

// A recording that lists `objects` an hour ago, each a millisecond after the last.
std::string Listing(const Snapshot& objects) {
  std::string lines;
  absl::Time time = Now() - absl::Hours(1);
  for (const json& object : objects.all()) {
    lines += json{{"type", "ADDED"},
                  {"time", absl::FormatTime(time += absl::Milliseconds(1), absl::UTCTimeZone())},
                  {"object", object}}
                 .dump() +
             "\n";
  }
  return lines + json{{"type", "BOOKMARK"}, {"time", kNow}, {"object", json::object()}}.dump();
}

TEST_F(Condition, ChangeWithinExitsFourOnlyForTheRequiredChange) {
  const std::string wait = "wait nodegroup/web --change-within 2m -f - ";
  EXPECT_EQ(Rollcall(wait + "--version 1.33", {}, Listing(o)).code, 4);
  AddWorkload(o, "DaemonSet", "other", 0);
  EXPECT_EQ(Rollcall(wait + "--version 1.32 --daemonset shop/cni", {}, Listing(o)).code, 3);
}

TEST_F(Condition, AReplayTakesItsBaselineAfterTheListing) {
  AddWorkload(o, "Deployment", "fine", 1);
  SetAvailable(AddWorkload(o, "Deployment", "broken", 1), 0);
  EXPECT_THAT(Rollcall("replay nodegroup/web --workloads -f -", {}, Listing(o)).out,
              AllOf(HasSubstr("WORKLOAD_ALREADY_UNAVAILABLE"), Not(HasSubstr("was available"))));
}

}  // namespace
}  // namespace rollcall::testing
