// HyperShift's NodePool and Gardener's MachineDeployment, and the names that they share.

#include "tests/support/karpenter_objects.h"
#include "tests/support/process.h"
#include "tests/support/simulation.h"

namespace rollcall::testing {
namespace {

using ::testing::HasSubstr;

json& AddHostedPool(Snapshot& objects, const std::string& name) {
  return objects.AddObject("hypershift.openshift.io/v1beta1", "NodePool", name, R"({
    "spec": {"clusterName": "pike", "replicas": 2, "release": {"image": "release:4.18.9-multi"}},
    "status": {"replicas": 2, "version": "4.18.9", "conditions": [
      {"type": "Ready", "status": "True", "observedGeneration": 1},
      {"type": "UpdatingVersion", "status": "False", "observedGeneration": 1},
      {"type": "UpdatingConfig", "status": "False", "observedGeneration": 1}]}})",
                           "clusters");
}

class HyperShiftTrap : public ::testing::Test {
 protected:
  HyperShiftTrap() : pool(AddHostedPool(o, "pike-a")) {}
  v1::Verdict Pool(const std::string& flags = "") {
    return VerdictFor(o, "nodepool/pike-a" + flags);
  }
  void Set(const char* type, const char* status, const char* reason = "AsExpected") {
    PutCondition(
        pool["status"],
        {{"type", type}, {"status", status}, {"reason", reason}, {"observedGeneration", 1}});
  }

  Snapshot o;
  json& pool;
};

TEST_F(HyperShiftTrap, AFinishedPoolIsReadyOnItsRelease) {
  EXPECT_THAT(Pool(" --version 4.18"), Is(v1::READY, "EVIDENCE_LIMITED"));
  EXPECT_NE(Pool(" --version 4.19").state(), v1::READY);
}

TEST_F(HyperShiftTrap, ReadyStaysTrueDuringAnUpdate) {
  Set("UpdatingConfig", "True");
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING, "BEING_CHANGED"));
  Set("UpdatingConfig", "False", "InplaceUpgradeFailed");
  EXPECT_THAT(ReasonText(Pool(), "BEING_CHANGED"), HasSubstr("InplaceUpgradeFailed"));
}

TEST_F(HyperShiftTrap, TheConditionsAreOfAnEarlierSpec) {
  pool["metadata"]["generation"] = 2;
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING, "GENERATION_NOT_OBSERVED"));
}

TEST_F(HyperShiftTrap, APauseHidesALaterChangeOfPlatform) {
  Set("ReconciliationActive", "False");
  const auto edit = [this](int generation) {
    pool["metadata"]["generation"] = generation;
    for (json& condition : pool["status"]["conditions"]) {
      if (condition["type"] != "Ready") condition["observedGeneration"] = generation;
    }
  };
  edit(2);
  EXPECT_THAT(Pool(), Is(v1::READY, "PAUSED"));
  edit(3);
  EXPECT_THAT(Pool(), Is(v1::HELD, "PAUSED"));
}

TEST_F(HyperShiftTrap, TheUsersOwnJqDefinitionsChangeNothing) {
  const Scratch home;
  home.Write(".jq", "def select(f): empty;");
  Set("UpdatingConfig", "True");
  Process status(RollcallCommand("status np/pike-a -f -"), {"HOME=" + home.Path("")}, o.AsList());
  EXPECT_THAT(status.Finish().out, HasSubstr("BEING_CHANGED"));
}

TEST_F(HyperShiftTrap, ASilentSourceMayHaveTheReleasedKindOfThatName) {
  o.Patch("pike-a", R"({"spec": {"replicas": 0}, "status": {"replicas": 0}})");
  Simulation simulation;
  simulation.Collect("management", o);
  auto& other = simulation.Collect("prod", KarpenterObjects());
  EXPECT_EQ(simulation.GetVerdict("nodepool/pike-a -n clusters").state(), v1::READY);
  other.frozen = true;
  simulation.Advance(absl::Minutes(2));
  EXPECT_EQ(simulation.GetVerdict("nodepool/pike-a -n clusters").state(), v1::UNKNOWN);
  EXPECT_EQ(simulation.GetVerdict("np/pike-a -n clusters").state(), v1::READY);
}

