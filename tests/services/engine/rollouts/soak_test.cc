// --ready-for: what starts its clock, what restarts it, and what does not.

#include <random>

#include "services/common/times.h"
#include "tests/services/engine/clusters/fixture.h"
#include "tests/support/cloud_fixture.h"
#include "tests/support/fake_eks.h"
#include "tests/support/recordings.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

constexpr const char* kCode = "NOT_READY_LONG_ENOUGH";

class Soak : public ::testing::Test {
 protected:
  void Pass(int minutes) { simulation.Advance(absl::Minutes(minutes), absl::Seconds(15)); }
  void Apply() { simulation.Apply(*agent, o); }
  void SetReady(const std::string& node, bool ready) {
    o.SetCondition(node, "Ready", ready ? "True" : "False", "", "",
                   static_cast<int>((Now() - simulation.clock.Now()) / absl::Minutes(1)));
  }
  // For how many whole minutes the soak has run; -1 if it is not running.
  int64_t Minutes(const std::string& words = "fc/shop") {
    const v1::Verdict verdict = simulation.Verdict(words + " --ready-for 1000h");
    interruption = verdict.soak().interruption();
    if (!verdict.has_soak()) return -1;
    return (simulation.clock.Now() - FromProto(verdict.soak().since())) / absl::Minutes(1);
  }
  void RestartCollector(absl::Duration downtime) {
    simulation.Kill(*agent);
    simulation.Advance(downtime);
    agent = &simulation.Collect("shop", o);
  }

  Simulation simulation;
  Snapshot o = PlainCluster();
  Simulation::Agent* agent = &simulation.Collect("shop", o);
  std::string interruption;
};

TEST_F(Soak, CountsFromTheFirstSightingAndSaysWhenItCanPass) {
  Pass(4);
  const v1::Verdict verdict = simulation.Verdict("fc/shop --ready-for 10m");
  EXPECT_THAT(verdict, Is(v1::PROGRESSING, kCode));
  EXPECT_THAT(ReasonText(verdict, kCode), AllOf(HasSubstr(kNow), HasSubstr("first seen")));
  EXPECT_EQ(FromProto(verdict.reasons(0).not_before()), Now() + absl::Minutes(10));

  const auto wait = simulation.Wait("fc/shop --ready-for 10m");
  simulation.Advance(absl::Minutes(6) - absl::Seconds(1), absl::Seconds(15));
  EXPECT_FALSE(wait->ended());
  simulation.Advance(absl::Seconds(1));
  EXPECT_TRUE(wait->ready());
  EXPECT_TRUE(wait->last().conditions_checked());
  EXPECT_THAT(simulation.Verdict("nodegroup/web --ready-for 10m"), Is(v1::READY));
}

TEST_F(Soak, AWaveSaysWhenItsLastClusterCanPass) {
  Pass(3);
  simulation.Collect("late", PlainCluster());
  const v1::GetVerdictResponse response = simulation.GetVerdict("fc --all --ready-for 10m");
  ASSERT_EQ(response.reasons_size(), 1);
  EXPECT_THAT(response.reasons(0).message(), HasSubstr("fleetcluster/late"));
  EXPECT_EQ(FromProto(response.reasons(0).not_before()), Now() + absl::Minutes(13));
}

TEST_F(Soak, ARelapseRestartsItUnlessItsReasonIsIgnored) {
  Pass(5);
  SetReady("lone", false);
  Apply();
  Pass(1);
  EXPECT_EQ(Minutes(), -1);
  SetReady("lone", true);
  Apply();
  Pass(2);
  EXPECT_EQ(Minutes("fc/shop --for=rolled-out"), 2);
  EXPECT_EQ(interruption, "machine lone is not ready");
  EXPECT_EQ(Minutes("fc/shop --ignore NODE_NOT_READY"), 8);
  EXPECT_EQ(Minutes("nodegroup/web"), 8);
}

