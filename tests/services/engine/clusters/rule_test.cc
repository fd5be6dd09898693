// What a fleet cluster's verdict covers.

#include <absl/strings/str_replace.h>

#include "tests/services/engine/clusters/fixture.h"
#include "tests/support/fake_gke.h"
#include "tests/support/karpenter_objects.h"
#include "tests/support/openshift_objects.h"
#include "tests/support/recordings.h"
#include "tests/support/workload_objects.h"

namespace rollcall::testing {
namespace {

using ::testing::HasSubstr;

// Karpenter's pool "general", the node group "web" and the Node "lone".
class MixedCluster : public ::testing::Test {
 protected:
  MixedCluster() {
    o.all().splice(o.all().end(), PlainCluster().all());
    SetKubelets("v1.32.1");
  }
  void SetKubelets(const std::string& version) {
    for (json& object : o.all()) {
      if (object["kind"] == "Node") object["status"]["nodeInfo"]["kubeletVersion"] = version;
    }
  }
  v1::Verdict Whole(const std::string& flags = "") { return VerdictFor(o, "fc --all" + flags); }

  KarpenterObjects o;
};

TEST_F(MixedCluster, CountsEachNodeOnceAndNeedsEveryPart) {
  EXPECT_THAT(Whole(" --version 1.32"), Is(v1::READY));
  EXPECT_EQ(Whole().counts().up_to_date_and_ready(), 5);
  EXPECT_EQ(Whole().counts().desired(), 5);
  for (const char* node : {"node-general-aaaaa", "web-1", "lone"}) {
    o.SetCondition(node, "Ready", "False");
    EXPECT_THAT(Whole(), Is(v1::PROGRESSING, "NODE_NOT_READY")) << node;
    EXPECT_THAT(Whole(" --ignore NODE_NOT_READY"), Is(v1::READY)) << node;
    o.SetCondition(node, "Ready", "True");
  }
  o.Drift();
  EXPECT_NE(Whole().state(), v1::READY);
  EXPECT_THAT(Whole(" --exclude nodepool/general"), Is(v1::READY));
}

TEST_F(MixedCluster, IsNotReadyWhileAnyPartIsBehindTheControlPlane) {
  SetServerVersion(o, "v1.33.0");
  for (const std::string behind : {"node-general-", "web-", "lone"}) {
    SetKubelets("v1.33.0");
    for (json& object : o.all()) {
      const std::string name = object["metadata"]["name"];
      if (name.starts_with(behind)) SetKubelet(o, name, "v1.32.1");
    }
    EXPECT_THAT(Whole(), Is(v1::HELD, "UPGRADE_NOT_STARTED")) << behind;
    EXPECT_NE(Whole(" --version 1.33").state(), v1::READY) << behind;
  }
}

TEST_F(MixedCluster, ChecksTheControlPlanesOwnVersion) {
  SetServerVersion(o, "v1.33.0");
  EXPECT_THAT(Whole(" --version 1.32"), Is(v1::PROGRESSING, "VERSION_NOT_REACHED"));
}

TEST_F(MixedCluster, AnEmptyPoolDoesNotHideTheVersion) {
  o.RemoveClaims();
  EXPECT_THAT(Whole(" --version 1.32"), Is(v1::READY));
}

TEST_F(MixedCluster, APoolThatWaitsDoesNotHoldTheClusterWhileAnotherRolls) {
  SetServerVersion(o, "v1.33.0");
  SetKubelet(o, "web-1", "v1.33.0");
  o.SetCondition("web-1", "Ready", "True");
  EXPECT_THAT(Whole(), Is(v1::PROGRESSING, "MACHINES_OUTDATED"));
}

TEST_F(MixedCluster, ToleratesOutdatedMachinesInTheWholeAndNotInEachPool) {
  o.AddReadyNode("api-1", {{kGroupLabel, "api"}}, "v1.31.0");
  o.AddReadyNode("api-2", {{kGroupLabel, "api"}});
  SetKubelet(o, "web-1", "v1.31.0");
  EXPECT_NE(Whole(" --max-outdated 1").state(), v1::READY);
  EXPECT_THAT(Whole(" --max-outdated 2"), Is(v1::READY));
}

TEST_F(MixedCluster, ToleratesNoOutdatedControlPlane) {
  EXPECT_THAT(VerdictFor(PlainCluster(), "fc --all --version 1.33 --max-outdated 100%"),
              Is(v1::PROGRESSING, "VERSION_NOT_REACHED"));
}

TEST_F(MixedCluster, TakesRolesConditionsAndTotals) {
  o["lone"]["metadata"]["labels"]["node-role.kubernetes.io/control-plane"] = "";
  o["lone"]["spec"]["taints"] = {{{"key", "example.com/boot"}, {"effect", "NoSchedule"}}};
  EXPECT_THAT(Whole(" --no-taint example.com/boot"), Is(v1::PROGRESSING, "NODE_TAINTED"));
  EXPECT_THAT(Whole(" --no-taint example.com/boot --role worker"), Is(v1::READY));
  EXPECT_THAT(Whole(" --role gpu"), Is(v1::UNKNOWN, "NOT_FOUND"));
  EXPECT_EQ(EvaluateText(o.AsList(), "fc --all --min-ready 5").state(), v1::READY);
  EXPECT_EQ(EvaluateText(o.AsList(), "fc --all --min-ready 6").state(), v1::PROGRESSING);
}

TEST_F(MixedCluster, HasAPreflightCheckOfAllItsNodes) {
  AddRunningPod(o, "cart-0", "lone");
  AddBudget(o, "cart", "cart", {1, 1, 1});
  const v1::Verdict verdict = PreflightFor(o, "fc --all --version 1.34");
  EXPECT_THAT(verdict, Is(v1::HELD, "PDB_NEVER_ALLOWS"));
  EXPECT_THAT(verdict, Is(v1::HELD, "MINOR_SKIPPED"));
}

TEST(FleetCluster, ChurnInOnePoolDoesNotHideAStallInAnother) {
  Simulation simulation;
  Snapshot o = PlainCluster();
  auto& agent = simulation.Collect("shop", o);
  SetKubelet(o, "web-1", "v1.31.0");
  for (int minute = 0; minute < 17; ++minute) {
    o.AddReadyNode(absl::StrCat("batch-", minute), {{kGroupLabel, "batch"}});
    simulation.Apply(agent, o);
    simulation.Advance(absl::Minutes(1), absl::Seconds(20));
  }
  const v1::Verdict verdict = simulation.Verdict("fc/shop");
  EXPECT_THAT(verdict, Is(v1::STALLED, "NO_PROGRESS"));
  EXPECT_THAT(ReasonText(verdict, "NO_PROGRESS"), HasSubstr("nodegroup/web"));
}

TEST(FleetCluster, OfOpenShiftMatchesByReleaseOrByKubernetesVersion) {
  OpenShiftObjects o;
  SetServerVersion(o, "v1.32.1");
  EXPECT_EQ(VerdictFor(o, "fc --all").counts().total(), 6);
  EXPECT_EQ(VerdictFor(o, "fc --all").counts().desired(), 6);
  for (const std::string version : {"4.19", "1.32"})
    EXPECT_THAT(VerdictFor(o, "fc --all --version " + version), Is(v1::READY)) << version;
  for (const std::string version : {"4.20", "1.33"})
    EXPECT_EQ(VerdictFor(o, "fc --all --version " + version).state(), v1::PROGRESSING) << version;
  EXPECT_NE(VerdictFor(PlainCluster(), "fc --all --version 4.19").state(), v1::READY);
  o.Retarget("worker");
  EXPECT_EQ(VerdictFor(o, "fc --all --version 4.19").state(), v1::PROGRESSING);
}

TEST(FleetCluster, OfClusterApiAlsoCoversWhatOnlyItsOwnSourceShows) {
  Simulation simulation;
  ClusterApiObjects managed(ClusterApiObjects::kV1beta2);
  managed.AddWholeCluster();
  managed["Cluster/edge"]["metadata"]["annotations"]["commit"] = "abc";
  auto& manager = simulation.Collect("mgmt", managed);
  EXPECT_THAT(simulation.Verdict("fc/edge --annotation commit=abc --generation 1"), Is(v1::READY));
  EXPECT_THAT(simulation.Verdict("fc/edge --generation 2"), Is(v1::PROGRESSING, "CHANGE_NOT_SEEN"));

  Snapshot inside;
  ClusterApiObjects copy = managed;
  inside.all().push_back(copy.AddNode("workers-a-0"));
  auto& own = simulation.Collect("inside", inside);
  EXPECT_THAT(simulation.Verdict("fc/edge --version 1.31"), Is(v1::READY));
  inside.SetCondition("node-workers-a-0", "NetworkUnavailable", "True");
  simulation.Apply(own, inside);
  EXPECT_THAT(simulation.Verdict("fc/edge"), Is(v1::PROGRESSING, "NODE_UNUSABLE"));
  inside.SetCondition("node-workers-a-0", "NetworkUnavailable", "False");
  inside.AddReadyNode("by-hand", json::object(), "v1.30.0");
  simulation.Apply(own, inside);
  EXPECT_THAT(simulation.Verdict("fc/edge"), Is(v1::HELD, "MACHINES_OUTDATED"));
  EXPECT_THAT(simulation.Verdict("cluster/edge"), Is(v1::READY));
  simulation.Kill(manager);
  simulation.Advance(absl::Minutes(1));
  EXPECT_THAT(simulation.Verdict("fc/edge"), Is(v1::UNKNOWN, "SOURCE_SILENT"));
}

TEST(FleetCluster, OfGkeCoversNodesInNoPool) {
  GkeProject project;
  Snapshot nodes;
  for (const char* pool : {"web", "batch"}) {
    for (const char* number : {"-1", "-2", "-3"})
      nodes.all().push_back(
          GkeNode(absl::StrCat(pool, number), pool, absl::StrCat("v", GkeProject::kOld)));
  }
  const auto whole = [&] {
    return EvaluateText(project.clusters.dump() + "\n" + nodes.AsList(), "fc --all --version 1.31");
  };
  ASSERT_EQ(whole().verdicts_size(), 1);
  EXPECT_THAT(whole().verdicts(0), Is(v1::READY));
  nodes.AddReadyNode("by-hand", json::object(), "v1.30.0");
  EXPECT_THAT(whole().verdicts(0), Is(v1::HELD, "MACHINES_OUTDATED"));
}

class RecordedRollout : public ::testing::TestWithParam<std::string> {};

TEST_P(RecordedRollout, KeepsItsFleetClusterFromBeingReadyUntilItEnds) {
  const json truth = TruthOf(GetParam());
  const std::vector<v1::Verdict> verdicts = Replay(GetParam(), "fc --all");
  for (int line = truth["starts_at"]; line < truth["done_at"]; ++line)
    ASSERT_NE(verdicts.at(line).state(), v1::READY) << "line " << line;
  EXPECT_THAT(verdicts.back(), Is(v1::READY));
}

INSTANTIATE_TEST_SUITE_P(All, RecordedRollout,
                         ::testing::ValuesIn(Recordings({"cluster-api", "karpenter"})),
                         [](const auto& test) {
                           return absl::StrReplaceAll(test.param, {{"/", "_"}, {"-", "_"}});
                         });

}  // namespace
}  // namespace rollcall::testing
