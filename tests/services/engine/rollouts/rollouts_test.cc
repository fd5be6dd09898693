#include <absl/strings/str_replace.h>

#include "clients/local/local_clients.h"
#include "services/common/files.h"
#include "services/common/times.h"
#include "services/engine/rollouts/causes.h"
#include "services/providers/builtin.h"
#include "tests/support/fake_gke.h"
#include "tests/support/openshift_objects.h"
#include "tests/support/process.h"
#include "tests/support/recordings.h"
#include "tests/support/simulation.h"
#include "tests/support/workload_objects.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Rollout = v1::Rollout;

// For example, "UPGRADE v1>v2 3>3 FINISHED".
std::string Summary(const Rollout& rollout) {
  return absl::StrCat(
      Rollout::Kind_Name(rollout.kind()), " ", rollout.from_version(), ">", rollout.to_version(),
      " ", rollout.from_size(), ">", rollout.to_size(), " ",
      rollout.has_end_time() ? Rollout::Outcome_Name(rollout.outcome()) : "running");
}

std::vector<std::string> Summaries(const std::vector<Rollout>& rollouts) {
  std::vector<std::string> summaries;
  absl::c_transform(rollouts, std::back_inserter(summaries), Summary);
  return summaries;
}

const v1::Lane& LaneOf(const Rollout& rollout, const std::string& name) {
  for (const v1::Lane& lane : rollout.timeline().machines()) {
    if (lane.machine().name() == name) return lane;
  }
  throw std::runtime_error("no lane for " + name + " in " + rollout.DebugString());
}

std::vector<Rollout> RolloutsIn(const std::string& name) {
  const json truth =
      json::parse(ReadFile(SourcePath("tests/data/recordings/" + name + ".truth.json")));
  v1::ListRolloutsRequest request;
  *request.mutable_target() = ParseRequest(truth["target"]).targets(0);
  auto playback = Must(Playback::Start(ReadText(Must(ReadTextFile(RecordingPath(name)))),
                                       BuiltinProviders(), Now(), std::nullopt));
  const auto response =
      Must(NewFileClient(std::move(playback), BuiltinProviders())->ListRollouts(request));
  return {response.rollouts().begin(), response.rollouts().end()};
}

TEST(RecordedRollouts, AreEachOneRolloutOfTheRightKind) {
  std::map<std::string, std::string> expected = {
      {"field/surge-with-failed-machine",
       "TEMPLATE_CHANGE v1.28.9+rke2r1>v1.28.9+rke2r1 4>4 FINISHED"},
      {"karpenter/drift", "TEMPLATE_CHANGE v1.34.0>v1.34.0 3>3 FINISHED"},
      {"karpenter/limits", "SCALE v1.34.0>v1.34.0 2>4 FINISHED"},
      {"karpenter/never-registers", "SCALE v1.34.0>v1.34.0 0>2 FINISHED"},
      {"karpenter/scale-from-zero", "SCALE v1.34.0>v1.34.0 0>2 FINISHED"}};
  for (const auto& [api, from, to] :
       {std::tuple("v1beta1", "v1.30.5", "v1.31.1"), {"v1beta2", "v1.33.5", "v1.34.1"}}) {
    const auto add = [&, api = api, from = from, to = to](const char* name, const char* summary) {
      expected[absl::StrCat("cluster-api/", api, "-", name)] =
          absl::StrReplaceAll(summary, {{"old", from}, {"new", to}});
    };
    for (const char* name : {"drain-blocked", "long-name", "node-never-joins", "rolling-upgrade"})
      add(name, "UPGRADE old>new 3>3 FINISHED");
    add("create", "CREATE >old 0>3 FINISHED");
    add("scale-down", "SCALE old>old 4>2 FINISHED");
    add("template-change", "TEMPLATE_CHANGE old>old 3>3 FINISHED");
  }
  for (const auto& [name, summary] : expected)
    EXPECT_THAT(Summaries(RolloutsIn(name)), ElementsAre(summary)) << name;
}