TEST_F(Soak, AWarningRestartsItOnlyForThoseWhoBlockOnIt) {
  Pass(5);
  for (const char* status : {"True", "False"}) {
    o.SetCondition("lone", "DiskPressure", status);
    Apply();
  }
  EXPECT_EQ(Minutes(), 5);
  EXPECT_EQ(Minutes("fc/shop --block-on NODE_PROBLEM"), 0);
}

TEST_F(Soak, TimeOnAnotherVersionDoesNotCountEvenIfThatPoolIsGone) {
  o.AddReadyNode("blue-1", {{kGroupLabel, "blue"}}, "v1.32.0");
  Apply();
  Pass(5);
  o.Remove("blue-1");
  Apply();
  Pass(2);
  EXPECT_EQ(Minutes("fc/shop --version 1.32"), 7);
  EXPECT_EQ(Minutes("fc/shop --version 1.32.1"), 2);
  EXPECT_EQ(interruption, "some of it ran v1.32.0");
}

TEST_F(Soak, ScalingRestartsItOnlyForTheGoalReady) {
  ClusterApiObjects managed(ClusterApiObjects::kV1beta2);
  managed.AddWholeCluster();
  auto& manager = simulation.Collect("mgmt", managed);
  Pass(5);
  for (int size = 4; size < 12; ++size) {
    managed.Edit("workers", {{"replicas", size}});
    simulation.Apply(manager, managed);
    managed.Edit("workers-a", {{"replicas", size}});
    const std::string machine = absl::StrCat("workers-a-", size);
    managed.AddMachine("workers-a", machine);
    managed.MakeProvisioning(machine, 0);
    simulation.Apply(manager, managed);
    managed.Remove(machine);
    managed.AddMachine("workers-a", machine);
    for (const char* pool : {"workers", "workers-a"}) managed.SetCounters(pool, size, size, size);
    simulation.Apply(manager, managed);
  }
  EXPECT_EQ(Minutes("fc/edge"), 0);
  EXPECT_EQ(Minutes("fc/edge --for=rolled-out --version 1.31"), 5);
  EXPECT_EQ(Minutes("md/workers --for=rolled-out --generation 1"), 5);
  EXPECT_EQ(Minutes("md/workers --for=rolled-out --generation 9"), 0);

  managed["MachineDeployment/workers"]["metadata"]["annotations"]["commit"] = "abc";
  simulation.Apply(manager, managed);
  EXPECT_EQ(Minutes("md/workers --for=rolled-out --annotation commit=abc"), 0);
}

TEST_F(Soak, ANewNodeIsScalingUnlessItNeverBecomesReady) {
  const auto add_node = [this](const std::string& name) {
    o.AddReadyNode(name, {{kGroupLabel, "web"}})["metadata"]["creationTimestamp"] =
        FormatUtc(simulation.clock.Now());
    SetReady(name, false);
    Apply();
  };
  Pass(5);
  add_node("web-3");
  Pass(1);
  SetReady("web-3", true);
  Apply();
  EXPECT_EQ(Minutes("fc/shop --for=rolled-out"), 6);
  EXPECT_EQ(Minutes("nodegroup/web --for=rolled-out"), 6);
  EXPECT_EQ(Minutes(), 0);

  add_node("web-4");
  Pass(16);
  o.Remove("web-4");
  Apply();
  EXPECT_EQ(Minutes("fc/shop --for=rolled-out"), 0);
}

TEST_F(Soak, TheRemovalOfAPoolsLastNodeIsScaling) {
  o.AddReadyNode("gpu-1", {{kGroupLabel, "gpu"}});
  Apply();
  Pass(5);
  o["gpu-1"]["spec"]["taints"] = {
      {{"key", "ToBeDeletedByClusterAutoscaler"}, {"effect", "NoSchedule"}}};
  Apply();
  Pass(1);
  o.Remove("gpu-1");
  Apply();
  EXPECT_EQ(Minutes("fc/shop --for=rolled-out"), 6);
}

