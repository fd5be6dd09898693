// Which fleet clusters exist, what their labels are, and which of them a target selects.

#include "services/common/times.h"
#include "tests/services/engine/clusters/fixture.h"
#include "tests/support/cloud_fixture.h"
#include "tests/support/fake_eks.h"
#include "tests/support/karpenter_objects.h"
#include "tests/support/openshift_objects.h"

namespace rollcall::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Catalog : public ::testing::Test {
 protected:
  explicit Catalog(LinkPolicy policy = {}) : simulation(Now(), {.links = std::move(policy)}) {
    managed.AddWholeCluster();
    SetServerVersion(inside, ClusterApiObjects::kOld);
    ClusterApiObjects with_nodes = managed;
    for (const char* machine :
         {"cp-0", "cp-1", "cp-2", "workers-a-0", "workers-a-1", "workers-a-2"})
      inside.all().push_back(with_nodes.AddNode(machine));
  }
  std::string WaveOf(int index) {
    return ListClusters(simulation).clusters(index).labels().at("wave");
  }
  v1::State StateOf(const std::string& words) { return simulation.GetVerdict(words).state(); }

  ClusterApiObjects managed{ClusterApiObjects::kV1beta2};
  Snapshot inside;  // The cluster "edge", as its own API server shows it.
  Simulation simulation;
};

TEST_F(Catalog, HasOneClusterForEachManagedClusterAndEachOtherKubernetesSource) {
  simulation.Collect("mgmt", managed);
  simulation.Collect("ocp", OpenShiftObjects());
  simulation.Collect("shop", PlainCluster());
  EXPECT_THAT(ClusterNames(simulation), ElementsAre("mgmt kubernetes mgmt", "edge cluster-api mgmt",
                                                    "ocp openshift ocp", "shop kubernetes shop"));
  const v1::ListPoolsResponse pools = Must(simulation.engine().ListPools({}));
  for (const v1::Verdict& pool : pools.pools()) EXPECT_NE(pool.object().kind(), "FleetCluster");
}

TEST_F(Catalog, JoinsAWorkloadClustersOwnSourceWhicheverConnectsFirst) {
  for (const bool manager_first : {true, false}) {
    Simulation other;
    if (manager_first) other.Collect("mgmt", managed);
    other.Collect("edge-inside", inside);
    if (!manager_first) other.Collect("mgmt", managed);
    const auto joined = ElementsAre("mgmt kubernetes mgmt", "edge cluster-api mgmt edge-inside");
    EXPECT_THAT(ClusterNames(other), joined);
    other.RestartService();
    EXPECT_THAT(ClusterNames(other), joined);
    EXPECT_EQ(other.Verdict("fc/edge-inside").object().name(), "edge");
    EXPECT_EQ(other.Verdict("fc --all --source edge-inside").counts().total(), 6);
  }
}

TEST_F(Catalog, GivesASourceItsOwnClusterAgainOnceItsManagerHasLetGo) {
  auto& manager = simulation.Collect("mgmt", managed);
  simulation.Collect("edge-inside", inside);
  simulation.Apply(manager, Snapshot());
  EXPECT_THAT(ClusterNames(simulation),
              ElementsAre("edge-inside kubernetes edge-inside", "mgmt kubernetes mgmt"));
}

TEST_F(Catalog, KeepsTheJoinWhileEveryNodeIsReplaced) {
  auto& manager = simulation.Collect("mgmt", managed);
  auto& own = simulation.Collect("edge-inside", inside);
  managed.AddMachine("workers-a", "workers-a-3");
  simulation.Apply(manager, managed);
  inside.RemoveKind("Node");
  inside.all().push_back(managed.AddNode("workers-a-3"));
  simulation.Apply(own, inside);
  EXPECT_THAT(ClusterNames(simulation),
              ElementsAre("mgmt kubernetes mgmt", "edge cluster-api mgmt edge-inside"));
}

TEST_F(Catalog, KeepsTheJoinAndTheWaveWhileNoNodeShowsIt) {
  auto& manager = simulation.Collect("mgmt", managed);
  auto& own = simulation.Collect("edge-inside", inside, InWave("canary"));
  inside.RemoveKind("Node");
  simulation.Apply(own, inside);
  const auto joined = ElementsAre("mgmt kubernetes mgmt", "edge cluster-api mgmt edge-inside");
  EXPECT_THAT(ClusterNames(simulation), joined);
  simulation.RestartService();
  EXPECT_THAT(ClusterNames(simulation), joined);
  EXPECT_EQ(simulation.Verdict("fc -l wave=canary").object().name(), "edge");

  simulation.Apply(manager, Snapshot());
  EXPECT_THAT(simulation.Verdict("fc -l wave=canary"), Is(v1::UNKNOWN, "NOT_FOUND"))
      << "a cluster without a Node has not been upgraded";
}

