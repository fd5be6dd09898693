// Each way in which GKE's fields mislead. Every case starts at noon on a Sunday, from a cluster
// whose pools run the control plane's version.

#include "services/common/times.h"
#include "tests/support/fake_gke.h"
#include "tests/support/simulation.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class GkeTrap : public ::testing::Test {
 protected:
  v1::Verdict Evaluate(const std::string& words, absl::Time now = Now()) {
    return EvaluateText(g.clusters.dump() + g.operations.dump() + nodes.dump(), words, now)
        .verdicts(0);
  }
  v1::Verdict Web(absl::Time now = Now()) { return Evaluate("gkenodepool/edge/web", now); }
  v1::Verdict Cluster() { return Evaluate("gkecluster/edge"); }
  std::string NotBefore(absl::Time now = Now()) {
    const v1::Lag lag = Web(now).lag();
    return lag.has_not_before() ? FormatUtc(FromProto(lag.not_before())) : "none";
  }

  GkeProject g;
  json nodes = json::array();
};

// For the traps that need time to pass.
class LiveGkeTrap : public ::testing::Test {
 protected:
  void Poll() {
    agent.collector->feed().Confirm({}).IgnoreError();
    simulation.RunUntilIdle();
  }

  FakeGke gke;
  Simulation simulation;
  Simulation::Agent& agent =
      simulation.Collect("gke", Must(NewGkeFeed(gke.Options(), simulation.clock)));
};

TEST_F(GkeTrap, 01_AllIsRunningAndDoneAndOnePoolIsOlder) {
  ASSERT_THAT(Cluster(), Is(v1::READY));
  g.LeaveWebBehind();
  g.AddOperation("UPGRADE_MASTER", "");
  EXPECT_THAT(Cluster(), Is(v1::HELD));
  EXPECT_THAT(ReasonText(Cluster(), "MACHINES_OUTDATED"),
              HasSubstr("gkenodepool/edge/web is 1 minor version behind"));
}

TEST_F(GkeTrap, 02_OnlyTheBuildNumberDiffers) {
  g.web()["version"] = g.cluster()["currentNodeVersion"] = "1.31.4-gke.900";
  g.LeaveWebBehind("1.31.4-gke.1043002");
  EXPECT_THAT(Web(), Is(v1::HELD));
  EXPECT_EQ(Web().lag().size(), v1::Lag::BUILD);
  g.LeaveWebBehind("1.31.10-gke.1");
  EXPECT_EQ(Web().lag().size(), v1::Lag::PATCH);
  g.web()["version"] = "latest";
  EXPECT_THAT(Web(), Is(v1::UNKNOWN, "VERSION_UNKNOWN"));
}

TEST_F(GkeTrap, 03_ThePoolsVersionJumpsAsItsUpgradeStarts) {
  g.LeaveWebBehind();
  g.web()["version"] = GkeProject::kNew;
  g.web()["status"] = "RECONCILING";
  EXPECT_THAT(Web(), Is(v1::PROGRESSING, "UPGRADING"));
  g.web()["status"] = "RUNNING";
  g.AddOperation("UPGRADE_NODES", "web", "RUNNING")["progress"]["metrics"] = json::parse(
      R"([{"name": "NODES_TOTAL", "intValue": "4"}, {"name": "NODES_COMPLETE", "intValue": "1"}, {"name": "NODE_PDB_DELAY_SECONDS", "intValue": "9"}])");
  EXPECT_THAT(ReasonText(Web(), "UPGRADING"), HasSubstr("disruption budget"));
  EXPECT_EQ(Web().counts().outdated(), 3);
}

