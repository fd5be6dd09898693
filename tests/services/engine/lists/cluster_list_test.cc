// ListFleetClusters, and how `rollcall fleet` and `rollcall status` print their lists.

#include <absl/strings/str_split.h>

#include "clients/cli/output/fleet.h"
#include "clients/cli/output/verdicts.h"
#include "services/common/times.h"
#include "tests/services/engine/clusters/fixture.h"
#include "tests/support/test_service.h"
#include "tests/support/web_client.h"
#include "tests/support/workload_objects.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using Cluster = v1::FleetCluster;

// The control plane and web-2 are on 1.33, and a budget keeps web-1 from being drained.
Snapshot BlockedCluster() {
  Snapshot o = PlainCluster("v1.33.0");
  SetKubelet(o, "web-1", "v1.32.1");
  o["web-1"]["spec"]["unschedulable"] = true;
  AddRunningPod(o, "cart-0", "web-1");
  AddBudget(o, "cart", "cart", {1, 1, 1});
  return o;
}

class ClusterListing : public ::testing::Test {
 protected:
  ClusterListing() {
    auto& first = simulation.Collect("a-done", PlainCluster(), InWave("first"));
    simulation.Collect("b-stuck", BlockedCluster(), InWave("second"));
    simulation.Collect("c-waiting", PlainCluster(), InWave("second"));
    simulation.Kill(simulation.Collect("d-silent", PlainCluster("v1.33.0"), InWave("second")));
    auto& rolling = simulation.Collect("e-rolling", PlainCluster());
    simulation.Advance(absl::Minutes(5), absl::Seconds(20));
    simulation.Apply(first, PlainCluster("v1.33.0"));
    simulation.Advance(absl::Minutes(15), absl::Seconds(20));
    simulation.Apply(rolling, BlockedCluster());
    request.set_version("1.33");
    request.set_group_by("wave");
  }
  v1::ListFleetClustersResponse List() {
    return Must(simulation.engine().ListFleetClusters(request));
  }
  static std::vector<Cluster::Progress> ProgressOf(const v1::ListFleetClustersResponse& response) {
    std::vector<Cluster::Progress> progress;
    for (const Cluster& cluster : response.clusters()) progress.push_back(cluster.progress());
    return progress;
  }

  Simulation simulation;
  v1::ListFleetClustersRequest request;
};

TEST_F(ClusterListing, SaysHowFarEachClusterAndWaveIs) {
  const v1::ListFleetClustersResponse response = List();
  EXPECT_THAT(ProgressOf(response), ElementsAre(Cluster::DONE, Cluster::STUCK, Cluster::NOT_STARTED,
                                                Cluster::UNKNOWN, Cluster::ROLLING));
  EXPECT_EQ(FromProto(response.clusters(0).reached_time()), Now() + absl::Minutes(5));
  EXPECT_EQ(response.clusters(0).soak().DebugString(),
            simulation.Verdict("fc/a-done --version 1.33 --for=rolled-out --ready-for 1m")
                .soak()
                .DebugString());
  EXPECT_THAT(cli::FormatFleet(request, response, {}),
              AllOf(ContainsRegex("WAVE +DONE +ROLLING +STUCK +NOT STARTED +UNKNOWN +READY FOR\n"
                                  "first +1/1 +0 +0 +0 +0 +15 min\n"
                                  "second +0/3 +0 +1 +1 +1\n"
                                  ".none. +0/1 +1 +0 +0 +0\n\n"),
                    ContainsRegex("b-stuck +STALLED .*shop/cart-0"),
                    ContainsRegex("d-silent +UNKNOWN 20 min +source d-silent is silent"),
                    ContainsRegex("c-waiting +on 1.32 +standard support ended .* .upstream.")));
}

TEST_F(ClusterListing, WithoutAVersionShowsTheSpreadByEachClustersOldestPart) {
  request.clear_version();
  request.clear_group_by();
  EXPECT_THAT(cli::FormatFleet(request, List(), {}),
              ContainsRegex("CLUSTERS +ON 1.32 +ON 1.33\n5 +3 +2\n"));
}

TEST_F(ClusterListing, AClusterThatIsLeftOnTwoPatchVersionsIsStuck) {
  Snapshot o = PlainCluster("v1.33.2");
  SetKubelet(o, "lone", "v1.33.0");
  simulation.Collect("f-patched", o);
  request.set_name("f-patched");
  request.set_version("1.33.2");
  EXPECT_THAT(
      cli::FormatFleet(request, List(), {}),
      ContainsRegex("f-patched +HELD +nothing is upgrading the part that is still on v1.33.0"));
}

