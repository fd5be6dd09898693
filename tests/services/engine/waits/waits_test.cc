// Confirmation and freshness: a cached READY verdict never ends a wait by itself.

#include <random>

#include "services/common/times.h"
#include "tests/support/simulation.h"

namespace rollcall::testing {
namespace {

using ::testing::HasSubstr;
using Objects = ClusterApiObjects;
using Response = v1::WaitForReadyResponse;

Objects Finished() {
  Objects objects(Objects::kV1beta2);
  objects.AddWholeCluster();
  return objects;
}

class Waiting : public ::testing::Test {
 protected:
  static auto For(absl::Duration timeout, absl::Duration stable_for = {}) {
    return [=](v1::WaitForReadyRequest& request) {
      *request.mutable_timeout() = ToProto(timeout);
      *request.mutable_stable_for() = ToProto(stable_for);
    };
  }

  Objects o = Finished();
  Simulation simulation;
  Simulation::Agent& agent = simulation.Collect("eu", o);
};

TEST_F(Waiting, ReadyIsConfirmedOnEveryKindThatTheRuleRead) {
  const auto wait = simulation.Wait("md/workers");
  ASSERT_TRUE(wait->ready());
  EXPECT_TRUE(wait->verdict().evidence().confirmed());
  EXPECT_EQ(agent.feed->rounds, 1);
  EXPECT_THAT(agent.feed->last_round,
              ::testing::UnorderedElementsAre("Node", "Machine", "MachineSet", "MachineDeployment",
                                              "Cluster"));
  // The first message came at once, and did not say READY.
  ASSERT_EQ(wait->updates.size(), 1);
  EXPECT_TRUE(wait->updates[0].confirming());
  EXPECT_THAT(wait->updates[0].verdicts(0), Is(v1::UNKNOWN, "NOT_CONFIRMED"));
}

TEST_F(Waiting, AChangeThatTheWatchHasNotDeliveredIsFoundByTheRound) {
  o.EditVersion("workers", Objects::kNew);
  agent.feed->Set(o);
  const auto wait = simulation.Wait("md/workers");
  EXPECT_FALSE(wait->ended());
  EXPECT_THAT(wait->verdict(), Is(v1::PROGRESSING, "MACHINES_OUTDATED"));
}

TEST_F(Waiting, ARoundThatBeganBeforeTheRequestDoesNotCount) {
  agent.stream.reset();
  const auto collector = agent.collector.get();
  // Messages are delivered manually, so that the reply to the first round can be delayed.
  struct Peer : CollectorPeer {
    void Send(v1::SyncResponse response) override { to->Handle(response); }
    void Close(absl::Status /*status*/) override {}
    Collector* to = nullptr;
  };
  const auto peer = std::make_shared<Peer>();
  peer->to = collector;
  const auto deliver = [&] {
    while (auto request = collector->Next({}))
      simulation.engine().collectors().Receive(peer, *request);
    simulation.RunUntilIdle();
  };
  simulation.engine().collectors().Receive(peer, collector->Connect(""));
  const auto early = simulation.Wait("md/workers");
  ASSERT_TRUE(collector->RunRound({}));

  o.EditVersion("workers", Objects::kNew);
  agent.feed->Set(o);
  const auto late = simulation.Wait("md/workers");
  deliver();
  EXPECT_TRUE(early->ready());
  EXPECT_FALSE(late->ended());
  ASSERT_TRUE(collector->RunRound({}));
  deliver();
  EXPECT_THAT(late->verdict(), Is(v1::PROGRESSING));
}

TEST_F(Waiting, AFrozenCollectorGivesUnknownAndTheWaitContinues) {
  agent.frozen = true;
  const auto wait = simulation.Wait("md/workers");
  EXPECT_THAT(ReasonText(simulation.Verdict("md/workers"), "NOT_CONFIRMED"),
              HasSubstr("did not answer"));
  EXPECT_THAT(wait->verdict(), Is(v1::UNKNOWN, "NOT_CONFIRMED"));
  simulation.Advance(absl::Seconds(25));
  EXPECT_THAT(wait->verdict(), Is(v1::UNKNOWN, "SOURCE_SILENT"));
  agent.frozen = false;
  simulation.Advance(absl::Seconds(1));
  EXPECT_TRUE(wait->ready());
}

TEST_F(Waiting, AWaitThatStartsJustAsTheSourceGoesSilentConfirmsNoWait) {
  agent.frozen = true;
  const auto first = simulation.Wait("md/workers");
  simulation.Advance(kSilentAfter);
  simulation.clock.Advance(absl::Milliseconds(1));  // Too little for freshness to be checked again.
  EXPECT_FALSE(simulation.Wait("md/workers")->ended());
  EXPECT_FALSE(first->ended());
}

TEST_F(Waiting, AFailedRoundIsReportedAndRepeatedAboutOnceASecond) {
  agent.feed->round_outcome = absl::UnavailableError("connection refused");
  const auto wait = simulation.Wait("md/workers");
  simulation.Advance(absl::Seconds(20), absl::Milliseconds(100));
  EXPECT_THAT(ReasonText(wait->verdict(), "NOT_CONFIRMED"), HasSubstr("connection refused"));
  EXPECT_THAT(agent.feed->rounds, ::testing::AllOf(::testing::Ge(20), ::testing::Le(26)));
  agent.feed->round_outcome = absl::OkStatus();
  simulation.Advance(absl::Seconds(1));
  EXPECT_TRUE(wait->ready());
}

TEST_F(Waiting, WaitersShareARoundAndRequestNoneWhileNotReady) {
  Objects rolling = o;
  rolling.MakeProvisioning("workers-a-0");
  rolling.MakeProvisioning("cp-0");
  simulation.Apply(agent, rolling);
  std::vector<std::shared_ptr<RecordingWaiter>> waits(100);
  for (size_t i = 0; i < waits.size(); ++i)
    waits[i] = simulation.Wait(i % 2 == 0 ? "md/workers" : "kcp/cp");
  simulation.Advance(absl::Minutes(1));
  EXPECT_EQ(agent.feed->rounds, 0);
  simulation.Apply(agent, o);
  EXPECT_EQ(agent.feed->rounds, 1);
  for (const auto& wait : waits) EXPECT_TRUE(wait->ready());
}

TEST_F(Waiting, ItTimesOutWithTheLastVerdict) {
  o.MakeDraining("workers-a-0");
  simulation.Apply(agent, o);
  const auto wait = simulation.Wait("md/workers", For(absl::Minutes(2)));
  simulation.Advance(absl::Seconds(119));
  EXPECT_FALSE(wait->ended());
  EXPECT_EQ(wait->updates.size(), 1);
  simulation.Advance(absl::Seconds(1));
  EXPECT_EQ(wait->last().outcome(), Response::OUTCOME_TIMED_OUT);
  EXPECT_THAT(wait->verdict(), Is(v1::PROGRESSING, "MACHINE_DELETING"));
}

TEST_F(Waiting, StabilityStartsAgainAfterASetbackOrAGap) {
  const auto wait = simulation.Wait("md/workers", For(absl::Hours(1), absl::Minutes(2)));
  simulation.Advance(absl::Seconds(100));
  EXPECT_THAT(wait->verdict(), Is(v1::PROGRESSING, "NOT_STABLE_YET"));
  Objects setback = o;
  setback.MakeProvisioning("workers-a-0");
  simulation.Apply(agent, setback);
  simulation.Apply(agent, o);
  simulation.Advance(absl::Seconds(100));
  agent.feed->Deliver(/*gap_since=*/simulation.clock.Now() - absl::Minutes(5));
  simulation.RunUntilIdle();
  simulation.Advance(absl::Seconds(119));
  EXPECT_FALSE(wait->ended());
  simulation.Advance(absl::Seconds(1));
  EXPECT_TRUE(wait->ready());
}

TEST_F(Waiting, StabilityRestartsAfterASetbackThatArrivesWithItsRecovery) {
  const auto wait = simulation.Wait("md/workers", For(absl::Hours(1), absl::Minutes(2)));
  simulation.Advance(absl::Seconds(100));
  ASSERT_THAT(wait->verdict(), Is(v1::PROGRESSING, "NOT_STABLE_YET"));
  const Revision before = simulation.engine().revision();
  Objects setback = o;
  setback.MakeProvisioning("workers-a-0");
  agent.frozen = true;
  simulation.Apply(agent, setback);
  simulation.Advance(absl::Seconds(5));
  simulation.Apply(agent, o);
  agent.frozen = false;
  simulation.RunUntilIdle();
  ASSERT_GE(simulation.engine().revision(), before + 2) << "both changes were stored";

  simulation.Advance(absl::Seconds(119));
  EXPECT_FALSE(wait->ended());
  simulation.Advance(absl::Seconds(1));
  EXPECT_TRUE(wait->ready());
}

TEST_F(Waiting, FailingFastIsConfirmedToo) {
  const auto fail_fast = [](v1::WaitForReadyRequest& request) { request.set_fail_fast(true); };
  o.EditVersion("workers", Objects::kNew);
  Objects paused = o;
  paused.Edit("workers", {{"paused", true}});
  simulation.Apply(agent, paused);
  EXPECT_EQ(simulation.Wait("md/workers", fail_fast)->last().outcome(),
            Response::OUTCOME_FAILED_FAST);
  agent.feed->Set(o);  // Someone has just lifted the pause.
  EXPECT_FALSE(simulation.Wait("md/workers", fail_fast)->ended());
}

TEST_F(Waiting, ATargetMayAppearLaterAndSoMayItsSource) {
  const auto wait = simulation.Wait("md/gpu --source us");
  EXPECT_THAT(wait->verdict(), Is(v1::UNKNOWN, "SOURCE_NOT_FOUND"));
  Simulation::Agent& us = simulation.Collect("us", o);
  EXPECT_THAT(wait->verdict(), Is(v1::UNKNOWN, "NOT_FOUND"));
  o.AddDeployment("gpu", 1);
  simulation.Apply(us, o);
  EXPECT_TRUE(wait->ready());
}

TEST_F(Waiting, ASelectorIsResolvedAgainAfterTheRound) {
  o.AddDeployment("gpu", 1);
  o.MakeProvisioning("gpu-a-0");
  agent.feed->Set(o);
  const auto wait = simulation.Wait("md --all");
  EXPECT_FALSE(wait->ended());
  EXPECT_EQ(wait->last().verdicts_size(), 2);
}

TEST_F(Waiting, EverySourceOfAGlobMustBeFreshAndHaveAMatch) {
  Objects empty(Objects::kV1beta2);
  Simulation::Agent& west = simulation.Collect("eu-west", empty);
  EXPECT_THAT(simulation.Verdict("md/workers"), Is(v1::READY));
  EXPECT_EQ(simulation.GetVerdict("md/workers --source eu*").state(), v1::UNKNOWN);
  simulation.Apply(west, o);
  EXPECT_EQ(simulation.GetVerdict("md/workers --source eu* --min-sources 2").state(), v1::READY);
  const absl::Status ambiguous = simulation.Wait("md/workers")->result->status();
  EXPECT_EQ(ambiguous.code(), absl::StatusCode::kInvalidArgument);
  EXPECT_THAT(ambiguous.ToString(), HasSubstr("source eu-west"));
  west.frozen = true;
  EXPECT_EQ(simulation.GetVerdict("md/workers --source eu*").state(), v1::UNKNOWN);
}

TEST_F(Waiting, AStaleKindGivesUnknownOnlyIfItIsNeeded) {
  agent.feed->SetCoverage("MachinePool", v1::ScopeCoverage::WATCHING, absl::Minutes(4));
  agent.feed->SetCoverage("Node", v1::ScopeCoverage::FORBIDDEN);
  EXPECT_THAT(simulation.Verdict("md/workers"), Is(v1::READY));
  EXPECT_THAT(simulation.Verdict("cluster/edge"), Is(v1::UNKNOWN, "EVIDENCE_STALE"));
  agent.feed->SetCoverage("Machine", v1::ScopeCoverage::FORBIDDEN);
  EXPECT_THAT(ReasonText(simulation.Verdict("md/workers"), "FORBIDDEN"),
              HasSubstr("machines.cluster.x-k8s.io"));
}

TEST_F(Waiting, EachTargetMayHaveItsOwnRequirements) {
  const auto wait =
      simulation.Wait("md/workers kcp/cp --version 1.31", [](v1::WaitForReadyRequest& request) {
        request.mutable_targets(1)->mutable_requirements()->set_version("1.32");
      });
  EXPECT_THAT(wait->last().verdicts(),
              ::testing::ElementsAre(Is(v1::READY), Is(v1::PROGRESSING, "CHANGE_NOT_SEEN")));
}

// The cluster fails and recovers at random, and the changes reach the service late or never.
TEST_F(Waiting, NoWaitIsReadyUnlessTheClusterWasAtSomeTimeSinceItBegan) {
  Objects broken = o;
  broken.MakeProvisioning("workers-a-0");
  std::mt19937 random(20260301);
  bool finished = true;
  std::map<std::shared_ptr<RecordingWaiter>, bool> was_finished;
  int ended = 0;
  for (int step = 0; step < 400; ++step) {
    const auto action = random() % 10;
    if (action < 2) agent.feed->Set((finished = !finished) ? o : broken);
    if (action == 2) agent.feed->Deliver();
    if (action == 3) agent.frozen = !agent.frozen;
    if (action == 4) simulation.Reconnect(agent);
    if (action == 5) simulation.Advance(absl::Seconds(random() % 40), absl::Seconds(5));
    if (action > 6) was_finished[simulation.Wait("md/workers")] = false;
    simulation.RunUntilIdle();
    for (auto& [wait, since_start] : was_finished) {
      since_start |= finished;
      ASSERT_TRUE(since_start || !wait->ready()) << "step " << step;
    }
    ended += std::erase_if(was_finished, [](const auto& entry) { return entry.first->ended(); });
  }
  agent.frozen = false;
  simulation.Apply(agent, o);
  simulation.Advance(absl::Seconds(15));
  for (const auto& [wait, since_start] : was_finished) EXPECT_TRUE(wait->ready());
  EXPECT_GT(ended, 50);
}

TEST_F(Waiting, StabilityStartsAgainAfterARelapseThatArrivesWithItsRecovery) {
  // Each spoils a different object, and a different kind of lookup finds it.
  const std::vector<std::function<void(Objects&)>> relapses = {
      [](Objects& relapsed) { relapsed.MakeDraining("workers-a-0"); },
      [](Objects& relapsed) { relapsed.AddMachine("workers-a", "extra"); },
      [](Objects& relapsed) { relapsed.Remove("workers-a-1"); }};
  for (const auto& relapse : relapses) {
    const auto wait = simulation.Wait("md/workers", For(absl::Hours(1), absl::Seconds(20)));
    simulation.Advance(absl::Seconds(15));
    agent.frozen = true;
    Objects relapsed = o;
    relapse(relapsed);
    simulation.Apply(agent, relapsed);
    simulation.Apply(agent, o);
    agent.frozen = false;
    simulation.RunUntilIdle();
    simulation.Advance(absl::Seconds(19));
    EXPECT_FALSE(wait->ended());
    simulation.Advance(absl::Seconds(2));
    EXPECT_TRUE(wait->ready());
  }
}

// Holds every lease, and returns a peer's commits one poll at a time.
class ScriptedPeer final : public Replication {
 public:
  bool HasPeers() const override { return true; }
  absl::StatusOr<Updates> Poll() override {
    if (commits.empty()) return Updates();
    Updates updates{.entries = {commits.front()}, .more = commits.size() > 1};
    commits.pop_front();
    return updates;
  }
  bool AppendedInSequence() const override { return true; }
  int64_t leases_lost() const override { return 0; }
  Lease LeaseOn(const std::string& source) const override { return SingleNode().LeaseOn(source); }
  void ForEachLease(
      const std::function<void(const std::string&, const Lease&)>& /*visit*/) const override {}
  absl::StatusOr<bool> Acquire(const std::string& /*source*/, bool /*connected*/) override {
    return true;
  }
  absl::Status Send(const PeerMessage& /*message*/) override { return absl::OkStatus(); }
  void OnUpdates(std::function<void()> /*wake*/) override {}

