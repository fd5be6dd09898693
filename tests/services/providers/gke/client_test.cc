// Credentials and polling, against a fake of Google's APIs on loopback.

#include "services/common/times.h"
#include "services/providers/gke/provider.h"
#include "tests/support/fake_gke.h"
#include "tests/support/process.h"
#include "tests/support/simulation.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class Polling : public ::testing::Test {
 protected:
  void Start() { agent = &simulation.Collect("gke", Must(NewGkeFeed(options, simulation.clock))); }
  absl::Status Poll() {
    if (agent == nullptr) Start();
    absl::Status status = agent->collector->feed().Confirm({});
    simulation.RunUntilIdle();
    return status;
  }
  v1::Verdict Edge() { return simulation.Verdict("gkecluster/edge"); }
  std::string OpenError() { return NewGkeFeed(options, simulation.clock).status().ToString(); }
  std::string Flags() const { return " --gke projects/shop --gke-endpoint " + gke.server.url(); }
  // The origin, the version and the days on which support ends.
  std::string Support(const std::string& name) {
    std::string text = "unknown";
    simulation.engine().fleet().FindSource("gke")->ForEachObject([&](const Object& object) {
      if (object->name() != name) return;
      const std::optional<v1::Support> support = rollcall::gke::NewProvider()->SupportOf(object);
      if (!support) return;
      text = absl::StrCat(support->origin(), " ", support->version(), " ",
                          FormatUtc(FromProto(support->end_time())).substr(0, 10));
      if (support->has_extended_end_time())
        text += " " + FormatUtc(FromProto(support->extended_end_time())).substr(0, 10);
    });
    return text;
  }
  void AddCluster(const std::string& name, const std::string& version) {
    gke.project.clusters["clusters"].push_back({{"name", name},
                                                {"location", "europe-west1"},
                                                {"status", "RUNNING"},
                                                {"currentMasterVersion", version}});
  }

  FakeGke gke;
  rollcall::gke::PollerOptions options = gke.Options();
  Simulation simulation;
  Simulation::Agent* agent = nullptr;
};

TEST_F(Polling, AServiceAccountSignsAJwtAndRenewsItsTokenEarly) {
  options.credentials.explicit_file = gke.ServiceAccountFile();
  ASSERT_TRUE(Poll().ok());
  const int64_t now = absl::ToUnixSeconds(Now());
  EXPECT_EQ(gke.last_claims, (json{{"iss", "rollcall@shop.test"},
                                   {"scope", "https://www.googleapis.com/auth/cloud-platform"},
                                   {"aud", "https://oauth2.googleapis.com/token"},
                                   {"iat", now},
                                   {"exp", now + 3600}}));
  simulation.clock.Advance(absl::Minutes(55));
  ASSERT_TRUE(Poll().ok());
  EXPECT_EQ(gke.tokens_issued, 1);
  simulation.clock.Advance(absl::Minutes(2));
  ASSERT_TRUE(Poll().ok());
  EXPECT_EQ(gke.tokens_issued, 2);

  gke.ServiceAccountFile();  // Replaces the key, which invalidates the old one's signatures.
  simulation.clock.Advance(absl::Hours(1));
  EXPECT_THAT(Poll().ToString(), HasSubstr("invalid_grant"));
}

TEST_F(Polling, AUserIsBilledToTheQuotaProjectAndA401RenewsTheToken) {
  ASSERT_TRUE(Poll().ok());
  EXPECT_EQ(gke.server.requests().back().headers.at("x-goog-user-project"), "billing");
  ++gke.tokens_issued;  // Revokes the token.
  EXPECT_TRUE(Poll().ok());
  EXPECT_EQ(gke.RequestsFor("/token"), 2);
}