TEST_F(ClusterListing, PagesAndFilters) {
  request.set_page_size(2);
  std::vector<int> sizes;
  do {
    const v1::ListFleetClustersResponse page = List();
    EXPECT_EQ(page.groups_size(), sizes.empty() ? 3 : 0);
    sizes.push_back(page.clusters_size());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  EXPECT_THAT(sizes, ElementsAre(2, 2, 1));

  request.set_source("a-*,c-waiting");
  request.set_selector("wave=second");
  EXPECT_THAT(ProgressOf(List()), ElementsAre(Cluster::NOT_STARTED));
  request.set_name("c-waiting");
  request.set_with_pools(true);
  ASSERT_EQ(List().clusters(0).pools_size(), 1);
  EXPECT_EQ(List().clusters(0).pools(0).object().name(), "web");
  EXPECT_EQ(ListClusters(simulation, "", Must(AccessScope::Parse({"b-*"}))).groups(0).total(), 1);
}

TEST_F(ClusterListing, AtAPastTimeHasTheVerdictsAndLabelsOfThatTime) {
  simulation.Collect("d-silent", PlainCluster("v1.33.0"), InWave("moved"));
  *request.mutable_at() = ToProto(Now() + absl::Minutes(4));
  const auto past = Must(ListFleetClustersAt(simulation.history_reader(), request));
  EXPECT_EQ(past.clusters(0).progress(), Cluster::NOT_STARTED);
  EXPECT_EQ(past.clusters(3).labels().at("wave"), "second");
  *request.mutable_at() = ToProto(Now() + absl::Minutes(10));
  EXPECT_THAT(cli::FormatFleet(request,
                               Must(ListFleetClustersAt(simulation.history_reader(), request)), {}),
              ContainsRegex("first +1/1 +0 +0 +0 +0 +5 min"));
}

TEST_F(ClusterListing, StatusListsTheWorstFirstWithItsTimeInThatStateAndFitsAnyWidth) {
  const v1::ListPoolsResponse pools = Must(simulation.engine().ListPools({}));
  EXPECT_THAT(cli::PoolTable(pools, {}),
              ContainsRegex("UNKNOWN +20 min.*\n.*STALLED.*\n.*PROGRESSING +0 s.*\n.*READY"));
  for (const size_t width : {1, 20, 40, 60, 80, 100, 140}) {
    const std::string table = cli::PoolTable(pools, {.colour = true, .width = width});
    for (const absl::string_view line : absl::StrSplit(table, '\n'))
      EXPECT_LE(cli::DisplayWidth(line), width) << table;
    if (width >= 60) {
      EXPECT_THAT(table, AllOf(HasSubstr("STALLED"), HasSubstr("d-silent is silent")));
    }
  }
}

TEST(FleetCommand, WorksThroughAServiceWithItsMetrics) {
  TestService service;
  const std::string dates =
      service.files().Write("dates.yaml", "- {version: 1.32, end: 2020-01-01, name: ours}");
  service.Start("--http 127.0.0.1:0 --support-dates " + dates);
  const auto a = service.Collect("a", PlainCluster(), "--source-label wave=canary,tier=web");
  const auto b = service.Collect("b", BlockedCluster(), "--source-label wave=prod");
  ASSERT_EQ(service.RunClient("wait fc -l wave=canary --version 1.32 --ready-for 1s").code, 0);
  ASSERT_TRUE(Eventually([&] { return service.RunClient("status fc/b").code == 1; }));

  EXPECT_THAT(service.RunClient("fleet --version 1.32 --by wave").out,
              AllOf(ContainsRegex("canary +1/1"),
                    ContainsRegex("a +on 1.32 +standard support ended .*ours")));
  const std::string own = service.files().Write("own.yaml", "- {version: 1.32, end: 2999-01-01}");
  EXPECT_EQ(json::parse(service.RunClient("fleet -l tier -o json --support-dates " + own)
                            .out)["clusters"][0]["support"]["origin"],
            "file");
  EXPECT_EQ(service.RunClient("fleet --at 0s --source a --source b").code, 0);
  EXPECT_THAT(service.RunClient("sources --source a").out,
              HasSubstr("labels: tier=web, wave=canary"));
  EXPECT_THAT(service.RunClient("status --state stalled,progressing").out,
              AllOf(HasSubstr("nodegroup/web"), Not(HasSubstr("READY"))));
  EXPECT_THAT(
      Fetch(AwaitUrl(service.process()) + "metrics").body,
      AllOf(
          HasSubstr(R"(rollcall_fleetcluster_state{source="a",name="a",state="READY"} 1)"),
          ContainsRegex(
              R"(rollcall_fleetcluster_info.source="b".*version="v1.33.0",oldest_version="1.32")"),
          ContainsRegex(R"(rollcall_fleetcluster_support_seconds.source="a".*origin="ours". -)")));

  for (const char* words :
       {"fleet --version new", "status --state STUCK", "status fc/a --state HELD",
        "collect --source c --source-label wave", "collect --source c --source-label a=b;c"})
    EXPECT_EQ(service.RunClient(words).code, 2) << words;
  EXPECT_EQ(service.RunClient("fleet --source typo").code, 3);
}

}  // namespace
}  // namespace rollcall::testing