  std::deque<LogEntry> commits;
};

TEST_F(Waiting, StabilityStartsAgainAfterARelapseThatEndsInTheNextPollOfAPeer) {
  ScriptedPeer peer;
  Simulation replica(Now(), {.replication = &peer});
  replica.Collect("eu", o);
  const auto wait = replica.Wait("md/workers", For(absl::Hours(1), absl::Seconds(20)));
  replica.Advance(absl::Seconds(15));
  Objects relapsed = o;
  relapsed.MakeDraining("workers-a-0");
  for (const Objects* objects : {&relapsed, &o}) {
    for (const v1::Record& record : RecordsOf(*objects)) {
      if (record.name() != "workers-a-0") continue;
      peer.commits.push_back({.type = LogEntry::Type::kChanged,
                              .source = "eu",
                              .observed = replica.clock.Now(),
                              .record = std::make_shared<v1::Record>(record)});
    }
  }
  replica.Advance(absl::Seconds(19));
  EXPECT_FALSE(wait->ended());
  replica.Advance(absl::Seconds(3));
  EXPECT_TRUE(wait->ready());
}

TEST_F(Waiting, HarmlessChangesThatArriveTogetherDoNotRestartStability) {
  const auto wait = simulation.Wait("md/workers", For(absl::Hours(1), absl::Seconds(20)));
  simulation.Advance(absl::Seconds(15));
  agent.frozen = true;
  for (const char* value : {"a", "b", "c"}) {
    o["workers-a-0"]["metadata"]["labels"]["team"] = value;
    simulation.Apply(agent, o);
  }
  agent.frozen = false;
  simulation.Advance(absl::Seconds(6));
  EXPECT_TRUE(wait->ready());
}

TEST_F(Waiting, WorkThatASilentWatchMissedIsFoundByARefreshOrBeforeTheTimeout) {
  for (const absl::Duration timeout : {absl::Hours(1), absl::Seconds(30)}) {
    Objects draining = o;
    draining.MakeDraining("workers-a-0");
    simulation.Apply(agent, draining);
    const auto wait = simulation.Wait("md/workers", For(timeout));
    agent.feed->Set(o);
    simulation.Advance(std::min(timeout, absl::Minutes(3)));
    EXPECT_TRUE(wait->ready()) << timeout;
  }
}

TEST_F(Waiting, ATimeoutThatCannotBeConfirmedBlamesNoMachine) {
  o.MakeDraining("workers-a-0");
  simulation.Apply(agent, o);
  agent.feed->round_outcome = absl::UnavailableError("no route");
  const auto wait = simulation.Wait("md/workers", For(absl::Seconds(30)));
  simulation.Advance(absl::Seconds(33));
  ASSERT_TRUE(wait->ended());
  EXPECT_THAT(wait->verdict(), Is(v1::UNKNOWN, "NOT_CONFIRMED"));
}

TEST_F(Waiting, AQuietWaitRepeatsItsStateEveryTenSeconds) {
  const auto wait = simulation.Wait("md/absent");
  simulation.Advance(absl::Seconds(61));
  EXPECT_EQ(wait->updates.size(), 1);
  EXPECT_EQ(wait->repeats, 6);
}

TEST_F(Waiting, RequiredEvidenceThatIsLostIsUnknownUntilItReturns) {
  agent.feed->SetCoverage("Cluster", v1::ScopeCoverage::FORBIDDEN);
  simulation.RestartService();
  const v1::Verdict verdict = simulation.Verdict("md/workers");
  EXPECT_THAT(verdict, Is(v1::UNKNOWN, "FORBIDDEN"));
  EXPECT_THAT(ReasonText(verdict, "FORBIDDEN"), HasSubstr("--without clusters.cluster.x-k8s.io"));
  agent.feed->SetCoverage("Cluster", v1::ScopeCoverage::WATCHING);
  EXPECT_THAT(simulation.Verdict("md/workers"), Is(v1::READY));
}

TEST_F(Waiting, APermissionThatEndsWhileDiscoveryFailsIsStillLost) {
  // While its group cannot be discovered, a kind is reported without its namespace.
  for (const auto& [ns, status] :
       {std::pair("prod", v1::ScopeCoverage::WATCHING), std::pair("", v1::ScopeCoverage::FAILING),
        std::pair("prod", v1::ScopeCoverage::FORBIDDEN)}) {
    agent.feed->SetNamespace("Cluster", ns);
    agent.feed->SetCoverage("Cluster", status);
    simulation.RunUntilIdle();
  }
  EXPECT_THAT(simulation.Verdict("md/workers"), Is(v1::UNKNOWN, "FORBIDDEN"));
}

TEST_F(Waiting, ASourceThatLacksTheKindIsConfirmedToo) {
  Simulation::Agent& other = simulation.Collect("us", Snapshot());
  other.feed->SetCoverage("MachineDeployment", v1::ScopeCoverage::NOT_INSTALLED);
  Objects rolling = o;
  rolling.MakeDraining("workers-a-0");
  other.feed->catch_up = [&] {
    other.feed->Set(rolling);
    other.feed->Deliver();
    other.feed->SetCoverage("MachineDeployment", v1::ScopeCoverage::WATCHING);
  };
  const auto wait = simulation.Wait("md --all");
  simulation.Advance(absl::Seconds(5));
  EXPECT_FALSE(wait->ended());
  EXPECT_EQ(wait->last().verdicts_size(), 2);
}

TEST_F(Waiting, OverlappingTargetsJudgeEachObjectOnceAndTooMuchWorkIsRefused) {
  for (int i = 0; i < 100; ++i) o.AddDeployment(absl::StrCat("pool-", i), 1);
  simulation.Apply(agent, o);
  const auto ask = [this](bool vary_requirements) {
    return simulation.Wait("md --all", [=](v1::WaitForReadyRequest& request) {
      const v1::Target all = request.targets(0);
      for (int i = 0; i < 500; ++i) {
        v1::Target& target = *request.add_targets() = all;
        target.set_selector(absl::StrCat("team!=", i));
        if (vary_requirements) target.mutable_requirements()->set_version(absl::StrCat("1.", i));
      }
    });
  };
  EXPECT_EQ(ask(false)->last().verdicts_size(), 101);
  const auto refused = ask(true);
  ASSERT_TRUE(refused->ended());
  EXPECT_THAT(refused->result->status().ToString(), HasSubstr("too much work"));
}

TEST_F(Waiting, LostNodesAreStillRequiredAfterEveryMachineIsReplaced) {
  o.AddNode("cp-0");
  simulation.Apply(agent, o);
  agent.feed->SetCoverage("Node", v1::ScopeCoverage::FORBIDDEN);
  EXPECT_THAT(simulation.Verdict("md/workers"), Is(v1::UNKNOWN, "FORBIDDEN"));
}

TEST_F(Waiting, AWaitOutlivesTheSourceThatItRead) {
  const auto wait = simulation.Wait("md/workers --version 9.9");
  simulation.Kill(agent);
  ASSERT_EQ(simulation.engine().Forget(wait->verdict().object().source()), absl::OkStatus());
  simulation.Advance(absl::Minutes(5), absl::Seconds(10));
  EXPECT_THAT(wait->verdict(), Is(v1::UNKNOWN, "SOURCE_NOT_FOUND"));
}

TEST_F(Waiting, OptionalEvidenceThatIsLostGivesAWarning) {
  agent.feed->SetCoverage("Node", v1::ScopeCoverage::FORBIDDEN);
  EXPECT_THAT(simulation.Verdict("md/workers"), Is(v1::READY, "EVIDENCE_LIMITED"));
}

TEST_F(Waiting, ALargeRequestCountsAsManyWaits) {
  const auto enlarge = [](v1::WaitForReadyRequest& request) {
    while (request.targets_size() < 1000) *request.add_targets() = request.targets(0);
  };
  std::shared_ptr<RecordingWaiter> wait;
  for (int open = 0; open < 1000 && (wait == nullptr || !wait->ended()); ++open)
    wait = simulation.Wait("md/absent", enlarge);
  ASSERT_TRUE(wait->ended());
  EXPECT_TRUE(absl::IsResourceExhausted(wait->result->status()));
}

}  // namespace
}  // namespace rollcall::testing
