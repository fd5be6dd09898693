// Lag from end to end: the GKE API, a collector, the engine and SQLite, on a simulated clock.

#include "services/common/times.h"
#include "services/providers/builtin.h"
#include "tests/support/fake_gke.h"
#include "tests/support/process.h"
#include "tests/support/simulation.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class Lag : public ::testing::Test {
 protected:
  explicit Lag(NodeLinks links = {}) : simulation(Now(), {.links = {.manual = std::move(links)}}) {}

  void AdvanceHours(int hours) {
    for (int hour = 0; hour < hours; hour += 3) {
      simulation.clock.Advance(absl::Hours(3));
      Poll();
    }
  }
  void Poll() {
    ASSERT_TRUE(agent.collector->feed().Confirm({}).ok());
    agent.stream->RunUntilIdle();
  }
  void CatchUp() {
    g.web()["version"] = g.cluster()["currentNodeVersion"] = g.cluster()["currentMasterVersion"];
    Poll();
  }
  v1::Verdict Web() { return simulation.Verdict("gkenodepool/edge/web"); }

  FakeGke gke;
  GkeProject& g = gke.project;
  Simulation simulation;
  Simulation::Agent& agent =
      simulation.Collect("gke", Must(NewGkeFeed(gke.Options(), simulation.clock)));
};

TEST_F(Lag, APreflightCheckReportsOnlyAnExclusionThatIsInForce) {
  const std::string words = "gkenodepool/edge/web --ignore NOT_CHECKED";
  g.Exclude("holidays", "2025-12-20T00:00:00Z", "2026-01-05T00:00:00Z");
  EXPECT_THAT(simulation.Preflight(words), Is(v1::READY));
  g.Exclude("launch", "2026-02-20T00:00:00Z", "2026-03-05T00:00:00Z");
  EXPECT_THAT(simulation.Preflight(words), Is(v1::HELD, "MAINTENANCE_EXCLUSION"));
}

TEST_F(Lag, APreflightCheckMultipliesTheMaximumByTheZones) {
  Snapshot nodes;
  for (const char* name : {"web-a", "web-b"})
    nodes.AddReadyNode(name, {{"cloud.google.com/gke-nodepool", "web"}});
  const auto warnings = [&](int max_in_zone) {
    g.web()["locations"] = {"a", "b"};
    g.web()["autoscaling"] = {{"enabled", true}, {"maxNodeCount", max_in_zone}};
    return Rollcall("preflight gkenodepool/edge/web -f -", {}, g.clusters.dump() + nodes.AsList())
        .out;
  };
  EXPECT_THAT(warnings(1), HasSubstr("at its maximum of 2"));
  EXPECT_THAT(warnings(2), Not(HasSubstr("maximum")));
}

TEST_F(Lag, PoolsFollowTheirControlPlaneOnTheThirdDay) {
  g.Exclude("holidays", "2025-12-20T00:00:00Z", "2026-01-05T00:00:00Z");
  Poll();
  g.LeaveWebBehind();
  Poll();
  const auto for_a_week = [](v1::WaitForReadyRequest& request) {
    request.mutable_timeout()->set_seconds(7 * 86400);
  };
  auto wait = simulation.Wait("gkecluster/edge", for_a_week);
  AdvanceHours(24);
  EXPECT_THAT(wait->verdict(), Is(v1::HELD, "WAITING_FOR_GKE"));
  EXPECT_THAT(wait->verdict().DebugString(),
              AllOf(HasSubstr("eligible, waiting for GKE"), Not(HasSubstr("holidays"))));

  simulation.RestartService(absl::Minutes(10));
  Poll();
  wait = simulation.Wait("gkecluster/edge", for_a_week);
  const v1::Lag lag = Must(simulation.engine().ListLag({})).pools(0).lag();
  EXPECT_EQ(FromProto(lag.since()), Now());
  EXPECT_FALSE(lag.at_least());

  AdvanceHours(30);
  json& upgrade = g.AddOperation("UPGRADE_NODES", "web", "RUNNING", -54 * 60);
  g.web()["status"] = "RECONCILING";
  CatchUp();
  EXPECT_THAT(wait->verdict(), Is(v1::PROGRESSING, "UPGRADING"));
  EXPECT_EQ(Web().lag().cause(), "upgrading");

  simulation.clock.Advance(absl::Minutes(50));
  upgrade.update({{"status", "DONE"}, {"endTime", MinutesAgo(-55 * 60)}});
  g.web()["status"] = "RUNNING";
  Poll();
  EXPECT_TRUE(wait->ready());
  EXPECT_EQ(simulation.History("gkenodepool/edge/web").back().summary(),
            "READY, caught up after 2 days 7 h");
  EXPECT_EQ(Must(simulation.engine().ListLag({})).pools_size(), 0);
}