TEST_F(GkeTrap, 04_ThePoolsVersionStaysAtTheTargetAfterAFailure) {
  g.LeaveWebBehind();
  g.web()["version"] = GkeProject::kNew;
  EXPECT_THAT(Web(), Is(v1::HELD, "MACHINES_OUTDATED"));  // By currentNodeVersion.
  g.cluster().erase("currentNodeVersion");
  EXPECT_THAT(ReasonText(Web(), "EVIDENCE_LIMITED"), HasSubstr("Nodes were not checked"));

  nodes = {GkeNode("a", "web", GkeProject::kNew), GkeNode("b", "web", GkeProject::kOld)};
  EXPECT_THAT(ReasonText(Web(), "MACHINES_OUTDATED"), HasSubstr("machine b is outdated"));
  g.AddOperation("UPGRADE_NODES", "web")["error"] = {{"code", 8}, {"message", "out of quota"}};
  nodes.erase(1);
  EXPECT_THAT(Web(), Is(v1::READY, "UPGRADE_FAILED"));
  nodes = json::array({GkeNode("c", "batch", GkeProject::kNew)});
  EXPECT_THAT(Web(), Is(v1::STALLED, "UPGRADE_FAILED"));
  nodes.clear();
  g.cluster()["currentNodeVersion"] = GkeProject::kOld;
  EXPECT_THAT(Evaluate("gkenodepool/edge/batch"), Is(v1::READY));
  EXPECT_THAT(Web(), Is(v1::STALLED, "UPGRADE_FAILED"));
  EXPECT_THAT(ReasonText(Web(), "UPGRADE_FAILED"), HasSubstr("out of quota"));
}

TEST_F(GkeTrap, 05_ABlueGreenPhaseIsPresent) {
  g.web()["updateInfo"]["blueGreenInfo"] = {{"phase", "NODE_POOL_SOAKING"},
                                            {"bluePoolDeletionStartTime", MinutesAgo(-60)}};
  ASSERT_THAT(Web(), Is(v1::PROGRESSING, "UPGRADING"));
  EXPECT_EQ(FromProto(Web().reasons(0).not_before()), Now() + absl::Hours(1));
  g.web()["updateInfo"] = json::object();
  EXPECT_THAT(Web(), Is(v1::READY));
}

TEST_F(GkeTrap, 06_AutoUpgradeIsLeftOutWhenOff) {
  g.LeaveWebBehind();
  g.OpenOnWeekendNights();
  g.web()["management"] = json::object();
  g.AddOperation("SET_LABELS", "", "RUNNING");
  EXPECT_THAT(Web(), Is(v1::HELD, "AUTO_UPGRADE_OFF"));
  EXPECT_EQ(NotBefore(), "none");
  EXPECT_EQ(Web().lag().hint(),
            "gcloud container clusters upgrade edge --node-pool web --location europe-west1 "
            "--cluster-version 1.32.1-gke.200 --project shop");
  g.cluster()["autopilot"]["enabled"] = true;
  EXPECT_THAT(Web(), Is(v1::HELD, "OUTSIDE_MAINTENANCE_WINDOW"));
  EXPECT_EQ(Web().lag().hint(), "");
}

TEST_F(GkeTrap, 07_AnExclusionWithoutAScopeBlocksEverything) {
  g.LeaveWebBehind("1.31.5-gke.1");
  g.Exclude("freeze", "2026-02-20T00:00:00Z", "2026-03-10T00:00:00Z");
  EXPECT_THAT(ReasonText(Web(), "MAINTENANCE_EXCLUSION"),
              HasSubstr("freeze (NO_UPGRADES) until 2026-03-10T00:00:00Z"));
}

TEST_F(GkeTrap, 08_ExpiredAndFutureExclusionsAreNotTheReason) {
  g.LeaveWebBehind();
  g.OpenOnWeekendNights();
  g.Exclude("past", "2026-01-01T00:00:00Z", "2026-02-01T00:00:00Z");
  g.Exclude("coming", "2026-03-01T20:00:00Z", "2026-03-04T00:00:00Z");
  EXPECT_THAT(Blockers(Web()), ElementsAre("OUTSIDE_MAINTENANCE_WINDOW", "MACHINES_OUTDATED"));
  EXPECT_EQ(NotBefore(), "2026-03-07T22:00:00Z");
}

TEST_F(GkeTrap, 09_NoMinorUpgradesHoldsOnlyAMinorLag) {
  g.Exclude("careful", "2026-02-20T00:00:00Z", "2026-03-10T00:00:00Z", "NO_MINOR_UPGRADES");
  g.LeaveWebBehind("1.31.5-gke.1");
  EXPECT_THAT(Web(), Is(v1::HELD, "WAITING_FOR_GKE"));
  g.LeaveWebBehind();
  EXPECT_THAT(Web(), Is(v1::HELD, "MAINTENANCE_EXCLUSION"));
}

TEST_F(GkeTrap, 10_PoliciesExplainLagAndDoNotCauseIt) {
  g.OpenOnWeekendNights();
  g.Exclude("freeze", "2026-02-20T00:00:00Z", "2026-03-10T00:00:00Z");
  g.web()["management"] = json::object();
  EXPECT_THAT(Cluster(), Is(v1::READY));
}

