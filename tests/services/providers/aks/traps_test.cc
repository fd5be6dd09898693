// The ways in which the AKS API looks finished when it is not, and the reverse.

#include <absl/strings/str_split.h>

#include "services/common/times.h"
#include "services/providers/aks/schedule.h"
#include "tests/support/cloud_fixture.h"
#include "tests/support/fake_aks.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;

class AksTrap : public CloudFixture {
 protected:
  AksTrap() {
    StartCloud(aks.Apis(simulation.clock));
    for (const char* name : {"system-1", "system-2", "apps-1", "apps-2"}) AddAksNode(nodes, name);
  }

  v1::Verdict Apps(const std::string& flags = "") {
    return Status("aksnodepool/atlas/apps" + flags);
  }
  v1::Verdict Atlas(const std::string& flags = "") { return Status("akscluster/atlas" + flags); }
  void LeaveAppsBehind(const std::string& version = "1.32.7") {
    atlas["currentKubernetesVersion"] = aks.system()["currentOrchestratorVersion"] = version;
  }
  void SetKubelet(const std::string& node, const std::string& version) {
    nodes[node]["status"]["nodeInfo"]["kubeletVersion"] = "v" + version;
  }
  void SetImage(const std::string& node, const std::string& image) {
    nodes[node]["metadata"]["labels"]["kubernetes.azure.com/node-image-version"] = image;
  }
  // Returns the start of the next window, or else the lag's cause.
  std::string NotBefore(const std::string& window) {
    aks.SetWindow(json::parse(window));
    simulation.Kill(*cloud);
    StartCloud(aks.Apis(simulation.clock));
    const v1::Lag lag = Apps().lag();
    return lag.has_not_before() ? FormatUtc(FromProto(lag.not_before())) : lag.cause();
  }

  FakeAks aks;
  json& atlas = aks.atlas();
  json& apps = aks.apps();
};

TEST_F(AksTrap, AWholeUpgradeIsReadyOnlyAtItsEnd) {
  Link();
  const auto wait = WaitForADay("akscluster/atlas --version 1.33");
  const auto expect = [&](v1::State state, const std::string& code) {
    PassMinutes(1);
    ASSERT_FALSE(wait->ended());
    EXPECT_THAT(wait->verdict(), Is(state, code));
  };
  expect(v1::PROGRESSING, "CHANGE_NOT_SEEN");
  LeaveAppsBehind("1.33.2");
  atlas["provisioningState"] = aks.system()["provisioningState"] = "Upgrading";
  expect(v1::PROGRESSING, "UPGRADING");
  SetKubelet("system-1", "1.33.2");
  SetKubelet("system-2", "1.33.2");
  atlas["provisioningState"] = aks.system()["provisioningState"] = "Succeeded";
  expect(v1::HELD, "AUTO_UPGRADE_OFF");

  apps.merge_patch({{"provisioningState", "Upgrading"}, {"currentOrchestratorVersion", "1.33.2"}});
  expect(v1::PROGRESSING, "UPGRADING");
  SetKubelet("apps-1", "1.33.2");
  apps["provisioningState"] = "Failed";
  expect(v1::STALLED, "OPERATION_FAILED");
  apps["provisioningState"] = "Scaling";
  expect(v1::PROGRESSING, "BEING_CHANGED");
  apps["provisioningState"] = "Succeeded";
  expect(v1::HELD, "MACHINES_OUTDATED");
  EXPECT_THAT(ReasonText(wait->verdict(), "MACHINES_OUTDATED"), HasSubstr("apps-2"));
  EXPECT_THAT(ReasonText(wait->verdict(), "UPGRADE_NOT_STARTED"), HasSubstr("nodepool update"));
  SetKubelet("apps-2", "1.33.2");
  PassMinutes(1);
  EXPECT_TRUE(wait->ready());
}

TEST_F(AksTrap, EqualVersionsProveNothingUntilEachStateIsSucceeded) {
  EXPECT_THAT(Atlas(" --version 1.32.6"), Is(v1::READY, "EVIDENCE_LIMITED"));
  for (const char* state : {"Upgrading", "UpgradingNodeImageVersion", "Canceling", "Migrating"}) {
    apps["provisioningState"] = state;
    EXPECT_THAT(Atlas(), Is(v1::PROGRESSING)) << state;
  }
  EXPECT_THAT(Status("aksnodepool/system"), Is(v1::READY));
  atlas["provisioningState"] = "Upgrading";
  EXPECT_THAT(Status("aksnodepool/system"), Is(v1::PROGRESSING, "UPGRADING"));
}