TEST_F(Lag, ReportsHowLongEarlierCatchUpsTook) {
  Poll();
  for (const auto& [version, hours] : {std::pair("1.31.5-gke.1", 48), std::pair("1.31.6-gke.1", 72),
                                       std::pair("1.31.7-gke.1", 60)}) {
    g.LeaveWebBehind(version);
    Poll();
    AdvanceHours(hours);
    CatchUp();
  }
  g.LeaveWebBehind();
  EXPECT_THAT(ReasonText(Web(), "WAITING_FOR_GKE"),
              HasSubstr("the last 3 catch-ups took 2 days to 3 days"));
}

TEST_F(Lag, ItsStartComesFromGkesRecordsWhenItWasNotSeen) {
  g.LeaveWebBehind();
  EXPECT_TRUE(Web().lag().at_least());
  g.AddOperation("UPGRADE_MASTER", "", "DONE", 70);
  EXPECT_EQ(FromProto(Web().lag().since()), Now() - absl::Hours(1));
  EXPECT_TRUE(Web().lag().at_least());

  const auto upgrade = [](const char* from, const char* to, int minutes_ago) {
    return json{{"state", "SUCCEEDED"},
                {"initialVersion", from},
                {"targetVersion", to},
                {"startTime", MinutesAgo(minutes_ago + 9)},
                {"endTime", MinutesAgo(minutes_ago)}};
  };
  g.cluster_info["upgradeDetails"] = {upgrade("1.31.9-gke.1", GkeProject::kNew, 60),
                                      upgrade("1.30.0-gke.1", GkeProject::kOld, 9000),
                                      upgrade(GkeProject::kOld, "1.31.9-gke.1", 600)};
  g.pool_info["pausedReason"] = {"SYSTEM_CONFIG"};
  AdvanceHours(3);
  EXPECT_EQ(FromProto(Web().lag().since()), Now() - absl::Hours(10));
  EXPECT_FALSE(Web().lag().at_least());
  EXPECT_THAT(Web(), Is(v1::HELD, "PAUSED_BY_GOOGLE"));
}

TEST_F(Lag, BeginsNoEarlierThanThePool) {
  g.LeaveWebBehind();
  g.AddOperation("UPGRADE_MASTER", "", "DONE", 9000);
  g.AddOperation("CREATE_NODE_POOL", "web", "DONE", 70);
  EXPECT_EQ(FromProto(Web().lag().since()), Now() - absl::Hours(1));
}

TEST_F(Lag, APauseOfMinorUpgradesDoesNotExplainAPatch) {
  g.pool_info = {{"pausedReason", {"SYSTEM_CONFIG"}},
                 {"autoUpgradeStatus", {"MINOR_UPGRADE_PAUSED"}}};
  g.LeaveWebBehind("1.31.5-gke.1");
  EXPECT_THAT(Web(), Is(v1::HELD, "WAITING_FOR_GKE"));
  g.LeaveWebBehind();
  EXPECT_THAT(Web(), Is(v1::HELD, "PAUSED_BY_GOOGLE"));
}

TEST_F(Lag, AFailureIsFoundInUpgradeInfoAfterThePoolsVersionHasJumped) {
  g.LeaveWebBehind();
  g.web()["version"] = GkeProject::kNew;
  g.OpenOnWeekendNights();
  g.pool_info["upgradeDetails"] = json::array({{{"state", "FAILED"}, {"startType", "MANUAL"}}});
  EXPECT_THAT(Web(), Is(v1::STALLED, "UPGRADE_FAILED"));
}

TEST(GkeFiles, OperationsThatMatchTwoProjectsGiveUnknown) {
  GkeProject project;
  project.AddOperation("UPGRADE_NODES", "web");
  json same_name = project.cluster();
  same_name["selfLink"] = "https://gke.test/v1/projects/blog/locations/europe-west1/clusters/edge";
  const std::string text = project.clusters.dump() + same_name.dump() + project.operations.dump();
  EXPECT_THAT(EvaluateText(text, "gkecluster/edge -n shop").verdicts(0),
              Is(v1::UNKNOWN, "MISSING_FROM_FILE"));
}