TEST_F(Polling, AnExternalAccountExchangesThePipelinesTokenFromAFileOrAUrl) {
  json file = {{"type", "external_account"},
               {"audience", "//pool"},
               {"subject_token_type", "jwt"},
               {"token_url", gke.server.url() + "/token"},
               {"credential_source", {{"file", gke.scratch.Write("subject", "from-ci\n")}}}};
  options.credentials.explicit_file = gke.scratch.Write("external.json", file.dump());
  EXPECT_TRUE(Poll().ok());
  gke.scratch.Write("subject", "rotated");
  ++gke.tokens_issued;  // Revokes the token.
  EXPECT_THAT(Poll().ToString(), HasSubstr("invalid_grant"));

  gke.faults["/subject"] = {{200, R"({"value": "from-ci"})"}};
  file["credential_source"] = {
      {"url", gke.server.url() + "/subject"},
      {"headers", {{"X-Job", "7"}}},
      {"format", {{"type", "json"}, {"subject_token_field_name", "value"}}}};
  file["service_account_impersonation_url"] = gke.server.url() + "/ci:generateAccessToken";
  gke.scratch.Write("external.json", file.dump());
  const size_t before = gke.server.requests().size();
  simulation.Kill(*std::exchange(agent, nullptr));
  EXPECT_TRUE(Poll().ok());
  EXPECT_EQ(gke.server.requests().at(before).headers.at("X-Job"), "7");
  EXPECT_EQ(gke.RequestsFor(":generateAccessToken"), 1);

  file["credential_source"]["url"] = "http://metadata.test/token";
  gke.scratch.Write("external.json", file.dump());
  EXPECT_THAT(OpenError(), HasSubstr("https"));
}

TEST_F(Polling, AUserImpersonatesAServiceAccount) {
  const json file = {
      {"type", "impersonated_service_account"},
      {"service_account_impersonation_url", gke.server.url() + "/ci:generateAccessToken"},
      {"delegates", json::array({"between"})},
      {"source_credentials", json::parse(ReadFile(gke.UserFile()))}};
  options.credentials.explicit_file = gke.scratch.Write("impersonated.json", file.dump());
  EXPECT_TRUE(Poll().ok());
  EXPECT_EQ(gke.last_claims["delegates"], file["delegates"]);
  gke.faults[":generateAccessToken"].assign(9, FakeGke::Error(403, "getAccessToken denied"));
  simulation.clock.Advance(absl::Minutes(50));
  EXPECT_TRUE(Poll().ok());
  simulation.clock.Advance(absl::Minutes(11));
  EXPECT_THAT(Poll().ToString(),
              HasSubstr("cannot impersonate the service account: HTTP 403 getAccessToken"));
}

TEST_F(Polling, TheMetadataServerMustIdentifyItselfAsGoogles) {
  options.credentials = {.metadata_server = gke.server.url().substr(std::string("http://").size())};
  gke.faults["/token"].assign(4, {200, R"({"access_token": "token-0"})"});
  EXPECT_THAT(Poll().ToString(), HasSubstr("not Google's metadata server"));
  EXPECT_TRUE(Poll().ok());
}

TEST_F(Polling, ACommandMayPrintATokenOrGcloudsJson) {
  const std::string file = gke.scratch.Write("token", "token-0\n");
  options.credentials = {.token_command = "cat " + file};
  EXPECT_TRUE(Poll().ok());
  ++gke.tokens_issued;
  gke.scratch.Write(
      "token",
      R"({"credential": {"access_token": "token-1", "token_expiry": "2026-03-01T13:00:00Z"}})");
  EXPECT_TRUE(Poll().ok());
  ++gke.tokens_issued;
  gke.scratch.Write("token", "hunter2\nX-Other: header");
  EXPECT_THAT(Poll().ToString(),
              AllOf(HasSubstr("must print an access token"), Not(HasSubstr("hunter2"))));
}

TEST_F(Polling, BadSettingsAreRefusedBeforeAnythingIsContacted) {
  options.credentials.explicit_file =
      gke.scratch.Write("bad.json", R"({"type": "external_account"})");
  EXPECT_THAT(OpenError(), AllOf(HasSubstr("external_account"), HasSubstr("--gke-token-command")));
  gke.scratch.Write(
      "bad.json", R"({"type": "service_account", "client_email": "a", "private_key": "hunter2"})");
  EXPECT_THAT(OpenError(), AllOf(HasSubstr("not an RSA key"), Not(HasSubstr("hunter2"))));
  options.credentials = {};
  EXPECT_THAT(OpenError(), HasSubstr("no Google credentials"));
  options.endpoint = "http://gke.test";
  EXPECT_THAT(OpenError(), HasSubstr("https"));
  options.parents = {"shop"};
  EXPECT_THAT(OpenError(), HasSubstr("projects/PROJECT"));
}