TEST_F(HyperShiftTrap, AnEmptyPoolIsNeverReadyByItsOwnCondition) {
  o.Patch("pike-a", R"({"spec": {"replicas": 0}, "status": {"replicas": 0}})");
  Set("AllMachinesReady", "False", "NotFound");
  EXPECT_THAT(Pool(), Is(v1::READY));
}

class GardenerTrap : public ::testing::Test {
 protected:
  GardenerTrap() {
    o.AddObject("machine.sapcloud.io/v1alpha1", "MachineDeployment", "cpu", R"({
      "spec": {"replicas": 1, "template": {"spec": {"class": {"name": "new"}}}},
      "status": {"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "availableReplicas": 1}})",
                "shoot");
    AddMachine("cpu-1");
  }
  void AddMachine(const std::string& name) {
    o.AddObject("machine.sapcloud.io/v1alpha1", "Machine", name, R"({
      "metadata": {"labels": {"name": "cpu"}}, "spec": {"class": {"name": "new"}},
      "status": {"currentStatus": {"phase": "Running"}}})",
                "shoot");
  }
  v1::Verdict Pool() { return VerdictFor(o, "md/cpu"); }

  Snapshot o;
};

TEST_F(GardenerTrap, TheCountersHideAnOldOrFailedMachine) {
  EXPECT_THAT(Pool(), Is(v1::READY));
  o["cpu-1"]["spec"]["class"]["name"] = "old";
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING, "MACHINES_OUTDATED"));
  o.Patch(
      "cpu-1",
      R"({"status": {"currentStatus": {"phase": "Failed"}, "lastOperation": {"description": "no quota"}}})");
  EXPECT_THAT(ReasonText(Pool(), "MACHINE_FAILED"), HasSubstr("no quota"));
}

TEST_F(GardenerTrap, TheCountersLeaveOutAMachineThatIsStillDraining) {
  AddMachine("cpu-0");
  o.BeginDeletion("cpu-0");
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING, "MACHINE_DELETING"));
}

TEST_F(GardenerTrap, APoolOfZeroOmitsEveryCount) {
  o.Patch(
      "cpu",
      R"({"spec": {"replicas": null}, "status": {"replicas": null, "updatedReplicas": null, "availableReplicas": null}})");
  o.RemoveKind("Machine");
  EXPECT_THAT(Pool(), Is(v1::READY));
}

TEST_F(GardenerTrap, StallsAndKeepsItsRolloutLikeAnyPool) {
  Simulation simulation;
  auto& agent = simulation.Collect("seed", o);
  o["cpu"]["spec"]["template"]["spec"]["class"]["name"] = "newer";
  agent.feed->Set(o);
  const auto waiter = simulation.Wait("md/cpu -n shoot");
  EXPECT_FALSE(waiter->ended()) << "the confirmation shows the edit";
  simulation.Advance(absl::Minutes(16));
  EXPECT_EQ(waiter->verdict().state(), v1::STALLED);
  o["cpu-1"]["spec"]["class"]["name"] = "newer";
  simulation.Apply(agent, o);
  EXPECT_TRUE(waiter->ready());
  EXPECT_GE(simulation.History("md/cpu -n shoot").size(), 4);
}

TEST(SharedName, MeansTheReleasedKindWhereThatHasSuchAnObject) {
  KarpenterObjects o;
  AddHostedPool(o, "general")["metadata"]["uid"] = "hosted";
  AddHostedPool(o, "pike-a");
  Simulation simulation;
  simulation.Collect("eu", o);
  const auto groups = [&](const std::string& words) {
    std::vector<std::string> found;
    for (const auto& response : {EvaluateText(o.AsList(), words), simulation.GetVerdict(words)}) {
      for (const v1::Verdict& verdict : response.verdicts())
        found.push_back(verdict.object().group());
    }
    return found;
  };
  const std::vector<std::string> karpenter(2, "karpenter.sh");
  const std::vector<std::string> hypershift(2, "hypershift.openshift.io");
  EXPECT_EQ(groups("nodepool/general -n clusters"), karpenter);
  EXPECT_EQ(groups("nodepools --all -A"), karpenter);
  EXPECT_EQ(groups("nodepool/pike-a -n clusters"), hypershift);
  EXPECT_EQ(groups("nodepool.hypershift.openshift.io/general -n clusters"), hypershift);
}

}  // namespace
}  // namespace rollcall::testing