TEST_F(Lag, TheCauseChangesWithTheClockAlone) {
  g.LeaveWebBehind();
  g.policy()["dailyMaintenanceWindow"] = {{"startTime", "12:01"}};
  Poll();
  const auto wait = simulation.Wait("gkenodepool/edge/web");
  EXPECT_THAT(wait->verdict(), Is(v1::HELD, "OUTSIDE_MAINTENANCE_WINDOW"));
  simulation.Advance(absl::Minutes(1), absl::Seconds(10));
  EXPECT_THAT(wait->verdict(), Is(v1::HELD, "WAITING_FOR_GKE"));
}

TEST_F(Lag, IsListedWorstFirstAcrossProvidersAndInPages) {
  g.LeaveWebBehind("1.31.5-gke.1");
  Poll();
  ClusterApiObjects objects(ClusterApiObjects::kV1beta2);
  objects.AddWholeCluster();
  objects["cp"]["status"]["version"] = ClusterApiObjects::kNew;
  simulation.Collect("management", objects);
  v1::ListLagRequest request;
  request.set_page_size(1);
  const v1::ListLagResponse first = Must(simulation.engine().ListLag(request));
  request.set_page_token(first.next_page_token());
  const v1::ListLagResponse second = Must(simulation.engine().ListLag(request));
  EXPECT_EQ(first.pools(0).object().name(), "workers");
  EXPECT_EQ(second.pools(0).object().name(), "web");
  EXPECT_EQ(second.next_page_token(), "");
}

TEST_F(Lag, ARecreatedClusterAndItsPoolsStartAfresh) {
  g.cluster()["id"] = "first";
  g.LeaveWebBehind();
  Poll();
  AdvanceHours(6);
  EXPECT_EQ(FromProto(Web().lag().since()), Now());
  g.cluster()["id"] = "second";
  Poll();
  EXPECT_GE(FromProto(Web().lag().since()), Now() + absl::Hours(6));
  EXPECT_EQ(absl::c_count_if(simulation.History("gkecluster/edge"),
                             [](const v1::HistoryEntry& entry) {
                               return entry.type() == v1::HistoryEntry::DELETED;
                             }),
            3);
}

class LinkedNodes : public Lag {
 protected:
  LinkedNodes() : Lag(NodeLinks{{GkeProject::kClusterName, "edge"}}) {}
};

TEST_F(LinkedNodes, OverrideThePoolsVersionAndAreConfirmedOnTheirOwnSource) {
  EXPECT_THAT(Web(), Is(v1::UNKNOWN, "SOURCE_NOT_FOUND"));
  ClusterApiObjects objects(ClusterApiObjects::kV1beta2);
  objects.all().push_back(GkeNode("a", "web", GkeProject::kOld));
  Simulation::Agent& nodes = simulation.Collect("edge", objects);
  EXPECT_THAT(Web(), Is(v1::READY));
  EXPECT_EQ(Web().counts().ready(), 1);

  objects.all().push_back(GkeNode("b", "web", "1.30.0-gke.1"));
  nodes.feed->Set(objects);
  const auto wait = simulation.Wait("gkenodepool/edge/web");
  simulation.Advance(absl::Seconds(15));
  EXPECT_THAT(ReasonText(wait->verdict(), "MACHINES_OUTDATED"), HasSubstr("machine b is outdated"));

  objects.Remove("b");
  agent.frozen = true;
  simulation.Apply(nodes, objects);
  simulation.Advance(absl::Seconds(15));
  EXPECT_THAT(wait->verdict(), Is(v1::UNKNOWN, "NOT_CONFIRMED"));
  agent.frozen = false;
  simulation.Advance(absl::Seconds(2));
  EXPECT_TRUE(wait->ready());
}