TEST(RecordedRollouts, ShowTheTenMinutesLostToOneMachine) {
  const Rollout rollout = RolloutsIn("field/surge-with-failed-machine").at(0);
  const v1::Lane& failed = LaneOf(rollout, "edge-md0-new22-fffff");
  EXPECT_TRUE(failed.added() && failed.removed());
  EXPECT_EQ(failed.provisioning().seconds(), 143);
  EXPECT_EQ(failed.failed().seconds(), 600);
  EXPECT_EQ(failed.deleting().seconds(), 5);
  EXPECT_EQ(absl::c_count_if(rollout.timeline().machines(),
                             [](const auto& lane) { return lane.has_lost(); }),
            1);
  EXPECT_EQ(rollout.timeline().machines_size(), 9);

  for (const char* words : {"rollouts", "rollouts md/edge-md0"}) {
    EXPECT_THAT(Rollcall(words, {"-f", RecordingPath("field/surge-with-failed-machine")}).out,
                HasSubstr("10 min lost to edge-md0-new22-fffff (failed)"));
  }
}

// They are computed apart: one while the rollout runs, and one from its stored machine lists.
TEST(RecordedRollouts, HaveTheLossesThatTheirTimelinesShow) {
  int compared = 0;
  for (const std::string& name : Recordings({"cluster-api", "field", "karpenter"})) {
    for (const Rollout& rollout : RolloutsIn(name)) {
      std::map<std::string, int64_t> recorded;
      std::map<std::string, int64_t> shown;
      for (const v1::Loss& loss : rollout.losses()) {
        if (loss.machine_count() > 0) recorded[loss.machine()] += loss.duration().seconds();
      }
      for (const v1::Loss& loss : LossesIn(rollout.timeline()))
        shown[loss.machine()] = loss.duration().seconds();
      EXPECT_EQ(recorded, shown) << name;
      compared += static_cast<int>(shown.size());
    }
  }
  EXPECT_GT(compared, 3);
}

class Rollouts : public ::testing::Test {
 protected:
  Rollouts() {
    o.AddWholeCluster();
    agent = &simulation.Collect("eu", o);
  }

  void ApplyAndAdvance(absl::Duration time, const Snapshot* objects = nullptr) {
    simulation.Apply(*agent, objects != nullptr ? *objects : o);
    simulation.Advance(time, absl::Seconds(10));
  }
  void Upgrade(const std::string& version, const std::string& new_set) {
    o.EditVersion("workers", version);
    o.AddSet("workers", set = new_set, 0);
    ApplyAndAdvance(absl::Seconds(10));
  }
  // Takes 100 seconds.
  void Add(const std::string& machine) {
    o.AddMachine(set, machine);
    const json finished = o[machine];
    o.MakeProvisioning(machine, 0);
    ApplyAndAdvance(absl::Seconds(100));
    o[machine] = finished;
  }
  void Drain(const std::string& machine, absl::Duration time = absl::Seconds(20)) {
    o.MakeDraining(machine, "", 0);
    ApplyAndAdvance(time);
    o.Remove(machine);
  }
  void Replace(const std::string& old_set, int first, int last) {
    for (int i = first; i <= last; ++i) {
      Add(absl::StrCat(set, "-", i));
      Drain(absl::StrCat(old_set, "-", i));
    }
    if (last == 2) {
      o.Remove(old_set);
      o[set]["spec"]["replicas"] = 3;
      o.SetCounters(set, 3, 3, 3);
    }
    ApplyAndAdvance({});
  }
  std::vector<Rollout> List(const std::string& words = "md/workers", int page_size = 1) {
    v1::ListRolloutsRequest request;
    if (!words.empty()) *request.mutable_target() = ParseRequest(words).targets(0);
    request.set_page_size(page_size);
    std::vector<Rollout> all;
    do {
      const auto page = Must(ListRollouts(simulation.history_reader(), request));
      all.insert(all.end(), page.rollouts().begin(), page.rollouts().end());
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty());
    return all;
  }
  v1::Verdict Verdict() { return simulation.Verdict("md/workers --stall-after 24h"); }

  ClusterApiObjects o{ClusterApiObjects::kV1beta2};
  Simulation simulation;
  Simulation::Agent* agent = nullptr;
  std::string set = "workers-a";
};

