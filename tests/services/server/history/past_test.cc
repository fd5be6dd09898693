#include <random>

#include <absl/strings/str_split.h>

#include "services/common/times.h"
#include "services/providers/builtin.h"
#include "tests/support/simulation.h"
#include "tests/support/test_service.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using Response = v1::WaitForReadyResponse;

class Past : public ::testing::TestWithParam<AnyDatabase::Kind> {
 protected:
  explicit Past(absl::Duration retention = absl::InfiniteDuration())
      : simulation(GetParam(), {.retention = retention}) {
    o.AddWholeCluster();
    agent = &simulation.Collect("eu", o);
  }

  absl::StatusOr<v1::GetVerdictResponse> At(const std::string& words, absl::Time time) {
    v1::GetVerdictRequest request = ParseRequest(words);
    *request.mutable_at() = ToProto(time);
    return GetVerdictAt(simulation.history_reader(), request);
  }
  std::vector<v1::FinishedWait> Waits(const AccessScope& access = {}) {
    v1::ListWaitsRequest request;
    request.set_page_size(2);
    std::vector<v1::FinishedWait> waits;
    do {
      const auto page = Must(ListWaits(simulation.history_reader(), request, access));
      waits.insert(waits.end(), page.waits().begin(), page.waits().end());
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty());
    return waits;
  }

  void ApplyRandomChange(std::mt19937& random) {
    const std::string machine = machines.empty() ? "" : machines[random() % machines.size()];
    switch (const auto change = machine.empty() ? 0 : random() % 12) {
      case 0:
      case 1:
      case 2:
        o.AddMachine(set, machines.emplace_back(absl::StrCat("m", ++next_id)));
        finished[machines.back()] = o[machines.back()];
        return o.MakeProvisioning(machines.back(), 0);
      case 3:
      case 4:
        if (finished.contains(machine)) o[machine] = finished[machine];
        return;
      case 5:
        return o.MakeDraining(machine, "", 0);
      case 6:
        return o.MakeFailed(machine, "it broke");
      case 7:
      case 8:
        o.Remove(machine);
        std::erase(machines, machine);
        return;
      case 9:
        o.EditVersion("workers", absl::StrCat("v1.31.", ++next_id + 4));
        o.AddSet("workers", set = absl::StrCat("set", next_id), 0);
        return;
      default:
        return o.Edit("workers", {{"paused", change == 10 && random() % 2 == 0}});
    }
  }

  ClusterApiObjects o{ClusterApiObjects::kV1beta2};
  Simulation simulation;
  Simulation::Agent* agent = nullptr;
  std::vector<std::string> machines = {"workers-a-0", "workers-a-1", "workers-a-2"};
  std::map<std::string, json> finished;
  std::string set = "workers-a";
  int next_id = 0;
};

// Evidence is not compared: a stored verdict is unconfirmed, and has the evidence of its last
// change.
std::string WithoutEvidence(v1::Verdict verdict) {
  verdict.clear_evidence();
  return verdict.DebugString();
}

INSTANTIATE_TEST_SUITE_P(On, Past, ::testing::ValuesIn(AnyDatabase::kAll), AnyDatabase::NameOf());