TEST_F(AksTrap, AFailureStallsWithItsErrorEvenIfEveryNodeIsWell) {
  Link();
  apps["status"]["provisioningError"] = {{"code", "QuotaExceeded"}, {"message", "No cores"}};
  apps["provisioningState"] = "Scaling";
  EXPECT_THAT(Apps(), Is(v1::PROGRESSING)) << "an error is no failure until the state says so";
  for (const char* state : {"Failed", "Canceled"}) {
    apps["provisioningState"] = state;
    EXPECT_THAT(Apps(), Is(v1::STALLED, "OPERATION_FAILED"));
  }
  EXPECT_THAT(ReasonText(Apps(), "OPERATION_FAILED"),
              AllOf(HasSubstr("QuotaExceeded: No cores"), HasSubstr("az aks nodepool update")));
}

TEST_F(AksTrap, AFailedClusterOnlyWarnsOfAPoolThatItsNodesProveGood) {
  atlas["provisioningState"] = "Failed";
  EXPECT_THAT(Apps(), Is(v1::STALLED, "OPERATION_FAILED"));
  Link();
  EXPECT_THAT(Apps(), Is(v1::READY, "OPERATION_FAILED"));
  EXPECT_THAT(Atlas(), Is(v1::STALLED, "OPERATION_FAILED"));
}

TEST_F(AksTrap, NodesShowTheImageAndAQuarantine) {
  Link();
  SetImage("apps-1", absl::StrCat(FakeAks::kImage, "-2026.02.01"));
  EXPECT_THAT(Apps(), Is(v1::READY));
  SetImage("apps-2", "AKSUbuntu-2204gen2containerd-202512.01.0");
  EXPECT_THAT(ReasonText(Apps(), "MACHINES_OUTDATED"), HasSubstr("machine apps-2 is on image"));
  SetImage("apps-2", FakeAks::kImage);
  AddAksNode(nodes, "apps-3")["metadata"]["labels"]["kubernetes.azure.com/upgrade-status"] =
      "Quarantined";
  EXPECT_THAT(Apps(), Is(v1::STALLED, "MACHINE_FAILED"));
}

TEST_F(AksTrap, APatchBehindIsALagWhateverTheAliasesSay) {
  LeaveAppsBehind();
  const v1::Verdict verdict = Apps(" --version 1.32");
  EXPECT_THAT(verdict, Is(v1::HELD, "AUTO_UPGRADE_OFF"));
  EXPECT_EQ(verdict.lag().size(), v1::Lag::PATCH);
  EXPECT_EQ(verdict.lag().hint(),
            "az aks nodepool upgrade --subscription sub -g shop-rg --cluster-name atlas -n apps "
            "--kubernetes-version 1.32.7");
  EXPECT_THAT(Status("aksnodepool/system"), Is(v1::READY));
  EXPECT_THAT(Apps(" --version 1.32.6"), Is(v1::READY)) << "as after a rollback";
  apps.erase("currentOrchestratorVersion");
  EXPECT_THAT(Apps(), Is(v1::READY)) << "only the alias is known";
}

TEST_F(AksTrap, APoolThatMisreportsItsVersionIsJudgedByItsNodes) {
  Link();
  apps["currentOrchestratorVersion"] = "1.31.9";
  EXPECT_THAT(Apps(" --version 1.32"), Is(v1::READY, "STATUS_DISAGREES"));
}

TEST_F(AksTrap, AStopIsHeldExceptForOnePoolOfACluster) {
  Link();
  apps.merge_patch({{"powerState", {{"code", "Stopped"}}}, {"count", 0}});
  nodes.SetCondition("apps-1", "Ready", "Unknown");
  EXPECT_THAT(Apps(), Is(v1::HELD, "STOPPED"));
  EXPECT_THAT(Atlas(), Is(v1::READY, "STOPPED"));
  apps["currentOrchestratorVersion"] = "1.31.9";
  EXPECT_THAT(Atlas(), Is(v1::HELD, "MACHINES_OUTDATED"));

  atlas["powerState"]["code"] = "Stopped";
  inside->feed->SetCoverage("Node", v1::ScopeCoverage::FAILING);
  EXPECT_THAT(Status("aksnodepool/system"), Is(v1::HELD, "STOPPED"));
}