TEST(LagCommand, IsAGateOnFilesAsGcloudPrintsThem) {
  const Scratch scratch;
  const std::string clusters = scratch.Write("clusters.yaml", R"(---
currentMasterVersion: 1.32.1-gke.200
currentNodeVersion: 1.31.4-gke.100 *
location: europe-west1
maintenancePolicy:
  resourceVersion: 12e45678
  window:
    dailyMaintenanceWindow:
      duration: PT4H0M0S
      startTime: 03:00
name: edge
nodePools:
- management:
    autoUpgrade: true
  name: web
  status: RUNNING
  version: 1.31.4-gke.100
resourceLabels:
  wave: staging
selfLink: https://container.googleapis.com/v1/projects/shop/locations/europe-west1/clusters/edge
status: RUNNING
)");
  GkeProject project;
  project.AddOperation("UPGRADE_MASTER", "", "DONE", 3 * 24 * 60 + 10);
  const std::string files =
      " -f " + clusters + " -f " +
      scratch.Write("operations.json", project.operations["operations"].dump()) + " --now " + kNow;
  const Outcome listed = Rollcall("lag" + files);
  EXPECT_EQ(listed.code, 0);
  EXPECT_THAT(listed.out,
              ::testing::ContainsRegex("gkenodepool/web .* 1 minor version +at least 3 days "
                                       "+2026-03-02T03:00:00Z +waiting for the next"));
  EXPECT_THAT(listed.out, HasSubstr("gcloud container clusters upgrade edge --node-pool web"));
  EXPECT_EQ(Rollcall("lag --max-lag 2d" + files).code, 1);
  EXPECT_EQ(Rollcall("lag --max-lag 4d" + files).code, 3) << "the lag may have begun earlier";
  EXPECT_EQ(Rollcall("lag --max-lag 2d -l wave=typo" + files).code, 3) << "nothing matches";
  EXPECT_EQ(Rollcall("lag --max-lag 2d -l wave=staging" + files).code, 1) << "the cluster's label";
  EXPECT_EQ(Rollcall("lag --max-lag 4d -f -", {}, project.web().dump()).code, 3);
}

// A folder of GKE API replies, and the targets to query in them.
struct Samples {
  std::string folder;
  std::string zonal_pool;  // With the flags for its version and location.
  std::string autopilot_cluster;
  std::string pool_without_cluster;
};

void CheckSamples(const Samples& samples) {
  // A recorded reply may be wrapped in an envelope.
  const auto body = [&samples](const std::string& name) {
    const json file = json::parse(ReadFile(samples.folder + "/" + name + ".json"));
    return file.value("body", file).dump();
  };
  const auto verdict = [](const std::string& text, const std::string& words) {
    return EvaluateText(text, words).verdicts(0);
  };
  EXPECT_THAT(verdict(body("clusters-list-zonal"), samples.zonal_pool), Is(v1::READY));
  EXPECT_EQ(EvaluateText(body("clusters-list-no-pools"), "gkeclusters --all").verdicts_size(), 2);
  EXPECT_EQ(EvaluateText(body("clusters-list-no-pools"), "gkeclusters --all").state(), v1::READY);
  EXPECT_THAT(verdict(body("cluster-get-autopilot"), samples.autopilot_cluster), Is(v1::READY));
  EXPECT_EQ(EvaluateText(body("cluster-get-autopilot"), "gkenodepools --all").verdicts_size(), 6);
  const v1::Verdict stopping =
      verdict(body("clusters-list-stopping") + body("operation-delete-cluster-running"),
              "gkeclusters --all");
  EXPECT_THAT(stopping, Is(v1::PROGRESSING, "BEING_DELETED"));
  EXPECT_THAT(ReasonText(stopping, "BEING_CHANGED"), HasSubstr("DELETE_CLUSTER is RUNNING"));
  EXPECT_THAT(verdict(body("nodepools-list"), samples.pool_without_cluster),
              Is(v1::UNKNOWN, "MISSING_FROM_FILE"));
  EXPECT_TRUE(ReadText(body("server-config")).events.empty());
  const auto done = std::make_shared<v1::Record>(
      ReadText(body("operation-upgrade-nodes-done")).events.at(0).put.at(0));
  EXPECT_EQ(BuiltinProviders().ProviderOf(KindOf(*done))->Describe(Object(done)),
            "UPGRADE_NODES DONE, 1/1 nodes");
}

TEST(GkeSamples, EveryReplyIsReadCorrectly) {
  CheckSamples({.folder = SourcePath("tests/data/samples/gke"),
                .zonal_pool = "gkenodepool/depot/tills --version 1.30.6-gke.1125000 "
                              "--location europe-north1-a",
                .autopilot_cluster = "gkecluster/kiosks",
                .pool_without_cluster = "gkenodepool/printers"});
}

TEST(GkeSamples, EveryRecordedUpstreamReplyIsReadCorrectly) {
  if (UpstreamPath("gke").empty()) GTEST_SKIP() << "the upstream samples are not here";
  CheckSamples({.folder = UpstreamPath("gke"),
                .zonal_pool = "gkenodepool/zonal-cluster-1/default-pool --version 1.27.2-gke.1200 "
                              "--location us-central1-c",
                .autopilot_cluster = "gkecluster/standard-cluster-1",
                .pool_without_cluster = "gkenodepool/c7nnode-node-pool-2"});
}

}  // namespace
}  // namespace rollcall::testing