TEST_F(Polling, TransientErrorsAreRetriedAndOthersAreNot) {
  gke.faults["/token"] = {{503, ""}};
  gke.faults["/clusters"] = {FakeGke::Error(429, "slow down"), {502, "<html>Bad Gateway</html>"}};
  gke.faults["/operations"] = {
      FakeGke::Error(503, "later"), {200, "<html>Log in</html>"}, {403, "<html>Blocked</html>"}};
  EXPECT_TRUE(Poll().ok());
  EXPECT_EQ(gke.RequestsFor("/operations"), 4);
  gke.faults["/clusters"] = {FakeGke::Error(400, "bad location")};
  EXPECT_THAT(Poll().ToString(), HasSubstr("400: bad location"));
}

TEST_F(Polling, ForbiddenOperationsWarnAndForbiddenClustersGiveUnknown) {
  Start();
  gke.faults["/operations"].assign(50, FakeGke::Error(403, "Required container.operations.list"));
  EXPECT_THAT(Edge(), Is(v1::READY));
  EXPECT_THAT(ReasonText(Edge(), "EVIDENCE_LIMITED"), HasSubstr("container.operations.list"));
  gke.faults["/clusters"].assign(50, FakeGke::Error(403, "Required container.clusters.list"));
  EXPECT_THAT(ReasonText(Edge(), "FORBIDDEN"), HasSubstr("container.clusters.list"));
}

TEST_F(Polling, AnErrorInOneProjectDoesNotHideAnother) {
  options.parents = {"projects/other", "projects/shop/locations/europe-west1"};
  ASSERT_TRUE(Poll().ok());
  EXPECT_EQ(gke.RequestsFor("/shop/locations/europe-west1/clusters"), 1);
  EXPECT_THAT(Edge(), Is(v1::READY));
  EXPECT_EQ(simulation.GetVerdict("gkeclusters --all").state(), v1::UNKNOWN);
}

TEST_F(Polling, OnlyChangesAreSentAndNoSecretAmongThem) {
  ASSERT_TRUE(Poll().ok());
  const Revision before = simulation.engine().revision();
  gke.project.cluster()["etag"] = "new";
  ASSERT_TRUE(Poll().ok());
  EXPECT_EQ(simulation.engine().revision(), before);
  simulation.engine().fleet().FindSource("gke")->ForEachObject([](const Object& object) {
    EXPECT_THAT(object->SerializeAsString(), Not(HasSubstr("hunter2")));
  });
  EXPECT_EQ(simulation.engine().fleet().FindSource("gke")->pool_count(), 3);
}

TEST_F(Polling, UpgradeInfoIsFetchedForALaggingPoolAndMayFail) {
  ASSERT_TRUE(Poll().ok());
  EXPECT_EQ(gke.RequestsFor("UpgradeInfo"), 1) << "for the support dates";
  gke.project.LeaveWebBehind();
  gke.faults["UpgradeInfo"].assign(3, FakeGke::Error(500, "oops"));
  EXPECT_TRUE(Poll().ok() && Poll().ok());
  EXPECT_EQ(gke.RequestsFor("/web:fetchNodePoolUpgradeInfo"), 1);
  EXPECT_EQ(gke.RequestsFor("UpgradeInfo"), 1 + 2 + 1) << "the last is for the new version's dates";
}

TEST_F(Polling, OneRequestGivesTheSupportDatesOfAMinorVersionForHours) {
  gke.project.cluster_info = {{"endOfStandardSupportTimestamp", "2026-08-03"},
                              {"endOfExtendedSupportTimestamp", "2027-06-03T00:00:00Z"}};
  AddCluster("other", "1.31.9-gke.1");
  ASSERT_TRUE(Poll().ok());
  simulation.clock.Advance(absl::Hours(11));
  ASSERT_TRUE(Poll().ok());
  EXPECT_EQ(Support("other"), "gke 1.31 2026-08-03 2027-06-03");
  EXPECT_EQ(gke.RequestsFor("UpgradeInfo"), 1);

  gke.faults["UpgradeInfo"].assign(9, FakeGke::Error(500, "oops"));
  gke.project.clusters["clusters"][1]["currentMasterVersion"] = GkeProject::kNew;
  simulation.clock.Advance(absl::Hours(1));
  EXPECT_TRUE(Poll().ok() && Poll().ok());
  EXPECT_EQ(Support("edge"), "gke 1.31 2026-08-03 2027-06-03");
  EXPECT_EQ(Support("other"), "unknown");
  EXPECT_EQ(gke.RequestsFor("UpgradeInfo"), 2);
}

