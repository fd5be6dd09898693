#include "services/server/reports/report.h"

#include <absl/strings/str_split.h>

#include "clients/cli/output/csv.h"
#include "clients/cli/output/post_mortem.h"
#include "clients/local/local_clients.h"
#include "services/common/files.h"
#include "services/common/times.h"
#include "services/providers/builtin.h"
#include "services/server/reports/totals.h"
#include "tests/support/process.h"
#include "tests/support/recordings.h"
#include "tests/support/simulation.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

v1::GetReportResponse ReportOn(const std::string& recording, const v1::GetReportRequest& request) {
  auto playback = Must(Playback::Start(ReadText(Must(ReadTextFile(RecordingPath(recording)))),
                                       BuiltinProviders(), Now(), std::nullopt));
  return Must(NewFileClient(std::move(playback), BuiltinProviders())->GetReport(request));
}

// Lines are counted from 0.
absl::Time TimeOfLine(const std::string& recording, size_t line) {
  const std::vector<std::string> lines =
      absl::StrSplit(Must(ReadTextFile(RecordingPath(recording))), '\n');
  return ParseRfc3339(json::parse(lines.at(line))["time"].get<std::string>()).value();
}

TEST(RecordedReports, HaveTheDurationsOfTheGroundTruth) {
  for (const char* api : {"v1beta1", "v1beta2"}) {
    for (const char* story :
         {"drain-blocked", "rolling-upgrade", "template-change", "node-never-joins"}) {
      const std::string name = absl::StrCat("cluster-api/", api, "-", story);
      const json truth = TruthOf(name);
      const absl::Time start = TimeOfLine(name, truth["starts_at"]);
      v1::GetReportRequest request;
      *request.mutable_since() = ToProto(start - absl::Hours(1));
      const v1::Summary summary = ReportOn(name, request).summary();
      EXPECT_EQ(summary.outcomes().finished(), 1) << name;
      ASSERT_EQ(summary.providers_size(), 2) << name;
      EXPECT_EQ(summary.providers(0).provider(), "cluster-api");
      // A pool is READY only once its controller's status agrees, which takes a moment longer.
      const absl::Duration excess = FromProto(summary.providers(0).durations().median()) -
                                    (TimeOfLine(name, truth["done_at"]) - start);
      EXPECT_THAT(absl::ToDoubleSeconds(excess), AllOf(::testing::Ge(-0.01), ::testing::Lt(3)))
          << name;
    }
  }
}

TEST(RecordedReports, NameTheBudgetThatBlockedADrain) {
  EXPECT_THAT(
      Rollcall("report md/workers", {"-f", RecordingPath("cluster-api/v1beta2-drain-blocked")}).out,
      AllOf(HasSubstr("(draining): pod site-ee20/db-0, budget site-ee20/db"),
            HasSubstr("3 machines added, 3 removed"), HasSubstr("v1.34.1")));
}

TEST(RecordedReports, ChargeTenMinutesToTheFailedMachine) {
  v1::GetReportRequest request;
  *request.mutable_target() = ParseRequest("md/edge-md0").targets(0);
  const v1::PostMortem report = ReportOn("field/surge-with-failed-machine", request).post_mortem();
  ASSERT_EQ(report.causes_size(), 1);
  EXPECT_EQ(report.causes(0).cause().code(), "MACHINE_FAILED");
  EXPECT_EQ(report.causes(0).lost().seconds(), 600);
}

TEST(Durations, UseTheNearestRankAndTheWeightsOfSamples) {
  Durations plain;
  for (int i = 20; i >= 1; --i) plain.Add(absl::Seconds(i));
  EXPECT_EQ(plain.Percentiles().median().seconds(), 10);
  EXPECT_EQ(plain.Percentiles().p95().seconds(), 19);
  plain.Add(absl::Seconds(100), 80);
  EXPECT_EQ(plain.Percentiles().median().seconds(), 100);
  EXPECT_EQ(plain.Percentiles().count(), 100);
}

// Sources eu (wave=canary, namespace shop) and us (namespace bank) each have a pool of workers.
class Reports : public ::testing::TestWithParam<AnyDatabase::Kind> {
 protected:
  struct Site {
    explicit Site(const std::string& ns) : o(ClusterApiObjects::kV1beta2, ns) {
      o.AddWholeCluster();
    }
    ClusterApiObjects o;
    Simulation::Agent* agent = nullptr;
    std::string machine = "workers-a-0";
  };

  Reports() {
    CollectorOptions options;
    (*options.hello.mutable_labels())["wave"] = "canary";
    eu.agent = &simulation.Collect("eu", eu.o, options);
    us.agent = &simulation.Collect("us", us.o);
    Advance(1);
  }

  void Advance(int minutes) { simulation.Advance(absl::Minutes(minutes), absl::Seconds(20)); }