TEST_F(Rollouts, AreNotStartedByAnEditThatChangesNoMachine) {
  o.Edit("workers", {{"minReadySeconds", 5}}, /*observed=*/false);
  ApplyAndAdvance(absl::Seconds(10));
  ASSERT_THAT(Verdict(), Is(v1::PROGRESSING));
  o.Edit("workers", json::object());
  ApplyAndAdvance(absl::Seconds(10));
  ASSERT_THAT(Verdict(), Is(v1::READY));
  EXPECT_THAT(List(""), IsEmpty());
}

TEST_F(Rollouts, RecognizeARepairAndListBothItsMachines) {
  o.MakeFailed("workers-a-1", "the instance is gone");
  ApplyAndAdvance(absl::Minutes(2));
  o.Remove("workers-a-1");
  Add("successor");
  ApplyAndAdvance({});
  ASSERT_THAT(Summaries(List("")), ElementsAre("REPAIR v1.31.4>v1.31.4 3>3 FINISHED"));
  EXPECT_EQ(LaneOf(List()[0], "workers-a-1").lost().seconds(), 120);
  EXPECT_EQ(LaneOf(List()[0], "successor").provisioning().seconds(), 100);
}

TEST_F(Rollouts, EndAsSupersededOrWithTheirPoolAndSurviveRestarts) {
  Upgrade("v1.32.1", "workers-b");
  Replace("workers-a", 0, 0);
  simulation.RestartService();
  EXPECT_THAT(Summaries(List()), ElementsAre("UPGRADE v1.31.4>v1.32.1 3>3 running"));
  Upgrade("v1.32.2", "workers-c");
  o.Remove("workers");
  ApplyAndAdvance(absl::Seconds(10));
  EXPECT_THAT(Summaries(List()), ElementsAre("UPGRADE v1.31.4>v1.32.2 3>3 POOL_DELETED",
                                             "UPGRADE v1.31.4>v1.32.1 3>3 SUPERSEDED"));
  EXPECT_NEAR(LaneOf(List()[1], "workers-a-0").draining().seconds(), 20, 1);
  EXPECT_GT(List("cluster/edge").size(), 2) << "its own upgrades, and its pools'";
}

TEST_F(Rollouts, ThatAreRevertedAreNotFinishedAndUpdateNothing) {
  o.EditVersion("workers", "v1.32.1");
  ApplyAndAdvance(absl::Seconds(30));
  o.EditVersion("workers", ClusterApiObjects::kOld);
  ApplyAndAdvance(absl::Seconds(10));
  ASSERT_THAT(Summaries(List()), ElementsAre("UPGRADE v1.31.4>v1.32.1 3>3 SUPERSEDED"));
  EXPECT_FALSE(LaneOf(List()[0], "workers-a-0").machine().up_to_date());
}

TEST_F(Rollouts, AreSupersededByARollbackThoughFewerMachinesAreThenOutdated) {
  OpenShiftObjects openshift;
  agent = &simulation.Collect("shift", openshift);
  const json spec = openshift["MachineConfigPool/worker"]["spec"];
  openshift.Retarget("worker");
  ApplyAndAdvance(absl::Seconds(10), &openshift);
  openshift.SetNodeConfig("node-worker-a-0", "rendered-worker-2", "rendered-worker-2");
  ApplyAndAdvance(absl::Seconds(10), &openshift);
  json& pool = openshift["MachineConfigPool/worker"];
  pool["spec"] = spec;
  pool["metadata"]["generation"] = pool["status"]["observedGeneration"] = 99;
  ApplyAndAdvance(absl::Seconds(10), &openshift);
  EXPECT_THAT(Summaries(List("mcp/worker")),
              ElementsAre(HasSubstr("running"), HasSubstr("SUPERSEDED")));
}

TEST_F(Rollouts, ShowAGapAndAttributeItToNoMachine) {
  Upgrade("v1.32.1", "workers-b");
  Replace("workers-a", 0, 1);
  Add("workers-b-2");
  o.MakeDraining("workers-a-2");
  ApplyAndAdvance(absl::Seconds(10));
  agent->stream.reset();
  simulation.Advance(absl::Minutes(10), absl::Seconds(10));
  o.Remove("workers-a-2");
  simulation.Reconnect(*agent);
  Replace("workers-a", 3, 2);

  const Rollout rollout = List().at(0);
  EXPECT_EQ(rollout.outcome(), Rollout::FINISHED);
  ASSERT_EQ(rollout.timeline().gaps_size(), 1);
  const v1::Period& gap = rollout.timeline().gaps(0);
  EXPECT_NEAR(gap.end_time().seconds() - gap.start_time().seconds(), 600, 10);
  EXPECT_FALSE(LaneOf(rollout, "workers-a-2").has_lost());
  EXPECT_THAT(rollout.losses(), IsEmpty());
  EXPECT_NEAR(rollout.unobserved().seconds(), 600, 10);
}