TEST_F(AksTrap, DeallocatedNodesAreExcusedOnceEnoughAreReady) {
  AddAksNode(nodes, "apps-3", "1.31.9");
  nodes.SetCondition("apps-3", "Ready", "Unknown");
  Link();
  EXPECT_THAT(Blockers(Apps()), Contains("NODE_NOT_READY"));
  apps["scaleDownMode"] = "Deallocate";
  EXPECT_THAT(Apps(), Is(v1::READY, "PROVIDER_WARNING"));
  apps["count"] = 3;
  EXPECT_THAT(Blockers(Apps()), Contains("NODE_NOT_READY"));
  apps["count"] = 2;
  nodes.SetCondition("apps-3", "Ready", "False");
  EXPECT_THAT(Blockers(Apps()), Contains("NODE_NOT_READY")) << "its kubelet is running";
}

TEST_F(AksTrap, CountsOfEachKindOfPool) {
  Link();
  nodes.Remove("apps-2");
  EXPECT_THAT(Apps(), Is(v1::PROGRESSING, "MACHINES_MISSING"));
  apps["scaleSetPriority"] = "Spot";
  EXPECT_THAT(Apps(), Is(v1::READY, "MACHINES_MISSING"));
  nodes.Remove("apps-1");
  EXPECT_THAT(Apps(), Is(v1::PROGRESSING, "MACHINES_MISSING"));
  apps["count"] = 0;
  EXPECT_THAT(Apps(), Is(v1::READY));
  apps.erase("count");
  apps["virtualMachineNodesStatus"] = json::parse(R"([{"count": 1}, {"count": 2}])");
  EXPECT_EQ(Apps().counts().desired(), 3);
}

TEST_F(AksTrap, AutoProvisionedNodesAreInNoPoolAndVirtualOnesAreNoMachines) {
  atlas["nodeProvisioningProfile"] = {{"mode", "Auto"}};
  EXPECT_THAT(ReasonText(Atlas(), "EVIDENCE_LIMITED"), HasSubstr("Karpenter pools cannot be seen"));
  nodes.AddReadyNode("virtual", {{"type", "virtual-kubelet"}}, "v1.25.0-vk");
  Link();
  EXPECT_THAT(Atlas(), Is(v1::READY));
  nodes.AddReadyNode("provisioned", {{"karpenter.sh/nodepool", "default"}}, "v1.32.5");
  EXPECT_THAT(ReasonText(Atlas(), "MACHINES_OUTDATED"), HasSubstr("provisioned"));
}

TEST_F(AksTrap, ALongDrainOrASoakIsNoStall) {
  Link();
  apps.merge_patch(
      {{"provisioningState", "Upgrading"}, {"upgradeSettings", {{"drainTimeoutInMinutes", 40}}}});
  PassMinutes(80);
  EXPECT_THAT(Apps(), Is(v1::PROGRESSING));
  PassMinutes(10);
  EXPECT_THAT(Apps(), Is(v1::STALLED, "NO_PROGRESS"));
  apps["upgradeStrategy"] = "BlueGreen";
  EXPECT_THAT(Apps(), Is(v1::PROGRESSING));
}