TEST_F(GkeTrap, 11_WithNoPolicyInTheWayNoTimeIsPredicted) {
  g.LeaveWebBehind();
  EXPECT_THAT(ReasonText(Web(), "WAITING_FOR_GKE"),
              HasSubstr("eligible, waiting for GKE to schedule it"));
  EXPECT_EQ(NotBefore(), "none");
  g.OpenOnWeekendNights();
  g.policy()["recurringWindow"]["recurrence"] = "FREQ=YEARLY";
  EXPECT_THAT(ReasonText(Web(), "WAITING_FOR_GKE"),
              AllOf(HasSubstr("next window is unknown: FREQ=YEARLY"), Not(HasSubstr("eligible"))));
}

TEST_F(GkeTrap, 12_TheNextChanceComesAfterTheLastExclusionAndInAWindow) {
  g.LeaveWebBehind();
  g.OpenOnWeekendNights();
  g.Exclude("first", "2026-02-20T00:00:00Z", "2026-03-07T23:00:00Z");
  EXPECT_EQ(NotBefore(), "2026-03-07T23:00:00Z");
  g.Exclude("second", "2026-03-07T23:00:00Z", "2026-03-10T00:00:00Z", "NO_MINOR_OR_NODE_UPGRADES");
  EXPECT_EQ(NotBefore(), "2026-03-14T22:00:00Z");
}

TEST_F(GkeTrap, 13_AnExclusionUntilTheEndOfSupportHasNoEndTime) {
  g.LeaveWebBehind();
  g.web()["maintenancePolicy"]["exclusionUntilEndOfSupport"]["enabled"] = true;
  EXPECT_THAT(ReasonText(Web(), "MAINTENANCE_EXCLUSION"),
              AllOf(HasSubstr("end of support"), HasSubstr("gcloud container clusters upgrade")));
  g.web().erase("maintenancePolicy");
  g.Exclude("pinned", "2026-02-20T00:00:00Z", "2026-09-10T00:00:00Z", "NO_MINOR_OR_NODE_UPGRADES");
  g.policy()["maintenanceExclusions"]["pinned"]["maintenanceExclusionOptions"]["endTimeBehavior"] =
      "UNTIL_END_OF_SUPPORT";
  EXPECT_THAT(ReasonText(Web(), "MAINTENANCE_EXCLUSION"), HasSubstr("until the end of support"));
  EXPECT_EQ(NotBefore(), "none");
}

TEST_F(GkeTrap, 14_AnUpgradeThatRunsIsNotBlocked) {
  g.LeaveWebBehind();
  g.OpenOnWeekendNights();
  json& upgrade = g.AddOperation("UPGRADE_NODES", "web", "RUNNING");
  EXPECT_THAT(Blockers(Web()), ElementsAre("UPGRADING", "MACHINES_OUTDATED"));
  // An upgrade that stopped outside its window waits for the next window.
  upgrade.update({{"status", "DONE"}, {"endTime", MinutesAgo(1)}, {"statusMessage", "aborted"}});
  EXPECT_THAT(Web(), Is(v1::HELD, "OUTSIDE_MAINTENANCE_WINDOW"));
  EXPECT_THAT(ReasonText(Web(), "UPGRADE_FAILED"), HasSubstr("may resume"));
}

TEST_F(GkeTrap, 15_ReconcilingIsNotAlwaysAnUpgrade) {
  g.cluster()["status"] = "RECONCILING";
  g.batch()["status"] = "RUNNING_WITH_ERROR";
  EXPECT_THAT(Blockers(Web()), ElementsAre("BEING_CHANGED"));
  g.batch()["status"] = "RUNNING";
  g.web()["status"] = "RECONCILING";
  g.AddOperation("UPGRADE_NODES", "web", "RUNNING");
  EXPECT_THAT(Blockers(Cluster()), ElementsAre("BEING_CHANGED"));
}