TEST_F(Catalog, DoesNotJoinTwoClustersWhoseNodesHaveTheSameProviderIds) {
  simulation.Collect("mgmt", managed);
  simulation.Collect("site-a", inside, InWave("prod"), "cluster-1");
  inside.AddReadyNode("behind", json::object(), "v1.29.0");
  auto& other = simulation.Collect("site-b", inside, InWave("canary"), "cluster-2");
  EXPECT_THAT(ClusterNames(simulation),
              ElementsAre("mgmt kubernetes mgmt", "edge cluster-api mgmt",
                          "site-a kubernetes site-a", "site-b kubernetes site-b"));
  EXPECT_NE(StateOf("fc -l wave=canary"), v1::READY);

  simulation.Apply(other, PlainCluster());
  EXPECT_THAT(ClusterNames(simulation),
              ElementsAre("mgmt kubernetes mgmt", "edge cluster-api mgmt site-a",
                          "site-b kubernetes site-b"));
}

TEST_F(Catalog, HasTheHistoryOfAMergedClusterUnderEachMembersName) {
  simulation.Collect("edge-inside", inside);
  simulation.Collect("mgmt", managed);
  simulation.Advance(absl::Seconds(5));
  const size_t entries = simulation.History("fc/edge").size();
  EXPECT_GT(entries, 0);
  for (const char* words : {"fc/edge-inside", "fc/edge --source edge-inside"}) {
    EXPECT_EQ(simulation.History(words).size(), entries) << words;
    v1::GetVerdictRequest request = ParseRequest(words);
    *request.mutable_at() = ToProto(simulation.clock.Now());
    const v1::Verdict past =
        Must(GetVerdictAt(simulation.history_reader(), request, {})).verdicts(0);
    EXPECT_THAT(past, Is(v1::READY)) << words;
    EXPECT_EQ(past.object().name(), "edge") << words;
  }
}

TEST_F(Catalog, ReportsPoolsWhoseClusterIsNotInTheFiles) {
  managed.RemoveKind("Cluster");
  const v1::GetVerdictResponse response = EvaluateText(managed.AsList(), "fc --all");
  EXPECT_THAT(response.verdicts(0), Is(v1::UNKNOWN, "MISSING_FROM_FILE"));
}

TEST_F(Catalog, CountsASelfManagedClusterOnce) {
  managed.all().splice(managed.all().end(), inside.all());
  simulation.Collect("mgmt", managed);
  simulation.Collect("twin", managed);  // Another cluster, with the same provider IDs.
  EXPECT_THAT(ClusterNames(simulation),
              ElementsAre("edge cluster-api mgmt", "edge cluster-api twin"));
}

TEST_F(Catalog, CountsTwoCollectorsOfOneClusterOnceAndKeepsTheFirstName) {
  simulation.Collect("shop", PlainCluster(), {}, "cluster-1");
  simulation.Collect("again", PlainCluster(), InWave("canary"), "cluster-1");
  EXPECT_THAT(ClusterNames(simulation), ElementsAre("shop kubernetes shop again"));
  EXPECT_EQ(simulation.Verdict("fc -l wave=canary").counts().total(), 3);
}

TEST_F(Catalog, KeepsAManagementClusterWhoseCollectorHasLostItsNodes) {
  managed.AddReadyNode("hub-1", json::object());
  simulation.Collect("mgmt", managed).feed->SetCoverage("Node", v1::ScopeCoverage::FORBIDDEN);
  simulation.RunUntilIdle();
  EXPECT_THAT(ClusterNames(simulation),
              ElementsAre("mgmt kubernetes mgmt", "edge cluster-api mgmt"))
      << "a permission that was lost must not take it out of its wave";
  EXPECT_THAT(simulation.Verdict("fc/mgmt"), Is(v1::UNKNOWN, "FORBIDDEN"));
}