// It is noon on Sunday, 1 March 2026.
TEST_F(AksTrap, ALagNamesTheChannelAndTheNextWindow) {
  atlas["autoUpgradeProfile"]["upgradeChannel"] = "stable";
  EXPECT_THAT(Apps(), Is(v1::READY));
  EXPECT_EQ(aks.RequestsFor("/maintenanceConfigurations"), 0);
  LeaveAppsBehind();
  EXPECT_THAT(Apps(), Is(v1::HELD, "WAITING_FOR_AKS"));

  const auto at_nine = [this](const std::string& schedule, const std::string& more = "") {
    return NotBefore(
        R"({"startTime": "09:00", "durationHours": 4, "utcOffset": "-00:30", "startDate": "2026-01-01", "schedule": )" +
        schedule + more + "}");
  };
  EXPECT_EQ(at_nine(R"({"daily": {"intervalDays": 1}})"), "on the stable channel, waiting for AKS");
  EXPECT_EQ(at_nine(R"({"daily": {"intervalDays": 7}})"), "2026-03-05T09:30:00Z");
  EXPECT_THAT(Apps(), Is(v1::HELD, "OUTSIDE_MAINTENANCE_WINDOW"));
  EXPECT_EQ(at_nine(R"({"weekly": {"intervalWeeks": 2, "dayOfWeek": "Friday"}})"),
            "2026-03-13T09:30:00Z");
  EXPECT_EQ(at_nine(R"({"absoluteMonthly": {"intervalMonths": 3, "dayOfMonth": 31}})"),
            "2026-07-31T09:30:00Z");
  EXPECT_EQ(
      at_nine(
          R"({"relativeMonthly": {"intervalMonths": 1, "weekIndex": "Last", "dayOfWeek": "Tuesday"}})"),
      "2026-03-31T09:30:00Z");
  EXPECT_EQ(at_nine(R"({"daily": {"intervalDays": 1}})",
                    R"(, "notAllowedDates": [{"start": "2026-02-20", "end": "2026-03-03"}])"),
            "2026-03-04T09:30:00Z");
  EXPECT_THAT(at_nine(R"({"lunar": {}})"), HasSubstr("or for a maintenance window"));
}

TEST_F(AksTrap, APreflightCheckReportsAForbiddenDate) {
  atlas["autoUpgradeProfile"]["upgradeChannel"] = "stable";
  LeaveAppsBehind();
  NotBefore(
      R"({"startTime": "09:00", "durationHours": 4, "schedule": {"daily": {"intervalDays": 1}},
                "notAllowedDates": [{"start": "2026-02-20", "end": "2026-03-03"}]})");
  EXPECT_THAT(Blockers(simulation.Preflight("akscluster/atlas")),
              ::testing::ElementsAre("MAINTENANCE_EXCLUSION"));
}

TEST(AksSchedule, AWindowOverMidnightLosesItsForbiddenPart) {
  aks::Schedule schedule;
  schedule.set_period(aks::Schedule::PERIOD_DAILY);
  schedule.set_start_minute(22 * 60);
  schedule.set_hours(6);
  const int64_t today = absl::ToUnixSeconds(Now()) / 86400;
  aks::Schedule::Span& span = *schedule.add_not_allowed();
  span.set_first_day(today + 1);
  span.set_last_day(today + 1);
  const v1::Maintenance days = aks::MaintenanceBetween(schedule, Now(), Now() + absl::Hours(48));
  ASSERT_EQ(days.windows_size(), 2);
  EXPECT_EQ(FromProto(days.windows(0).end_time()), Now() + absl::Hours(12));
  EXPECT_EQ(FromProto(days.windows(1).start_time()), Now() + absl::Hours(36));
  EXPECT_EQ(days.exclusions_size(), 1);
}

TEST_F(AksTrap, ARecreatedClusterAndItsPoolsAreNewObjects) {
  const std::string uid = Apps().object().uid();
  atlas["resourceUID"] = "second";
  EXPECT_NE(Apps().object().uid(), uid);
}

// Each reply is served until the next one, since the recordings poll only the operation meanwhile.
TEST_F(AksTrap, RecordedOperationsAreReadyOnlyOnceTheyHaveSucceeded) {
  const std::map<std::string, std::pair<std::set<int>, v1::State>> recordings = {
      // The exchanges after which all is ready, and the last state.
      {"cluster-upgrade", {{33, 67, 68, 72}, v1::READY}},
      {"pool-blue-green-upgrade", {{15, 45}, v1::READY}},
      {"image-upgrade-cluster", {{10, 11}, v1::PROGRESSING}},
      {"image-upgrade-pool", {{47}, v1::PROGRESSING}},
      {"create-aborted", {{}, v1::STALLED}}};
  for (const auto& [name, expected] : recordings) {
    const std::string path = UpstreamPath("aks/" + name + ".jsonl");
    if (path.empty()) return SUCCEED() << "the recordings are not at hand";
    aks.clusters.clear();
    simulation.Kill(*cloud);
    StartCloud(aks.Apis(simulation.clock, "00000000-0000-0000-0000-000000000000"), name);
    v1::State state = v1::UNKNOWN;
    const std::string text = ReadFile(path);
    for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
      const json exchange = json::parse(line);
      const json& body = exchange["body"];
      if (!body.is_object() || !body.contains("properties") ||
          !body["properties"].contains("provisioningState"))
        continue;
      if (body["properties"].contains("agentPoolProfiles")) {
        aks.clusters = {body};
      } else if (aks.clusters.empty()) {
        continue;
      } else {
        json& pools = aks.atlas()["agentPoolProfiles"];
        const auto known =
            absl::c_find_if(pools, [&](const json& pool) { return pool["name"] == body["name"]; });
        (known != pools.end() ? *known : pools.emplace_back(json{{"name", body["name"]}}))
            .merge_patch(body["properties"]);
      }
      state = Status("aksclusters --all --source " + name).state();
      EXPECT_EQ(state == v1::READY, expected.first.contains(exchange["index"]))
          << name << " " << exchange["index"];
    }
    EXPECT_EQ(state, expected.second) << name;
  }
}