TEST_F(Rollouts, ThatRanEntirelyDuringAGapAreStillRecorded) {
  agent->stream.reset();
  agent->frozen = true;
  simulation.Advance(absl::Minutes(1));
  Upgrade("v1.32.1", "workers-b");
  Replace("workers-a", 0, 2);
  simulation.Collect("eu", o);
  ASSERT_THAT(Summaries(List()), ElementsAre("UPGRADE v1.31.4>v1.32.1 3>3 FINISHED"));
  EXPECT_TRUE(List()[0].start_unobserved());
  EXPECT_EQ(List()[0].timeline().gaps_size(), 1);
}

TEST_F(Rollouts, HaveAnEstimateAfterOneMachineOrAnEarlierRollout) {
  const auto expect_finish_in = [this](absl::Duration left) {
    const v1::Estimate estimate = Verdict().estimated_finish();
    const absl::Time finish = simulation.clock.Now() + left;
    EXPECT_LT(FromProto(estimate.earliest()), finish);
    EXPECT_GT(FromProto(estimate.latest()), finish);
    EXPECT_LT(absl::AbsDuration(FromProto(estimate.likely()) - finish), left / 10);
  };
  Upgrade("v1.32.1", "workers-b");
  EXPECT_FALSE(Verdict().has_estimated_finish());
  Replace("workers-a", 0, 0);
  expect_finish_in(absl::Seconds(240));
  Replace("workers-a", 1, 2);
  EXPECT_FALSE(Verdict().has_estimated_finish());

  simulation.RestartService();
  Upgrade("v1.32.2", "workers-c");
  expect_finish_in(absl::Seconds(360));
  o.Edit("workers", {{"paused", true}});
  ApplyAndAdvance(absl::Seconds(10));
  ASSERT_THAT(Verdict(), Is(v1::HELD));
  EXPECT_FALSE(Verdict().has_estimated_finish());
}

TEST_F(Rollouts, ReportAMachineThatIsFarSlowerThanTheMedian) {
  Upgrade("v1.32.1", "workers-b");
  Replace("workers-a", 0, 1);
  Add("workers-b-2");
  o.MakeDraining("workers-a-2");
  ApplyAndAdvance(absl::Seconds(50));
  EXPECT_THAT(Verdict(), Is(v1::PROGRESSING, "MACHINE_DELETING"));
  EXPECT_THAT(Warnings(Verdict()), ::testing::Not(::testing::Contains("MACHINE_SLOW")));
  EXPECT_THAT(Blockers(Verdict()), ::testing::Not(::testing::Contains("MACHINE_SLOW")));
  const auto waiter = simulation.Wait("md/workers");
  simulation.Advance(absl::Minutes(2));
  EXPECT_THAT(ReasonText(waiter->verdict(), "MACHINE_SLOW"),
              AllOf(HasSubstr("workers-a-2"), HasSubstr("usually takes 20 s")));
  EXPECT_GT(FromProto(waiter->verdict().estimated_finish().likely()), simulation.clock.Now());
  EXPECT_EQ(LaneOf(List()[0], "workers-a-2").lost_in(), v1::Machine::DRAINING);
}

json NodeLabels(const char* image) {
  return {{"eks.amazonaws.com/nodegroup", "web"}, {"eks.amazonaws.com/nodegroup-image", image}};
}

constexpr const char* kRefusal =
    "* Pod shop/cart-0: cannot evict pod as it would violate the pod's disruption budget. The "
    "disruption budget cart needs 2 healthy pods and has 2 currently";

std::vector<std::string> Losses(const Rollout& rollout) {
  std::vector<std::string> lines;
  absl::c_transform(rollout.losses(), std::back_inserter(lines), DescribeLoss);
  return lines;
}