TEST_P(Past, ReturnsTheVerdictGivenAtAnyInstantAcrossRestarts) {
  std::mt19937 random(1 + GetParam());
  std::vector<std::tuple<absl::Time, std::string, std::string>> given;
  std::set<v1::State> states;
  const auto check_all = [&] {
    for (const auto& [time, target, content] : given)
      ASSERT_EQ(WithoutEvidence(Must(At(target, time)).verdicts(0)), content)
          << target << " at " << time;
  };
  for (int step = 0; step < 120; ++step) {
    if (const auto fault = random() % 40; fault == 0) {
      simulation.RestartService(absl::Seconds(random() % 60));
    } else if (fault == 1 && agent->stream != nullptr) {
      agent->stream.reset();
    } else if (fault < 15 && agent->stream == nullptr) {
      simulation.Reconnect(*agent);
    }
    if (step > 0) ApplyRandomChange(random);
    simulation.Apply(*agent, o);
    // Query once at the instant of the change, and once at a random time before the next.
    for (const absl::Duration pause :
         {absl::ZeroDuration(), absl::Milliseconds(1 + random() % 200'000)}) {
      simulation.Advance(pause, absl::Seconds(20));
      for (const char* target : {"md/workers", "cluster/edge"}) {
        const v1::Verdict verdict = simulation.Verdict(target);
        if (absl::c_linear_search(Blockers(verdict), "NOT_CONFIRMED")) continue;
        given.emplace_back(simulation.clock.Now(), target, WithoutEvidence(verdict));
        states.insert(verdict.state());
      }
    }
    simulation.Advance(absl::Seconds(1));
  }
  EXPECT_GT(given.size(), 250);
  EXPECT_GE(states.size(), 3);
  check_all();
  simulation.RestartService(absl::Hours(1));
  check_all();
}

// Simulates a later release with different Cluster API rules.
TEST_P(Past, DoesNotDependOnTheCurrentRules) {
  class ChangedProvider final : public Provider {
    std::vector<KindInfo> Kinds() const override {
      return Must(BuiltinProviders().ResolveKind("md", ""));
    }
    std::string Describe(const Object& /*object*/) const override { return ""; }
  };
  o.MakeDraining("workers-a-1");
  simulation.Apply(*agent, o);
  v1::GetVerdictRequest request = ParseRequest("md/workers");
  *request.mutable_at() = ToProto(simulation.clock.Now());
  std::vector<std::unique_ptr<Provider>> changed;
  changed.push_back(std::make_unique<ChangedProvider>());
  const Providers providers(std::move(changed));
  EXPECT_EQ(
      WithoutEvidence(Must(GetVerdictAt({simulation.store(), providers, simulation.clock}, request))
                          .verdicts(0)),
      WithoutEvidence(simulation.Verdict("md/workers")));
}

TEST_P(Past, ReportsGapsAndRejectsUnsupportedQueries) {
  const absl::Time start = simulation.clock.Now();
  simulation.Advance(absl::Minutes(1));
  agent->stream.reset();
  simulation.RestartService(absl::Hours(1));
  EXPECT_EQ(Must(At("md/workers", start + absl::Minutes(30))).reasons_size(), 1)
      << "while the gap is open";
  o.Remove("workers");
  simulation.Collect("eu", o);

  const v1::GetVerdictResponse in_gap = Must(At("md/workers", start + absl::Minutes(30)));
  EXPECT_EQ(in_gap.verdicts(0).machines_size(), 3);
  EXPECT_EQ(in_gap.reasons(0).code(), "NOT_OBSERVED");
  EXPECT_THAT(Must(At("md --all", start)).reasons(), IsEmpty());
  for (const absl::Time time : {start - absl::Seconds(1), simulation.clock.Now()})
    EXPECT_THAT(Must(At("md/workers", time)).verdicts(0), Is(v1::UNKNOWN, "NOT_FOUND"));
  const auto error_at = [this](const std::string& words, absl::Time time) {
    const absl::Status status = At(words, time).status();
    EXPECT_EQ(status.code(), absl::StatusCode::kInvalidArgument) << words;
    return status.ToString();
  };
  EXPECT_THAT(error_at("md/workers --version 1.31", start), HasSubstr("no requirements"));
  EXPECT_THAT(error_at("machine/workers-a-0", start), HasSubstr("is not a pool or cluster"));
  EXPECT_THAT(error_at("md/workers", start + absl::Hours(2)), HasSubstr("in the future"));
}

TEST_P(Past, StoresEachWaitWithItsResponseAndRevision) {
  ASSERT_TRUE(
      simulation
          .Wait("md/workers --version 1.31", [](auto& request) { request.set_label("job 7"); })
          ->ready());
  const Revision revision = simulation.engine().revision();
  o.MakeDraining("workers-a-1");
  simulation.Apply(*agent, o);
  simulation.Wait("md/workers", [](auto& request) { request.mutable_timeout()->set_seconds(5); });
  const auto abandoned = simulation.Wait("md/absent");
  simulation.Advance(absl::Seconds(6));
  simulation.engine().waits().Cancel(abandoned.get());
  simulation.RunUntilIdle();
  simulation.RestartService();

  const std::vector<v1::FinishedWait> waits = Waits();
  ASSERT_EQ(waits.size(), 3);
  EXPECT_EQ(waits[0].interruption(), "the call ended before the wait finished");
  EXPECT_EQ(waits[1].response().outcome(), Response::OUTCOME_TIMED_OUT);
  EXPECT_THAT(waits[1].response().verdicts(0), Is(v1::PROGRESSING, "MACHINE_DELETING"));
  EXPECT_EQ(waits[2].response().outcome(), Response::OUTCOME_READY);
  EXPECT_EQ(waits[2].revision(), revision);
  EXPECT_THAT(
      (std::vector{waits[2].caller(), waits[2].request().label(),
                   waits[2].request().requirements().version(), waits[2].rollcall_version()}),
      ElementsAre("tester", "job 7", "1.31", ROLLCALL_VERSION));

  EXPECT_EQ(Waits(Must(AccessScope::Parse({"eu/prod"}))).size(), 2)
      << "a hint about md/absent could name anything";
  EXPECT_THAT(Waits(Must(AccessScope::Parse({"eu/other"}))), IsEmpty());
}

TEST_P(Past, AWaitIsNotReadyUnlessItWasStored) {
  simulation.waits_unwritable = true;
  EXPECT_TRUE(absl::IsUnavailable(simulation.Wait("md/workers")->result.value().status()));
}

class PrunedPast : public Past {
 protected:
  PrunedPast() : Past(absl::Minutes(20)) {}
};

INSTANTIATE_TEST_SUITE_P(On, PrunedPast, ::testing::ValuesIn(AnyDatabase::kAll),
                         AnyDatabase::NameOf());

TEST_P(PrunedPast, IsCompleteWithinRetentionAndOutOfRangeBeforeIt) {
  std::mt19937 random(5);
  const absl::Time start = simulation.clock.Now();
  std::deque<std::pair<absl::Time, std::string>> given;
  for (int step = 0; step < 120; ++step) {
    ApplyRandomChange(random);
    simulation.Apply(*agent, o);
    given.emplace_back(simulation.clock.Now(), WithoutEvidence(simulation.Verdict("md/workers")));
    simulation.Advance(absl::Minutes(1), absl::Seconds(20));
    if (given.size() < 19) continue;
    ASSERT_EQ(WithoutEvidence(Must(At("md/workers", given[0].first)).verdicts(0)), given[0].second);
    given.pop_front();
  }
  EXPECT_TRUE(absl::IsOutOfRange(At("md/workers", start).status()));
  EXPECT_LE(Waits().size(), 21);
}

// Returns only states and counts, since an export numbers its events differently.
std::vector<std::string> StatesIn(const Outcome& replay) {
  std::vector<std::string> states;
  for (const absl::string_view line : absl::StrSplit(replay.out, '\n', absl::SkipEmpty())) {
    const json verdict = json::parse(line)["verdict"];
    const std::string state = verdict["state"].dump() + verdict["counts"].dump();
    if (verdict["state"] != "UNKNOWN" && (states.empty() || states.back() != state))
      states.push_back(state);
  }
  return states;
}

TEST(AnExport, ReplaysAsTheRecordingThatTheServiceWasGiven) {
  for (const auto& [name, target, since] :
       {std::tuple("field/surge-with-failed-machine", "md/edge-md0", "2024-06-20T16:08:00Z"),
        {"karpenter/never-registers", "nodepool/general", "2026-12-25T11:33:00Z"}}) {
    TestService service;
    service.Start();
    const Process collector(RollcallCommand("collect --source eu --server " + service.address(),
                                            {"-f", RecordingPath(name)}));
    ASSERT_EQ(service.RunClient(absl::StrCat("wait ", target)).code, 0);
    const std::string replay = absl::StrCat("replay -o json ", target, " -f");
    const std::vector<std::string> original = StatesIn(Rollcall(replay, {RecordingPath(name)}));
    const auto last_four = [](const std::vector<std::string>& states) {
      return std::vector(states.end() - 4, states.end());
    };

    const std::string full_export = service.files().Path("whole.jsonl.gz");
    ASSERT_EQ(service.RunClient(absl::StrCat("export ", target, " --to ", full_export)).code, 0);
    EXPECT_THAT(StatesIn(Rollcall(replay, {full_export})),
                ::testing::IsSupersetOf(std::vector(original.end() - 10, original.end())))
        << name;
    const Outcome again = service.RunClient(absl::StrCat("export ", target, " --to ", full_export));
    EXPECT_EQ(again.code, 2);
    EXPECT_THAT(again.err, HasSubstr("exists already"));

    const Outcome slice = service.RunClient(absl::StrCat("export ", target, " --since ", since));
    EXPECT_EQ(last_four(StatesIn(Rollcall(replay, {"-"}, slice.out))), last_four(original)) << name;
    const Outcome head = service.RunClient(absl::StrCat("export ", target, " --until ", since));
    EXPECT_EQ(Rollcall(absl::StrCat("status ", target, " -f -"), {}, head.out).code, 1) << name;
  }
}

TEST(ACollectedRecording, HasItsOwnTimesInTheServicesHistory) {
  TestService service;
  service.Start();
  const Process collector(
      RollcallCommand("collect --source eu --server " + service.address(),
                      {"-f", RecordingPath("field/surge-with-failed-machine")}));
  ASSERT_EQ(service.RunClient("wait md/edge-md0 --label nightly --stable-for 1ms").code, 0);
  EXPECT_THAT(service.RunClient("rollouts md/edge-md0").out,
              AllOf(HasSubstr("finished after 15 min"), HasSubstr("10 min lost"),
                    Not(HasSubstr("STALLED"))));
  const Outcome then = service.RunClient("status md/edge-md0 --at 2024-06-20T16:08:00Z");
  EXPECT_EQ(then.code, 1);
  EXPECT_THAT(then.out, ::testing::ContainsRegex("new22-fffff +failed"));
  EXPECT_THAT(service.RunClient("status --at 2h ago").out, HasSubstr("READY"));
  EXPECT_THAT(service.RunClient("waits md/edge-md0").out,
              AllOf(HasSubstr("passed after"), HasSubstr("--stable-for"),
                    HasSubstr("nightly, 127.0.0.1:"), HasSubstr("at revision")));
  const Outcome no_waits = service.RunClient("waits md/other");
  EXPECT_EQ(no_waits.code, 0) << no_waits;
  EXPECT_THAT(no_waits.out, IsEmpty());
}

}  // namespace
}  // namespace rollcall::testing