  void Fail(Site& site, const std::string& message) {
    site.o.MakeFailed(site.machine, message);
    simulation.Apply(*site.agent, site.o);
  }

  void Replace(Site& site) {
    site.o.Remove(site.machine);
    site.o.AddMachine("workers-a", site.machine += "x");
    simulation.Apply(*site.agent, site.o);
    Advance(1);
  }

  void Repair(Site& site, int minutes, const std::string& message = "no capacity") {
    Fail(site, message);
    Advance(minutes);
    Replace(site);
  }

  absl::StatusOr<v1::GetReportResponse> Ask(const v1::GetReportRequest& request,
                                            const std::string& scope = "*") {
    return GetReport(simulation.history_reader(), request, Must(AccessScope::Parse({scope})));
  }

  v1::GetReportRequest Period() const {
    v1::GetReportRequest request;
    *request.mutable_since() = ToProto(Now());
    return request;
  }

  static v1::GetReportRequest About(const std::string& words) {
    v1::GetReportRequest request;
    *request.mutable_target() = ParseRequest(words).targets(0);
    return request;
  }

  Simulation simulation{GetParam(), {}};
  Site eu{"shop"};
  Site us{"bank"};
};

INSTANTIATE_TEST_SUITE_P(, Reports, ::testing::ValuesIn(AnyDatabase::kAll), AnyDatabase::NameOf());

TEST_P(Reports, SumUpAPeriod) {
  Repair(eu, 1);
  Repair(eu, 2);
  Repair(us, 7, "no quota");
  simulation.Wait("md/shop/workers");
  Fail(eu, "no capacity");
  simulation.GetVerdict("md/shop/workers");
  Advance(3);

  const v1::GetReportResponse response = Must(Ask(Period()));
  const v1::Summary& summary = response.summary();
  EXPECT_EQ(summary.outcomes().finished(), 3) << "and not those of their clusters";
  EXPECT_EQ(summary.outcomes().running(), 1);
  EXPECT_EQ(summary.providers(0).durations().median().seconds(), 120);
  EXPECT_EQ(summary.providers(0).durations().p95().seconds(), 420);
  ASSERT_EQ(summary.stages_size(), 1);
  EXPECT_EQ(summary.stages(0).durations().count(), 3);
  ASSERT_EQ(summary.causes_size(), 1);
  EXPECT_EQ(summary.causes(0).lost().seconds(), 13 * 60);
  EXPECT_EQ(summary.causes(0).rollouts(), 4);
  EXPECT_THAT(summary.causes(0).cause().description(), HasSubstr("no quota"));
  EXPECT_EQ(summary.slowest_pools(0).object().source(), "us");
  EXPECT_EQ(summary.gates().passed(), 1);
  EXPECT_EQ(summary.gates().timed_out(), 1);
  EXPECT_EQ(summary.gates().failure_codes().at("MACHINE_FAILED"), 1);
  EXPECT_THAT(response.omissions(), IsEmpty());
}

TEST_P(Reports, CountEachRolloutInThePeriodInWhichItBegan) {
  Repair(eu, 1);
  const absl::Time boundary = simulation.clock.Now();
  Repair(eu, 2);
  v1::GetReportRequest before = Period();
  v1::GetReportRequest after;
  *before.mutable_until() = *after.mutable_since() = ToProto(boundary);
  EXPECT_EQ(Must(Ask(before)).summary().lost().seconds(), 60);
  EXPECT_EQ(Must(Ask(after)).summary().lost().seconds(), 120);

  v1::ListRolloutsRequest list;
  *list.mutable_until() = ToProto(boundary);
  EXPECT_EQ(Must(ListRollouts(simulation.history_reader(), list)).rollouts_size(), 1);
}

TEST_P(Reports, KeepToTheSelectionAndToTheReadersScopes) {
  Repair(eu, 1);
  Repair(us, 2, "a secret of the bank");
  simulation.Wait("md/bank/workers");
  us.agent->stream.reset();
  Advance(2);

  v1::GetReportRequest by_label = Period();
  by_label.mutable_target()->set_selector("wave=canary");
  v1::GetReportRequest by_source = Period();
  by_source.mutable_target()->set_source("e*");
  for (const v1::GetReportResponse& response :
       {Must(Ask(by_label)), Must(Ask(by_source)), Must(Ask(Period(), "eu/shop"))}) {
    EXPECT_EQ(response.summary().lost().seconds(), 60);
    EXPECT_EQ(response.summary().gates().passed(), 0);
    EXPECT_THAT(response.omissions(), IsEmpty());
  }
  EXPECT_THAT(Must(Ask(Period())).omissions(), ElementsAre(HasSubstr("us for 2 min")));
  EXPECT_TRUE(absl::IsPermissionDenied(Ask(About("md/bank/workers"), "eu/shop").status()));
}