TEST_F(Soak, AControllerThatLagsRestartsItOnlyIfThatLasts) {
  ClusterApiObjects managed(ClusterApiObjects::kV1beta2);
  managed.AddWholeCluster();
  auto& manager = simulation.Collect("mgmt", managed);
  const auto lag_for = [&](absl::Duration duration) {
    json& pool = managed["MachineDeployment/workers"];
    const int generation = pool["metadata"]["generation"].get<int>() + 1;
    pool["metadata"]["generation"] = generation;
    simulation.Apply(manager, managed);
    EXPECT_EQ(Minutes("md/workers --for=rolled-out"), -1);
    simulation.Advance(duration, absl::Seconds(10));
    pool["status"]["observedGeneration"] = generation;
    for (json& condition : pool["status"]["conditions"])
      condition["observedGeneration"] = generation;
    simulation.Apply(manager, managed);
  };
  Pass(5);
  lag_for(absl::Seconds(10));
  EXPECT_EQ(Minutes("md/workers --for=rolled-out"), 5);
  lag_for(absl::Minutes(2));
  Pass(1);
  lag_for(absl::Seconds(10));
  EXPECT_EQ(Minutes("md/workers --for=rolled-out"), 1);
}

TEST_F(Soak, SurvivesAnOutageOfTheServiceAndAFrozenCollector) {
  Pass(5);
  simulation.RestartService(absl::Minutes(10));
  EXPECT_EQ(Minutes(), 15);
  EXPECT_EQ(Must(simulation.engine().ListSources({})).sources(0).gaps(), 0);
  agent->frozen = true;
  simulation.Advance(absl::Seconds(41));
  agent->frozen = false;
  simulation.Advance(absl::Seconds(19));
  EXPECT_EQ(Minutes(), 16);
  EXPECT_EQ(Must(simulation.engine().ListSources({})).sources(0).gaps(), 1);
}

TEST_F(Soak, SeesARelapseThatCameAndWentDuringAnOutageOfTheService) {
  Pass(5);
  simulation.while_stopped = [this] {
    for (const bool ready : {false, true}) {
      o.SetCondition("web-1", "Ready", ready ? "True" : "False", "KubeletReady", "", kADay);
      agent->feed->Set(o);
      agent->feed->Deliver();
    }
  };
  simulation.RestartService(absl::Minutes(10));
  EXPECT_EQ(Minutes("fc/shop --for=rolled-out"), 0);
  EXPECT_EQ(interruption, "machine web-1 is not ready");
  EXPECT_EQ(Minutes("nodegroup/web"), 0);
}

TEST_F(Soak, ALongGapRestartsIt) {
  Pass(5);
  RestartCollector(absl::Seconds(45));
  Pass(1);
  EXPECT_EQ(Minutes("fc/shop --for=rolled-out"), 1);
  EXPECT_THAT(interruption, HasSubstr("source shop was not observed for"));
}

TEST_F(Soak, AGapInARunningCollectorIsLongOnlyOnceItsEvidenceWouldBeStale) {
  Pass(5);
  for (const auto& [gap, minutes] :
       {std::pair(absl::Minutes(1), 5), std::pair(absl::Minutes(4), 0)}) {
    agent->feed->Deliver(simulation.clock.Now() - gap);
    simulation.Advance(absl::Seconds(11));
    EXPECT_EQ(Minutes("fc/shop --for=rolled-out"), minutes);
  }
}

TEST_F(Soak, AGapThatIsOverIsNotBlamedForLaterChanges) {
  RestartCollector(absl::Seconds(5));
  Pass(1);
  SetReady("web-1", true);
  Apply();
  Pass(4);
  agent->frozen = true;
  simulation.Advance(absl::Seconds(41));
  o.AddReadyNode("web-3", {{kGroupLabel, "web"}});
  agent->frozen = false;
  Apply();
  EXPECT_EQ(Minutes("nodegroup/web --for=rolled-out"), 5);
}