TEST_F(Rollouts, KeepThePodAndTheBudgetThatHeldUpADrain) {
  Upgrade("v1.32.1", "workers-b");
  Replace("workers-a", 0, 1);
  Add("workers-b-2");
  o.MakeDraining("workers-a-2", kRefusal, 0);
  ApplyAndAdvance(absl::Minutes(9));
  const std::string lost = " lost to workers-a-2 (draining): pod shop/cart-0, budget shop/cart";
  EXPECT_THAT(Losses(List()[0]), ElementsAre("8 min" + lost)) << "while it runs";
  simulation.RestartService();
  ApplyAndAdvance(absl::Minutes(9));
  Drain("workers-a-2");
  Replace("workers-a", 3, 2);

  const Rollout rollout = List().at(0);
  EXPECT_THAT(Losses(rollout), ElementsAre("18 min" + lost));
  const v1::Lane& lane = LaneOf(rollout, "workers-a-2");
  EXPECT_EQ(lane.lost().seconds(), rollout.losses(0).duration().seconds());
  EXPECT_EQ(lane.cause().subject(), "budget shop/cart");
  std::vector<std::string> in_history;
  for (const v1::HistoryEntry& entry : simulation.History("cluster/edge"))
    absl::c_transform(entry.losses(), std::back_inserter(in_history), DescribeLoss);
  EXPECT_THAT(in_history, ElementsAre("18 min" + lost));
}

TEST_F(Rollouts, LoseTimeToABudgetEvenIfItMakesEveryDrainEquallySlow) {
  Upgrade("v1.32.1", "workers-b");
  for (const std::string number : {"0", "1", "2"}) {
    Add("workers-b-" + number);
    o.MakeDraining("workers-a-" + number, kRefusal, 0);
    ApplyAndAdvance(absl::Minutes(5));
    o.Remove("workers-a-" + number);
  }
  Replace("workers-a", 3, 2);
  EXPECT_THAT(Losses(List().at(0)),
              AllOf(::testing::SizeIs(3), ::testing::Each(HasSubstr("5 min lost"))));
}

TEST_F(Rollouts, LoseTheWholeTimeOfAMachineThatStallsThemBeforeThereIsAMedian) {
  Upgrade("v1.32.1", "workers-b");
  o.AddMachine(set, "first");
  o.MakeProvisioning("first", 0);
  ApplyAndAdvance(absl::Minutes(10));
  EXPECT_THAT(Losses(List().at(0)), IsEmpty());
  ApplyAndAdvance(absl::Minutes(10));
  EXPECT_THAT(Losses(List().at(0)), ElementsAre(HasSubstr("20 min lost to first (provisioning)")));
  EXPECT_EQ(LaneOf(List()[0], "first").lost().seconds(), 1200);
}

TEST_F(Rollouts, GiveEachMachineItsOwnCause) {
  o.MakeFailed("workers-a-0", "no capacity in zone a");
  o.MakeFailed("workers-a-1", "the image is gone");
  ApplyAndAdvance(absl::Minutes(2));
  EXPECT_THAT(Losses(List().at(0)), ::testing::UnorderedElementsAre(
                                        AllOf(HasSubstr("workers-a-0"), HasSubstr("no capacity")),
                                        AllOf(HasSubstr("workers-a-1"), HasSubstr("is gone"))));
}

TEST_F(Rollouts, NameAPodThatOnlyItsNodeShows) {
  Snapshot nodes;
  nodes.AddReadyNode("old", NodeLabels("ami-1"));
  AddWorkload(nodes, "StatefulSet", "cart", 1);
  AddRunningPod(nodes, "cart-0", "old");
  AddBudget(nodes, "strict", "cart", {1, 1, 1});
  nodes.AddReadyNode("new", NodeLabels("ami-2"))["metadata"]["creationTimestamp"] = kNow;
  nodes.Patch("old", R"({"spec": {"unschedulable": true}})");
  const v1::Verdict verdict = VerdictFor(nodes, "nodegroup/web");
  EXPECT_FALSE(verdict.machines(0).has_cause());
  EXPECT_EQ(verdict.machines(1).cause().description(), "pod shop/cart-0, budget shop/strict");
}