TEST_F(GkeTrap, 16_BadStatusesQuoteTheirConditionsAndAGoodOneWarns) {
  g.cluster()["conditions"] = json::array({{{"code", "CA_EXPIRING"}, {"message", "in 30 days"}}});
  EXPECT_THAT(Cluster(), Is(v1::READY, "PROVIDER_WARNING"));
  g.web().update(
      {{"status", "RUNNING_WITH_ERROR"},
       {"conditions", json::array({{{"code", "GCE_STOCKOUT"}, {"message", "no capacity"}}})}});
  EXPECT_THAT(ReasonText(Web(), "PROVIDER_ERROR"), HasSubstr("GCE_STOCKOUT: no capacity"));
  g.web()["status"] = "SOMETHING_NEW";
  EXPECT_THAT(Web(), Is(v1::PROGRESSING, "PROVIDER_ERROR"));
  for (const char* status : {"DEGRADED", "ERROR"}) {
    g.cluster()["status"] = status;
    EXPECT_THAT(Cluster(), Is(v1::STALLED, "NEEDS_REPAIR"));
  }
}

TEST_F(GkeTrap, 17_ASiblingsLagOrUpgradeIsNotThisPools) {
  g.LeaveWebBehind();
  EXPECT_THAT(Evaluate("gkenodepool/edge/batch"), Is(v1::READY));
  EXPECT_THAT(Cluster(), Is(v1::HELD));
  g.cluster()["status"] = g.web()["status"] = "RECONCILING";
  g.web()["version"] = GkeProject::kNew;
  g.AddOperation("UPGRADE_NODES", "web", "RUNNING");
  EXPECT_THAT(Evaluate("gkenodepool/edge/batch"), Is(v1::READY));
}

TEST_F(GkeTrap, 18_AnEmptyPoolIsJudgedByItsVersionAndNoPoolsMeansNoLag) {
  nodes = json::array({GkeNode("a", "batch", GkeProject::kNew)});
  g.LeaveWebBehind();
  EXPECT_THAT(Web(), Is(v1::HELD));
  g.cluster().erase("nodePools");
  EXPECT_THAT(Cluster(), Is(v1::READY));
  EXPECT_THAT(ReasonText(Cluster(), "EVIDENCE_LIMITED"), HasSubstr("lists no node pools"));
}

TEST_F(LiveGkeTrap, 19_AMissingZoneOrAFailedPollIsNotADeletion) {
  Poll();
  const json complete = std::exchange(gke.project.clusters, {{"missingZones", {"europe-west1-b"}}});
  EXPECT_THAT(simulation.Verdict("gkenodepool/edge/web"), Is(v1::UNKNOWN, "LOCATION_UNREACHABLE"));
  EXPECT_THAT(simulation.Verdict("gkecluster/unseen --for=deleted"),
              Is(v1::UNKNOWN, "LOCATION_UNREACHABLE"));
  gke.project.clusters = complete;
  gke.project.clusters["missingZones"] = {"us-east1-b"};
  EXPECT_THAT(simulation.Verdict("gkecluster/edge"), Is(v1::READY));

  gke.faults["/clusters"].assign(100, FakeGke::Error(503, "try later"));
  EXPECT_THAT(ReasonText(simulation.Verdict("gkecluster/edge"), "NOT_CONFIRMED"),
              HasSubstr("try later"));
  simulation.Advance(absl::Minutes(4), absl::Seconds(10));
  EXPECT_THAT(Must(simulation.engine().ListPools({})).pools(0), Is(v1::UNKNOWN, "EVIDENCE_STALE"));
  const std::vector<v1::HistoryEntry> history = simulation.History("gkecluster/edge");
  EXPECT_FALSE(history.empty());
  for (const v1::HistoryEntry& entry : history) EXPECT_NE(entry.type(), v1::HistoryEntry::DELETED);
}

TEST_F(LiveGkeTrap, 20_AnUpgradeThatWasJustRequestedShowsNowhereYet) {
  Poll();
  EXPECT_THAT(simulation.Verdict("gkecluster/edge"), Is(v1::READY, "CHANGE_MAY_BE_HIDDEN"));
  EXPECT_THAT(simulation.Verdict("gkecluster/edge --version 1.32"),
              Is(v1::PROGRESSING, "CHANGE_NOT_SEEN"));
  const auto wait = simulation.Wait("gkecluster/edge");
  simulation.Advance(absl::Seconds(9));
  gke.project.AddOperation("UPGRADE_MASTER", "", "PENDING");
  simulation.Advance(absl::Seconds(1));
  EXPECT_FALSE(wait->ended());
  EXPECT_THAT(wait->verdict(), Is(v1::PROGRESSING, "CONTROL_PLANE_UPGRADING"));
}