TEST_F(Catalog, OverlaysTheSourcesLabelsWithTheClustersOwn) {
  auto& manager = simulation.Collect("mgmt", managed, InWave("prod"));
  EXPECT_EQ(WaveOf(1), "prod");
  simulation.Collect("edge-inside", inside, InWave("staging"));
  EXPECT_EQ(WaveOf(1), "staging");
  managed["Cluster/edge"]["metadata"]["labels"]["wave"] = "canary";
  manager.feed->Set(managed);  // Only a confirmation round delivers it.
  EXPECT_EQ(simulation.Verdict("fc -l wave=canary").object().name(), "edge");
  EXPECT_EQ(WaveOf(0), "prod");
}

TEST_F(Catalog, ASilentSourceMakesItsOwnWaveUnknownAndNoOther) {
  simulation.Collect("a", PlainCluster(), InWave("canary"));
  simulation.Kill(simulation.Collect("b", PlainCluster(), InWave("prod")));
  simulation.Collect("c", PlainCluster(), InWave("prod"));
  simulation.Advance(absl::Minutes(1));
  simulation.RestartService();
  EXPECT_EQ(StateOf("fc -l wave=canary"), v1::READY);
  const v1::GetVerdictResponse prod = simulation.GetVerdict("fc -l wave=prod");
  ASSERT_EQ(prod.verdicts_size(), 2);
  EXPECT_THAT(prod.verdicts(0), Is(v1::UNKNOWN, "SOURCE_SILENT"));
  ASSERT_EQ(simulation.engine().Forget("b"), absl::OkStatus());
  EXPECT_EQ(StateOf("fc -l wave=prod"), v1::READY);
}

TEST_F(Catalog, ASilentManagerWithoutAWaveMayHaveAClusterInAny) {
  simulation.Collect("a", PlainCluster(), InWave("canary"));
  simulation.Kill(simulation.Collect("mgmt", managed));
  simulation.Advance(absl::Minutes(1));
  EXPECT_EQ(StateOf("fc -l wave=canary"), v1::UNKNOWN);
  EXPECT_EQ(StateOf("fc -l wave=canary --source a"), v1::READY);
}

TEST_F(Catalog, EachRepeatedSourceNeedsAMatchButEachSourceOfAGlobDoesNot) {
  simulation.Collect("prod-a", PlainCluster(), InWave("canary"));
  simulation.Collect("prod-b", OpenShiftObjects(), InWave("late"));
  simulation.Collect("test", PlainCluster());
  EXPECT_EQ(simulation.GetVerdict("fc --all --source prod-*").verdicts_size(), 2);
  EXPECT_EQ(StateOf("fc -l wave=canary --source prod-*"), v1::READY);
  EXPECT_EQ(simulation.GetVerdict("nodegroup/web --source prod-a --source test").verdicts_size(),
            2);
  EXPECT_EQ(StateOf("fc --all --source prod-a --source test"), v1::READY);
  EXPECT_THAT(simulation.GetVerdict("fc --all --source prod-a --source tset").verdicts(1),
              Is(v1::UNKNOWN, "SOURCE_NOT_FOUND"));
  EXPECT_THAT(simulation.Verdict("fc -l wave=typo"), Is(v1::UNKNOWN, "NOT_FOUND"));
  EXPECT_THAT(ReasonText(simulation.Verdict("fc/tesd"), "NOT_FOUND"),
              HasSubstr("did you mean test"));
  const v1::GetVerdictResponse rest = simulation.GetVerdict("fc --all --exclude fc/test");
  EXPECT_EQ(rest.verdicts_size(), 2);
  EXPECT_EQ(rest.reasons_size(), 0);
}

TEST_F(Catalog, FollowsARenamedSource) {
  simulation.Kill(simulation.Collect("old", PlainCluster(), InWave("canary")));
  simulation.Kill(simulation.Collect("mgmt", managed));
  ASSERT_EQ(simulation.engine().Rename("old", "new"), absl::OkStatus());
  ASSERT_EQ(simulation.engine().Rename("mgmt", "hub"), absl::OkStatus());
  EXPECT_THAT(ClusterNames(simulation),
              ElementsAre("hub kubernetes hub", "edge cluster-api hub", "new kubernetes new"));
  EXPECT_EQ(WaveOf(2), "canary");
}