TEST_F(Rollouts, LoseTheTimeForWhichTheyArePaused) {
  Upgrade("v1.32.1", "workers-b");
  Replace("workers-a", 0, 0);
  o.Edit("workers", {{"paused", true}});
  ApplyAndAdvance(absl::Minutes(30));
  o.Edit("workers", {{"paused", false}});
  Replace("workers-a", 1, 2);
  const Rollout rollout = List().at(0);
  EXPECT_THAT(Losses(rollout), ElementsAre(HasSubstr("30 min lost while HELD: ")));
  EXPECT_EQ(rollout.losses(0).cause().code(), "PAUSED");
}

TEST_F(Rollouts, AddUpTheLossesOfMoreMachinesThanTheyName) {
  o.AddDeployment("big", 50);
  ApplyAndAdvance(absl::Seconds(10));
  for (int i = 0; i < 50; ++i) o.MakeFailed(absl::StrCat("big-a-", i), "quota");
  ApplyAndAdvance(absl::Minutes(1));
  for (int i = 0; i < 50; ++i) {
    o.Remove(absl::StrCat("big-a-", i));
    o.AddMachine("big-a", absl::StrCat("new-", i));
  }
  ApplyAndAdvance(absl::Seconds(10));
  const Rollout rollout = List("md/big").at(0);
  int64_t seconds = 0;
  for (const v1::Loss& loss : rollout.losses()) seconds += loss.duration().seconds();
  EXPECT_EQ(seconds, 50 * 60);
  EXPECT_EQ(rollout.losses_size(), 21);
  EXPECT_THAT(Losses(rollout)[0], HasSubstr("30 min lost to 30 other machines (failed)"));
}

TEST_F(Rollouts, FollowNodesThatAreUpdatedInPlace) {
  OpenShiftObjects openshift;
  agent = &simulation.Collect("shift", openshift);
  openshift.Retarget("worker");
  ApplyAndAdvance(absl::Seconds(10), &openshift);
  int done = 0;
  for (const char* node : {"node-worker-a-0", "node-worker-a-1", "node-worker-b-0"}) {
    openshift.SetNodeConfig(node, "rendered-worker-1", "rendered-worker-2", "Working");
    ApplyAndAdvance(absl::Minutes(4), &openshift);
    openshift.SetNodeConfig(node, "rendered-worker-2", "rendered-worker-2");
    ++done;
    openshift.SetPoolCounters("worker", 3, done, done);
    ApplyAndAdvance({}, &openshift);
    if (done == 1) {
      const absl::Time likely =
          FromProto(simulation.Verdict("mcp/worker").estimated_finish().likely());
      EXPECT_NEAR(absl::ToDoubleMinutes(likely - simulation.clock.Now()), 8, 0.5);
    }
  }
  const Rollout rollout = List("mcp/worker").at(0);
  EXPECT_EQ(rollout.kind(), Rollout::TEMPLATE_CHANGE);
  EXPECT_EQ(LaneOf(rollout, "node-worker-a-1").updating().seconds(), 240);
}

TEST_F(Rollouts, OfANodeGroupDoNotBeginWithACordonOrANodeThatJoinsOrLeaves) {
  Snapshot nodes;
  nodes.AddReadyNode("a", NodeLabels("ami-1"));
  agent = &simulation.Collect("eks", nodes);
  nodes.AddReadyNode("b", NodeLabels("ami-1"));
  nodes.SetCondition("b", "Ready", "False");
  ApplyAndAdvance(absl::Minutes(1), &nodes);
  nodes.SetCondition("b", "Ready", "True");
  ApplyAndAdvance(absl::Minutes(1), &nodes);
  nodes.Patch("a", R"({"spec": {"unschedulable": true}})");
  ApplyAndAdvance(absl::Minutes(1), &nodes);
  nodes.Remove("a");
  ApplyAndAdvance(absl::Minutes(1), &nodes);
  nodes.AddReadyNode("newer", NodeLabels("ami-2"))["metadata"]["creationTimestamp"] = kNow;
  ApplyAndAdvance(absl::Hours(1), &nodes);
  EXPECT_THAT(List("nodegroup/web"), IsEmpty());

  const absl::Time start = simulation.clock.Now();
  nodes.Patch("b", R"({"spec": {"unschedulable": true}})");
  ApplyAndAdvance(absl::Minutes(1), &nodes);
  EXPECT_EQ(FromProto(List("nodegroup/web").at(0).start_time()), start);
}