TEST_F(Soak, AShortGapRestartsItOnlyForWhatChangedInIt) {
  o.AddReadyNode("api-1", {{kGroupLabel, "api"}});
  Apply();
  Pass(5);
  RestartCollector(absl::Seconds(5));
  EXPECT_EQ(Minutes(), 5);

  o.AddReadyNode("web-3", {{kGroupLabel, "web"}});
  RestartCollector(absl::Seconds(5));
  EXPECT_EQ(Minutes("nodegroup/web"), 0);
  EXPECT_EQ(Minutes("nodegroup/web --for=rolled-out"), 5);

  SetReady("web-1", true);  // It has been something else in between.
  RestartCollector(absl::Seconds(5));
  EXPECT_EQ(Minutes("nodegroup/web --for=rolled-out"), 0);
  EXPECT_EQ(Minutes("nodegroup/api"), 5);
}

TEST_F(Soak, SaysSoWhereTheHistoryCannotAnswer) {
  SetReady("lone", false);
  Apply();
  EXPECT_THAT(ReasonText(simulation.Verdict("fc/shop --exclude node/lone --ready-for 1s"), kCode),
              HasSubstr("ask about the pools that matter"));
  for (const char* words :
       {"node/lone", "fc/shop --workloads", "fc/shop --min-ready 1", "fc/shop --for=deleted"})
    EXPECT_ANY_THROW(ParseRequest(absl::StrCat(words, " --ready-for 1h"))) << words;
}

// The truth is kept by asking the same question after every change.
TEST_F(Soak, NeverStartsBeforeTheLastMomentAtWhichTheQuestionFailed) {
  const std::vector<std::string> questions = {
      "fc/shop", "fc/shop --for=rolled-out", "fc/shop --version 1.32.1",
      "fc/shop --ignore NODE_CORDONED", "nodegroup/web --for=rolled-out --block-on NODE_PROBLEM"};
  std::vector<absl::Time> ready_since(questions.size(), Now());
  std::mt19937 random(20);
  int running = 0;
  for (int step = 0; step < 60; ++step) {
    simulation.Advance(absl::Seconds(10), absl::Seconds(10));
    const std::string node = std::array{"web-1", "web-2", "lone"}[random() % 3];
    switch (random() % 9) {
      case 0:
        SetReady(node, false);
        break;
      case 1:
        o[node]["spec"]["unschedulable"] = true;
        break;
      case 2:
        SetKubelet(o, node, random() % 2 == 0 ? "v1.32.0" : "v1.31.0");
        break;
      case 3:
        o.SetCondition(node, "DiskPressure", "True");
        break;
      case 4:
        o["web-1"]["spec"]["taints"] = {
            {{"key", "ToBeDeletedByClusterAutoscaler"}, {"effect", "NoSchedule"}}};
        break;
      default:
        o = PlainCluster();
    }
    Apply();
    const absl::Time changed_at = simulation.clock.Now();
    for (size_t i = 0; i < questions.size(); ++i) {
      const v1::Verdict verdict = simulation.Verdict(questions[i] + " --ready-for 1000h");
      if (Blockers(verdict) != std::vector<std::string>{kCode}) {
        ready_since[i] = absl::InfiniteFuture();
        continue;
      }
      ready_since[i] = std::min(ready_since[i], changed_at);
      ASSERT_EQ(FromProto(verdict.soak().since()), ready_since[i])
          << questions[i] << ", step " << step;
      ++running;
    }
  }
  EXPECT_GT(running, 100);
}

// Whether the soak under --for=rolled-out that ran before the recording's change runs after it.
bool SurvivesIn(const std::string& recording, const std::string& target) {
  const std::vector<v1::Verdict> verdicts =
      Replay(recording, target + " --for=rolled-out --ready-for 100h");
  const v1::Soak& before = verdicts.at(TruthOf(recording)["starts_at"].get<int>() - 1).soak();
  EXPECT_TRUE(before.has_since() && verdicts.back().has_soak()) << recording;
  return FromProto(verdicts.back().soak().since()) == FromProto(before.since());
}