class AksFiles : public ::testing::Test {
 protected:
  static v1::Verdict Judge(const std::string& text, const std::string& words = "aksnodepool/apps") {
    return EvaluateText(text, words).verdicts(0);
  }
  // As `az aks show` and `az aks nodepool list` print them.
  std::string Shown() const {
    json flat = cluster;
    flat.erase("properties");
    flat.merge_patch(cluster["properties"]);
    flat["resourceUid"] = flat["resourceUID"];
    flat.erase("resourceUID");
    flat["status"] = nullptr;
    return flat.dump();
  }
  std::string Listed(const json& changes) const {
    json pool = cluster["properties"]["agentPoolProfiles"][1];
    pool["id"] = cluster["id"].get<std::string>() + "/agentPools/apps";
    pool.merge_patch(changes);
    return json::array({pool}).dump();
  }

  json cluster = AksCluster();
};

TEST_F(AksFiles, TheCliAndTheWireGiveOneResult) {
  cluster["properties"]["currentKubernetesVersion"] = "1.33.1";
  const std::string from_wire = Judge(cluster.dump()).DebugString();
  EXPECT_THAT(from_wire, HasSubstr("AUTO_UPGRADE_OFF"));
  EXPECT_EQ(Judge(Shown()).DebugString(), from_wire);
  EXPECT_EQ(Judge(json{{"value", json::array({cluster})}}.dump()).DebugString(), from_wire);
}

TEST_F(AksFiles, OfTwoCopiesOfAPoolTheLessReadyCounts) {
  for (const json& change :
       {json{{"provisioningState", "Upgrading"}}, json{{"currentOrchestratorVersion", "1.32.5"}}}) {
    EXPECT_NE(Judge(Shown() + Listed(change)).state(), v1::READY);
    EXPECT_NE(Judge(Listed(change) + Shown()).state(), v1::READY);
    EXPECT_NE(Judge(Listed(change) + Shown(), "akscluster/atlas").state(), v1::READY);
  }
  Snapshot nodes;
  for (const char* name : {"apps-1", "apps-2"}) AddAksNode(nodes, name);
  for (const json& change : {json{{"count", 3}}, json{{"nodeImageVersion", "Image-202602.01.0"}}})
    EXPECT_NE(Judge(Listed(change) + Shown() + nodes.AsList()).state(), v1::READY);
  const v1::Verdict alone = Judge(Listed(json::object()));
  EXPECT_THAT(alone, Is(v1::READY, "EVIDENCE_LIMITED"));
  EXPECT_TRUE(alone.lag_unknown());
}

TEST_F(AksFiles, ProviderIdsSeparateTheNodesOfSeveralClusters) {
  Snapshot nodes;
  AddAksNode(nodes, "apps-1", "1.31.9");
  const std::string text = Shown() + AksCluster("atlas", "other").dump() + nodes.AsList();
  EXPECT_THAT(Judge(text, "aksnodepool/apps --location shop-rg"),
              Is(v1::HELD, "MACHINES_OUTDATED"));
  EXPECT_THAT(Judge(text, "aksnodepool/apps --location other"), Is(v1::READY, "EVIDENCE_LIMITED"));
  EXPECT_THAT(Judge(AksCluster("atlas", "other").dump() + nodes.AsList()),
              Is(v1::UNKNOWN, "MISSING_FROM_FILE"));
}

}  // namespace
}  // namespace rollcall::testing