TEST_F(Polling, SupportDatesThatMayBeAnotherVersionsAreNotUsed) {
  json& info = gke.project.cluster_info;
  const auto support_later = [this] {
    simulation.clock.Advance(absl::Minutes(15));
    EXPECT_TRUE(Poll().ok());
    return Support("edge");
  };
  info = {{"endOfStandardSupportTimestamp", "2026-08-03"},
          {"patchTargetVersion", GkeProject::kNew}};
  EXPECT_EQ(support_later(), "unknown");
  info.erase("patchTargetVersion");
  gke.project.cluster()["status"] = "RECONCILING";
  EXPECT_EQ(support_later(), "unknown");
  info["patchTargetVersion"] = GkeProject::kOld;
  info["upgradeDetails"][0]["state"] = "RUNNING";
  EXPECT_EQ(support_later(), "unknown");
  info.erase("upgradeDetails");
  EXPECT_EQ(support_later(), "gke 1.31 2026-08-03");
}

TEST_F(Polling, RequestsForSupportDatesAreBoundedAndPauseAfterARefusal) {
  for (int minor = 20; minor < 30; ++minor)
    AddCluster(absl::StrCat("old-", minor), absl::StrCat("1.", minor, ".1-gke.1"));
  gke.faults["UpgradeInfo"] = {FakeGke::Error(403, "Required container.clusters.get")};
  EXPECT_TRUE(Poll().ok() && Poll().ok());
  EXPECT_THAT(Edge(), Is(v1::READY));
  EXPECT_EQ(gke.RequestsFor("UpgradeInfo"), 1);
  simulation.clock.Advance(absl::Minutes(15));
  ASSERT_TRUE(Poll().ok());
  EXPECT_EQ(gke.RequestsFor("UpgradeInfo"), 1 + 4);
}

TEST_F(Polling, TheBinaryWorksDirectlyAndThroughAService) {
  gke.project.LeaveWebBehind();
  const auto run = [this](const std::string& words) {
    return std::make_unique<Process>(
        RollcallCommand(words),
        std::vector{"GOOGLE_APPLICATION_CREDENTIALS=" + options.credentials.explicit_file});
  };
  const Outcome lag = run("lag" + Flags())->Finish();
  EXPECT_EQ(lag.code, 0) << lag;
  EXPECT_THAT(lag.out, HasSubstr("eligible, waiting for GKE"));
  EXPECT_EQ(run("status gkenodepool/edge/batch" + Flags())->Finish().code, 0);
  EXPECT_EQ(run("wait gkecluster/edge --fail-fast" + Flags())->Finish().code, 4);
  EXPECT_EQ(run("wait md/workers" + Flags())->Finish().code, 2);

  const auto service = run("serve --listen 127.0.0.1:0 --db " + gke.scratch.Path("rollcall.db"));
  const std::string server = " --server " + AwaitAddress(*service);
  EXPECT_EQ(run("lag --max-lag 1d" + server)->Finish().code, 3);
  const auto collector = run("collect --source gke --gke-interval 200ms" + Flags() + server);
  const auto wait = run("wait gkenodepool/edge/web" + server);
  ASSERT_TRUE(wait->Prints("HELD"));
  EXPECT_EQ(run("lag --max-lag 0s" + server)->Finish().code, 1);
  gke.server.Change([this] {
    gke.project.web()["version"] = gke.project.cluster()["currentNodeVersion"] = GkeProject::kNew;
  });
  EXPECT_EQ(wait->Finish().code, 0) << wait->Finish();
}

TEST_F(Polling, ClustersOutsideANarrowedLocationAreNotWatchedAndNotDeleted) {
  ASSERT_TRUE(Poll().ok());
  simulation.Kill(*agent);
  options.parents = {"projects/shop/locations/us-east1"};
  gke.faults["/clusters"].assign(10, {200, "{}"});
  Start();
  ASSERT_TRUE(Poll().ok());
  EXPECT_THAT(Edge(), Is(v1::UNKNOWN, "NOT_WATCHED"));
  EXPECT_THAT(simulation.Verdict("gkecluster/edge --for=deleted"), Is(v1::UNKNOWN));
}

}  // namespace
}  // namespace rollcall::testing