TEST(RecordedSoak, SurvivesScalingAndEditsThatReplaceNothing) {
  for (const char* recording :
       {"cluster-api/v1beta1-scale-down", "cluster-api/v1beta2-scale-down",
        "control-planes/v1beta2-md-labels-only", "control-planes/v1beta2-mp-scale-up",
        "control-planes/v1beta2-mp-scale-up-machines", "karpenter/scale-from-zero",
        "openshift/set-scale-up", "openshift/set-scale-down-drain"})
    EXPECT_TRUE(SurvivesIn(recording, "fc --all")) << recording;
}

TEST(RecordedSoak, DoesNotSurviveARolloutOrARepair) {
  for (const char* recording :
       {"cluster-api/v1beta1-template-change", "control-planes/v1beta2-kcp-component-crash",
        "control-planes/v1beta2-md-remediation", "control-planes/v1beta2-mp-upgrade",
        "karpenter/drift", "openshift/pool-edit-config"})
    EXPECT_FALSE(SurvivesIn(recording, "fc --all")) << recording;
}

class CloudSoak : public CloudFixture {
 protected:
  CloudSoak() { StartCloud(eks.Apis(simulation.clock)); }
  v1::State Gate() { return Status("fc/shop --ready-for 5m").state(); }

  FakeEks eks;
};

TEST_F(CloudSoak, StartsAgainWhenTheNodesAreFirstSeen) {
  PassMinutes(6);
  EXPECT_EQ(Gate(), v1::READY);
  for (const char* node : {"web-1", "web-2", "batch-1", "batch-2"}) AddEksNode(nodes, node);
  Link("SHOP111122223333.eu-west-1.eks.test:443");
  EXPECT_THAT(Status("fc/shop --ready-for 5m"), Is(v1::PROGRESSING, kCode));
  PassMinutes(5);
  EXPECT_EQ(Gate(), v1::READY);
}

TEST_F(CloudSoak, SeesARelapseOfANodeWhileTheCloudCannotBeRead) {
  for (const char* node : {"web-1", "web-2", "batch-1", "batch-2"}) AddEksNode(nodes, node);
  Link("SHOP111122223333.eu-west-1.eks.test:443");
  PassMinutes(6);
  const auto fail_a_poll = [this](bool with_relapse) {
    eks.faults["/shop/node-groups/batch"].assign(1000, FakeEks::Error(500, "ServerException"));
    EXPECT_THAT(Status("fc/shop"), Is(v1::UNKNOWN, "SOURCE_UNREACHABLE"));
    for (const char* status : {with_relapse ? "False" : "True", "True"}) {
      nodes["web-1"]["status"]["conditions"][0]["status"] = status;
      simulation.Apply(*inside, nodes);
    }
    eks.faults.clear();
  };
  fail_a_poll(/*with_relapse=*/false);
  EXPECT_EQ(Gate(), v1::READY);
  fail_a_poll(/*with_relapse=*/true);
  EXPECT_EQ(Gate(), v1::PROGRESSING);
}

TEST_F(CloudSoak, SurvivesAResize) {
  PassMinutes(6);
  json& update =
      eks.shop().AddUpdate("web", "InProgress", 0, {{"DesiredSize", "3"}}, "ConfigUpdate");
  EXPECT_THAT(Status("fc/shop --for=rolled-out"), Is(v1::PROGRESSING, "BEING_CHANGED"));
  update["status"] = "Successful";
  EXPECT_THAT(Status("fc/shop --for=rolled-out --ready-for 5m"), Is(v1::READY));
  EXPECT_EQ(Gate(), v1::PROGRESSING);
}

}  // namespace
}  // namespace rollcall::testing