TEST_P(Reports, KeepCausesPastRetentionAndSaySo) {
  Repair(eu, 2);
  while (Must(simulation.store().Prune(simulation.clock.Now(), 1000))) {
  }
  const v1::GetReportResponse summary = Must(Ask(Period()));
  EXPECT_EQ(summary.summary().lost().seconds(), 120);
  EXPECT_THAT(summary.omissions(), Contains(HasSubstr("--retention")));
  const v1::GetReportResponse post_mortem = Must(Ask(About("md/shop/workers")));
  EXPECT_THAT(post_mortem.post_mortem().causes(0).cause().description(), HasSubstr("no capacity"));
  EXPECT_THAT(post_mortem.omissions(), Contains(HasSubstr("--retention")));
}

TEST_P(Reports, MeasureLagWithinThePeriod) {
  eu.o.EditVersion("cp", ClusterApiObjects::kNew);
  for (json& object : eu.o.all()) {
    if (object["kind"] == "Machine" &&
        absl::StartsWith(object["metadata"]["name"].get<std::string>(), "cp"))
      object["spec"]["version"] = object["status"]["nodeInfo"]["kubeletVersion"] =
          ClusterApiObjects::kNew;
  }
  eu.o["cp"]["status"]["version"] = ClusterApiObjects::kNew;
  simulation.Apply(*eu.agent, eu.o);
  Advance(4);
  v1::GetReportRequest request;
  *request.mutable_since() = ToProto(simulation.clock.Now() - absl::Minutes(3));
  const v1::Summary::LagTotals lag = Must(Ask(request)).summary().lag();
  ASSERT_EQ(lag.still_behind(), 1);
  EXPECT_EQ(lag.longest(0).object().name(), "workers");
  EXPECT_EQ(lag.longest(0).duration().seconds(), 180);
}

TEST_P(Reports, TellWhatEachGateAskedOfOneRollout) {
  simulation.GetVerdict("md/shop/workers");
  Advance(1);
  eu.o["workers"]["metadata"]["annotations"]["commit"] = "abc";
  Fail(eu, "no capacity");
  simulation.GetVerdict("cluster/shop/edge");
  simulation.GetVerdict("md/bank/workers");
  simulation.Wait("md/shop/workers");
  Advance(2);
  Replace(eu);
  Advance(11);
  simulation.GetVerdict("md/shop/workers");
  Repair(eu, 1);

  v1::GetReportRequest request = About("md/shop/workers");
  const v1::PostMortem last = Must(Ask(request)).post_mortem();
  EXPECT_EQ(last.causes(0).lost().seconds(), 60);
  ASSERT_EQ(last.other_rollouts_size(), 1);
  request.set_rollout_id(last.other_rollouts(0).id());
  const v1::PostMortem first = Must(Ask(request)).post_mortem();
  ASSERT_EQ(first.waits_size(), 2);
  EXPECT_EQ(first.waits(0).request().targets(0).kind(), "cluster");
  EXPECT_EQ(first.waits(1).response().state(), v1::READY);
  ASSERT_EQ(first.changes_size(), 1);
  EXPECT_EQ(first.changes(0).field(), "annotation commit");

  request.set_rollout_id("none");
  EXPECT_TRUE(absl::IsNotFound(Ask(request).status()));
  EXPECT_TRUE(absl::IsInvalidArgument(Ask({}).status()));
}

TEST_P(Reports, ListAGateWhoseVerdictOnThePoolWasNotStored) {
  for (int i = 0; i < 120; ++i)
    us.o.AddDeployment(absl::StrCat("pool-", i), 0)["spec"]["replicas"] = 1;
  simulation.Apply(*us.agent, us.o);
  Repair(eu, 1);
  simulation.GetVerdict("md --all -A");
  const v1::GetReportResponse response = Must(Ask(About("md/shop/workers")));
  EXPECT_EQ(response.post_mortem().waits_size(), 1);
  EXPECT_THAT(response.omissions(), ElementsAre(HasSubstr("too many targets")));
}

TEST_P(Reports, KeepTextFromAClusterAsTextInEveryFormat) {
  Repair(eu, 1, "=1+1;@SUM(A1) <img src=x> `|\x1b[31m");
  const cli::Document document =
      cli::PostMortemDocument(Must(Ask(About("md/shop/workers"))).post_mortem());
  EXPECT_THAT(document.AsHtml(), AllOf(HasSubstr("&lt;img src=x&gt;"), Not(HasSubstr("<img"))));
  EXPECT_THAT(document.AsText(), AllOf(HasSubstr("\\x1b[31m"), Not(HasSubstr("\x1b"))));

  v1::ListWaitsResponse waits;
  waits.add_waits()->mutable_request()->set_label(" =1+1;@SUM(\"A1\")");
  EXPECT_THAT(cli::WaitsAsCsv(waits), HasSubstr(R"csv(," '=1+1;'@SUM(""A1"")",)csv"));
}

}  // namespace
}  // namespace rollcall::testing