TEST_F(GkeTrap, 21_EitherListCanShowWorkAndAnOldFailureIsIgnored) {
  g.AddOperation("UPGRADE_NODES", "web", "DONE", 60);
  g.AddOperation("UPGRADE_NODES", "web", "DONE", 600)["statusMessage"] = "failed";
  g.AddOperation("UPGRADE_NODES", "web-2", "DONE", 20)["statusMessage"] = "another pool's";
  g.AddOperation("UPGRADE_MASTER", "", "RUNNING")["targetLink"] =
      "https://gke.test/v1/projects/1/zones/europe-west1/clusters/edge-2";
  EXPECT_THAT(Cluster(), Is(v1::READY));
  g.AddOperation("CREATE_NODE_POOL", "gpu", "PENDING");
  EXPECT_THAT(Cluster(), Is(v1::PROGRESSING, "BEING_CHANGED"));
}

TEST_F(LiveGkeTrap, 22_ASecondControlPlaneUpgradeDoesNotRestartTheLag) {
  Poll();
  gke.project.LeaveWebBehind();
  Poll();
  simulation.clock.Advance(absl::Hours(24));
  gke.project.LeaveWebBehind("1.33.0-gke.1");
  gke.project.AddOperation("UPGRADE_MASTER", "", "DONE", -23 * 60);
  Poll();
  const v1::Verdict verdict = simulation.Verdict("gkenodepool/edge/web");
  EXPECT_EQ(FromProto(verdict.lag().since()), Now());
  EXPECT_FALSE(verdict.lag().at_least());
  EXPECT_THAT(ReasonText(verdict, "VERSION_SKEW"),
              HasSubstr("2 minor versions behind, which blocks the control plane"));
}

TEST_F(LiveGkeTrap, ALaterUpdateDoesNotEraseAFailedUpgrade) {
  GkeProject& g = gke.project;
  g.LeaveWebBehind();
  // Another pool explains the cluster's oldest node version.
  g.web()["version"] = GkeProject::kNew;
  g.batch()["version"] = GkeProject::kOld;
  g.AddOperation("UPGRADE_NODES", "web", "DONE", 60)["error"] = {{"message", "out of quota"}};
  g.AddOperation("UPGRADE_NODES", "web", "DONE", 30);
  g.pool_info["upgradeDetails"].push_back(
      {{"state", "FAILED"}, {"startTime", MinutesAgo(60)}, {"targetVersion", GkeProject::kNew}});
  Poll();
  EXPECT_THAT(ReasonText(simulation.Verdict("gkenodepool/edge/web"), "UPGRADE_FAILED"),
              HasSubstr("out of quota"));
  EXPECT_THAT(simulation.Verdict("gkenodepool/edge/web"), Is(v1::STALLED));
  // A file has no upgrade details.
  EXPECT_THAT(
      ReasonText(
          EvaluateText(g.clusters.dump() + g.operations.dump(), "gkenodepool/edge/web").verdicts(0),
          "EVIDENCE_LIMITED"),
      HasSubstr("an earlier update"));

  g.AddOperation("UPGRADE_NODES", "web", "DONE", 20);
  g.pool_info["upgradeDetails"].push_back(
      {{"state", "SUCCEEDED"}, {"startTime", MinutesAgo(20)}, {"targetVersion", GkeProject::kNew}});
  EXPECT_THAT(simulation.Verdict("gkenodepool/edge/web"), Is(v1::READY));
}

TEST_F(LiveGkeTrap, AFailedUpdateOfLabelsIsNoFailedUpgrade) {
  gke.project.AddOperation("UPGRADE_NODES", "web")["error"] = {{"message", "bad label"}};
  Poll();
  EXPECT_THAT(simulation.Verdict("gkecluster/edge"), Is(v1::READY, "PROVIDER_WARNING"));
  gke.faults[":fetchNodePoolUpgradeInfo"].assign(100, FakeGke::Error(403, "no"));
  gke.project.AddOperation("UPGRADE_NODES", "web", "DONE", 20)["error"] = {{"message", "again"}};
  EXPECT_THAT(simulation.Verdict("gkecluster/edge"), Is(v1::STALLED, "UPGRADE_FAILED"));
}

}  // namespace
}  // namespace rollcall::testing