TEST_F(Catalog, AClusterIsDeletedOnlyOnceItsMachinesAre) {
  auto& manager = simulation.Collect("mgmt", managed);
  EXPECT_THAT(simulation.Verdict("fc/edge --for=deleted"), Is(v1::PROGRESSING, "NOT_DELETED"));
  managed.Remove("Cluster/edge");
  simulation.Apply(manager, managed);
  EXPECT_THAT(simulation.Verdict("fc/edge --for=deleted"), Is(v1::PROGRESSING, "NOT_DELETED"));
  simulation.Apply(manager, Snapshot());
  EXPECT_THAT(simulation.Verdict("fc/edge --for=deleted"), Is(v1::READY));
}

TEST_F(Catalog, StoresWhatAFullDiskHeldBack) {
  auto& manager = simulation.Collect("mgmt", Snapshot());
  simulation.disk_full = true;
  simulation.Apply(manager, managed);
  simulation.disk_full = false;
  simulation.Reconnect(manager);
  EXPECT_THAT(ClusterNames(simulation),
              ElementsAre("mgmt kubernetes mgmt", "edge cluster-api mgmt"));
}

class CatalogWithTokens : public Catalog {
 protected:
  CatalogWithTokens() : Catalog({.needs_permission = true, .allowed = {{"edge-*", "mgmt"}}}) {}
};

TEST_F(CatalogWithTokens, JoinsOnlyWhatIsAllowed) {
  simulation.Collect("mgmt", managed);
  simulation.Collect("other", inside, {}, "cluster-1");
  simulation.Collect("tenant", PlainCluster(), {}, "cluster-1");
  EXPECT_THAT(ClusterNames(simulation),
              ElementsAre("mgmt kubernetes mgmt", "edge cluster-api mgmt", "other kubernetes other",
                          "tenant kubernetes tenant"));
}

TEST_F(CatalogWithTokens, AClusterThatIsHiddenFromAReaderDoesNotDropOutOfItsWave) {
  simulation.Collect("mgmt", managed);
  simulation.Collect("edge-inside", inside, InWave("canary"));
  simulation.Collect("edge-plain", PlainCluster(), InWave("canary"));
  const AccessScope access = Must(AccessScope::Parse({"edge-*"}));
  EXPECT_THAT(ClusterNames(simulation, access), ElementsAre("edge-plain kubernetes edge-plain"));
  const auto waiter = std::make_shared<RecordingWaiter>();
  simulation.engine().waits().Start(AsZeroTimeoutWait(ParseRequest("fc -l wave=canary")), waiter,
                                    access);
  simulation.Advance(absl::Seconds(2));
  ASSERT_EQ(waiter->last().verdicts_size(), 2);
  EXPECT_THAT(waiter->last().verdicts(1), Is(v1::UNKNOWN, "FORBIDDEN"));

  const v1::ListFleetClustersResponse list = ListClusters(simulation, "", access);
  ASSERT_EQ(list.reasons_size(), 1);
  EXPECT_EQ(list.reasons(0).code(), "FORBIDDEN");
  EXPECT_FALSE(list.groups(0).has_soak()) << "the wave may not be done";
}

TEST_F(CatalogWithTokens, AReaderCannotFindAClusterByAMemberThatItMayNotRead) {
  simulation.Collect("mgmt", managed);
  simulation.Collect("edge-inside", inside);
  v1::ListFleetClustersRequest request;
  request.set_source("edge-*");
  EXPECT_EQ(Must(simulation.engine().ListFleetClusters(request)).clusters_size(), 1);
  const AccessScope access = Must(AccessScope::Parse({"mgmt"}));
  EXPECT_EQ(Must(simulation.engine().ListFleetClusters(request, access)).clusters_size(), 0);
}

class CloudCatalog : public CloudFixture {
 protected:
  FakeEks eks;
};

TEST_F(CloudCatalog, JoinsALinkedSourceAndASecondListOfTheSameCluster) {
  AddEksNode(nodes, "web-1", "1.31");
  Link("SHOP111122223333.eu-west-1.eks.test:443");
  EXPECT_THAT(ClusterNames(simulation), ElementsAre("inside kubernetes inside"));
  StartCloud(eks.Apis(simulation.clock));
  EXPECT_THAT(ClusterNames(simulation), ElementsAre("shop eks cloud inside"));
  EXPECT_THAT(Status("fc --all"), Is(v1::HELD, "MACHINES_OUTDATED"));
  EXPECT_EQ(Status("fc/shop").counts().total(), 1);
  StartCloud(eks.Apis(simulation.clock), "aws");
  EXPECT_THAT(ClusterNames(simulation), ElementsAre("shop eks cloud aws inside"));
}

}  // namespace
}  // namespace rollcall::testing