TEST_F(Rollouts, OfANodeGroupLastFromItsFirstNewImageUntilItsLastOldOneIsGone) {
  Snapshot nodes;
  for (const char* name : {"old-0", "old-1", "old-2"})
    nodes.AddReadyNode(name, NodeLabels("ami-1"));
  nodes.Patch("old-2", R"({"spec": {"unschedulable": true}})");
  agent = &simulation.Collect("eks", nodes);
  simulation.Advance(absl::Minutes(5), absl::Seconds(10));
  const absl::Time start = simulation.clock.Now();
  for (const std::string number : {"0", "1", "2"}) {
    nodes.AddReadyNode("new-" + number, NodeLabels("ami-2"))["metadata"]["creationTimestamp"] =
        FormatUtc(simulation.clock.Now());
    ApplyAndAdvance(absl::Minutes(1), &nodes);
    nodes.Patch("old-" + number, R"({"spec": {"unschedulable": true}})");
    ApplyAndAdvance(absl::Minutes(1), &nodes);
    nodes.Remove("old-" + number);
    ApplyAndAdvance(absl::Minutes(1), &nodes);
  }
  ASSERT_THAT(Summaries(List("nodegroup/web")),
              ElementsAre("TEMPLATE_CHANGE v1.32.1>v1.32.1 3>3 FINISHED"));
  const Rollout rollout = List("nodegroup/web")[0];
  EXPECT_EQ(FromProto(rollout.start_time()), start);
  EXPECT_EQ(FromProto(rollout.end_time()), start + absl::Minutes(8));
  EXPECT_EQ(LaneOf(rollout, "old-0").draining().seconds(), 60);
}

TEST_F(Rollouts, OfANodeGroupAreRecordedIfItsImageChangedBetweenTwoEvaluations) {
  Snapshot nodes;
  nodes.AddReadyNode("old", NodeLabels("ami-1"));
  agent = &simulation.Collect("eks", nodes);
  nodes.Remove("old");
  nodes.AddReadyNode("new", NodeLabels("ami-2"));
  ApplyAndAdvance(absl::Seconds(10), &nodes);
  EXPECT_THAT(Summaries(List("nodegroup/web")),
              ElementsAre("TEMPLATE_CHANGE v1.32.1>v1.32.1 1>1 FINISHED"));
}

TEST_F(Rollouts, OfGkeBeginWithAnOperationAndNotWithTheLag) {
  FakeGke gke;
  gke.project.LeaveWebBehind();
  simulation.Collect("gke", Must(NewGkeFeed(gke.Options(), simulation.clock)));
  const auto poll = [this] {
    simulation.Advance(absl::Minutes(2), absl::Seconds(10));
    return simulation.Verdict("gkenodepool/edge/web");
  };
  ASSERT_THAT(poll(), Is(v1::HELD));
  EXPECT_THAT(List("gkenodepool/edge/web"), IsEmpty());

  gke.project.AddOperation("SET_NODE_POOL_SIZE", "web", "RUNNING", 0);
  poll();
  gke.project.operations["operations"][0]["status"] = "DONE";
  poll();
  json& upgrade = gke.project.AddOperation("UPGRADE_NODES", "web", "RUNNING", 0);
  gke.project.web()["version"] = GkeProject::kNew;
  v1::Verdict verdict;
  for (const int complete : {0, 1}) {
    upgrade["progress"]["metrics"] = {
        {{"name", "NODES_TOTAL"}, {"intValue", "4"}},
        {{"name", "NODES_COMPLETE"}, {"intValue", std::to_string(complete)}}};
    verdict = poll();
  }
  EXPECT_NEAR(absl::ToDoubleMinutes(FromProto(verdict.estimated_finish().likely()) -
                                    simulation.clock.Now()),
              6, 0.5);
  upgrade["status"] = "DONE";
  gke.project.cluster()["currentNodeVersion"] = GkeProject::kNew;
  ASSERT_THAT(poll(), Is(v1::READY));
  EXPECT_THAT(Summaries(List("gkenodepool/edge/web")),
              ElementsAre("UPGRADE 1.31.4-gke.100>1.32.1-gke.200 4>4 FINISHED",
                          "SCALE 1.31.4-gke.100>1.31.4-gke.100 0>0 FINISHED"));
}

}  // namespace
}  // namespace rollcall::testing
