// Signing, credentials and polling, against a fake of AWS's APIs on loopback.

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "services/common/times.h"
#include "services/providers/eks/provider.h"
#include "tests/support/cloud_fixture.h"
#include "tests/support/fake_eks.h"
#include "tests/support/test_service.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;

// The expected signature was computed with botocore.
TEST(SigV4, SignsAnEscapedPathAnUnsortedQueryAndASessionToken) {
  eks::RequestToSign request = eks::RequestTo("https://eks.test:8443/clusters/a%20b/updates");
  request.query = {{"nodegroupName", "web"}, {"nextToken", "a/b+c=~"}};
  EXPECT_THAT(eks::Sign(request, {"KEY", "secret", "session"}, "eu-west-1", "eks", Now()).back(),
              EndsWith("SignedHeaders=host;x-amz-date;x-amz-security-token, Signature="
                       "f85c03a52ca4a798975767d93527c01bf21a3e6b36f327a69f4d106a62ba0351"));
  EXPECT_EQ(eks::RequestTo("https://eks.test:443/").host, "eks.test");
}

TEST(SigV4, MatchesThePublishedVectors) {
  const std::string path = UpstreamPath("eks/sigv4-vectors.json");
  if (path.empty()) return SUCCEED() << "the vectors are not at hand";
  const json vectors = json::parse(ReadFile(path));
  for (const json& vector : vectors) {
    const std::pair<std::string, std::string> message =
        absl::StrSplit(vector["request"].get<std::string>(), absl::MaxSplits("\n\n", 1));
    const std::vector<std::string> lines = absl::StrSplit(message.first, '\n', absl::SkipEmpty());
    const size_t space = lines[0].find(' ');
    const std::pair<std::string, std::string> target =
        absl::StrSplit(lines[0].substr(space + 1, lines[0].rfind(' ') - space - 1), '?');
    eks::RequestToSign request{lines[0].substr(0, space), "example.amazonaws.com", target.first};
    request.body = message.second;

    std::string decoded;
    ASSERT_TRUE(absl::CUnescape(absl::StrReplaceAll(target.second, {{"%", "\\x"}}), &decoded));
    for (const absl::string_view field : absl::StrSplit(decoded, '&', absl::SkipEmpty()))
      request.query.push_back(absl::StrSplit(field, absl::MaxSplits('=', 1)));
    for (size_t i = 1; i < lines.size(); ++i)
      request.headers.push_back(absl::StrSplit(lines[i], absl::MaxSplits(':', 1)));
    EXPECT_EQ(eks::Sign(request, {"AKIDEXAMPLE", "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY"},
                        "us-east-1", "service", *ParseRfc3339("2015-08-30T12:36:00Z"))
                  .back(),
              "Authorization: " + vector["authorization"].get<std::string>());
  }
}

class EksPolling : public CloudFixture {
 protected:
  EksPolling() {
    eks.clusters.emplace_back("blog");
    eks.clusters.emplace_back("docs");
    eks.clusters.emplace_back("far", "us-east-1");
    StartCloud(eks.Apis(simulation.clock, {"eu-west-1", "us-east-1"}));
  }

  void Fail(const std::string& end, const FakeServer::Reply& reply) {
    eks.faults[end].assign(1000, reply);
  }
  // The origin, the version and the days on which support ends.
  std::string Support(const std::string& name) {
    std::string text = "unknown";
    simulation.engine().fleet().FindSource("cloud")->ForEachObject([&](const Object& object) {
      if (object->name() != name) return;
      const std::optional<v1::Support> support = rollcall::eks::NewProvider()->SupportOf(object);
      if (!support) return;
      text = absl::StrCat(support->origin(), " ", support->version(), " ",
                          FormatUtc(FromProto(support->end_time())).substr(0, 10));
      if (support->has_extended_end_time())
        text += " " + FormatUtc(FromProto(support->extended_end_time())).substr(0, 10);
    });
    return text;
  }
  int Deletions() {
    return absl::c_count_if(
        simulation.History("ekscluster/shop"),
        [](const v1::HistoryEntry& entry) { return entry.type() == v1::HistoryEntry::DELETED; });
  }

  FakeEks eks;
};

TEST_F(EksPolling, APollHasAFixedCostAndARoundReadsOnlyItsCluster) {
  EXPECT_EQ(Must(simulation.engine().ListPools({})).pools_size(), 12);
  eks.shop().AddUpdate("web", "Successful", 100, {{"Version", "1.32"}});
  ASSERT_TRUE(Poll().ok());
  size_t before = eks.server.requests().size();
  ASSERT_TRUE(Poll().ok());
  EXPECT_EQ(eks.server.requests().size() - before, 3 + 4 * (3 + 2 * 2)) << "three pages of names";
  EXPECT_EQ(eks.RequestsFor("/updates/web-900"), 1);

  before = eks.server.requests().size();
  EXPECT_THAT(simulation.Verdict("eksnodegroup/shop/web"), Is(v1::READY));
  EXPECT_EQ(eks.server.requests().size() - before, 3 + 2 * 2);
  EXPECT_EQ(simulation.GetVerdict("eksnodegroups -l team=web").verdicts_size(), 4);
}

TEST_F(EksPolling, SupportDatesAreReadDailyAndFollowTheClustersVersion) {
  EXPECT_EQ(eks.RequestsFor("/cluster-versions"), 2) << "one for each region";
  eks.versions.push_back({{"clusterVersion", "1.33"}, {"endOfStandardSupportDate", 1785283200}});
  eks.versions.push_back({{"clusterVersion", "1.32"},
                          {"endOfStandardSupportDate", 1.774224E9},
                          {"endOfExtendedSupportDate", 1.80576E9}});
  simulation.clock.Advance(absl::Hours(23));
  ASSERT_TRUE(Poll().ok());
  EXPECT_EQ(Support("shop"), "unknown");
  simulation.clock.Advance(absl::Hours(1));
  ASSERT_TRUE(Poll().ok());
  EXPECT_EQ(Support("shop"), "eks 1.32 2026-03-23 2027-03-23");

  eks.shop().cluster["version"] = "1.33";
  simulation.Verdict("ekscluster/shop");  // Its round reads only this cluster.
  simulation.RunUntilIdle();
  EXPECT_EQ(Support("shop"), "eks 1.33 2026-07-29");
  eks.shop().cluster["version"] = "1.34";
  ASSERT_TRUE(Poll().ok());
  EXPECT_EQ(Support("shop"), "unknown");
  EXPECT_EQ(eks.RequestsFor("/cluster-versions"), 2 + 2 * 2) << "two pages";

  Fail("/cluster-versions", FakeEks::Error(500, "ServerException"));
  simulation.clock.Advance(absl::Hours(24));
  ASSERT_TRUE(Poll().ok());
  EXPECT_EQ(Support("blog"), "eks 1.32 2026-03-23 2027-03-23");
}

TEST_F(EksPolling, ForbiddenSupportDatesCostOnlyTheDatesAndAreAskedForLater) {
  eks.versions.push_back({{"clusterVersion", "1.32"}, {"endOfStandardSupportDate", 1774224000}});
  Fail("/cluster-versions", FakeEks::Error(403, "AccessDeniedException"));
  simulation.clock.Advance(absl::Hours(24));
  EXPECT_TRUE(Poll().ok() && Poll().ok());
  EXPECT_THAT(Status("ekscluster/shop"), Is(v1::READY));
  EXPECT_EQ(Support("shop"), "unknown");
  EXPECT_EQ(eks.RequestsFor("/cluster-versions"), 2 + 2);
  eks.faults.clear();
  simulation.clock.Advance(absl::Minutes(15));
  ASSERT_TRUE(Poll().ok());
  EXPECT_EQ(Support("shop"), "eks 1.32 2026-03-23");
}

TEST_F(EksPolling, NoCertificateIsKept) {
  simulation.engine().fleet().FindSource("cloud")->ForEachObject([](const Object& object) {
    EXPECT_THAT(object->SerializeAsString(), Not(HasSubstr("hunter2")));
  });
}

TEST_F(EksPolling, ThrottlingAndProxyErrorsAreRetried) {
  eks.faults["/clusters/shop"] = {FakeEks::Error(429, "TooManyRequestsException"),
                                  FakeEks::Error(400, "ThrottlingException"),
                                  {404, "<html>Not here</html>"},
                                  {200, "<html>Log in</html>"}};
  EXPECT_THAT(simulation.Verdict("ekscluster/shop"), Is(v1::READY));
  EXPECT_TRUE(eks.faults["/clusters/shop"].empty());
}

TEST_F(EksPolling, AFailedCallIsUnknownForWhatItCoversAndNoDeletion) {
  Fail("/shop/node-groups/web", FakeEks::Error(500, "ServerException"));
  EXPECT_THAT(ReasonText(Status("eksnodegroup/shop/web"), "SOURCE_UNREACHABLE"),
              HasSubstr("ServerException"));
  EXPECT_THAT(Status("ekscluster/shop"), Is(v1::UNKNOWN));
  EXPECT_THAT(Status("eksnodegroup/shop/batch"), Is(v1::READY));
  EXPECT_THAT(Status("ekscluster/blog"), Is(v1::READY));

  // A new collector has never seen the cluster, and still does not report it as deleted.
  Fail("/shop/node-groups", FakeEks::Error(403, "AccessDeniedException"));
  simulation.Kill(*cloud);
  StartCloud(eks.Apis(simulation.clock, {"eu-west-1", "us-east-1"}));
  EXPECT_THAT(Status("ekscluster/shop --for deleted"), Is(v1::UNKNOWN, "FORBIDDEN"));
  EXPECT_THAT(Status("eksnodegroup/shop/unseen --for deleted"), Is(v1::UNKNOWN, "FORBIDDEN"));
  EXPECT_EQ(simulation.GetVerdict("eksclusters -l wave=other").state(), v1::UNKNOWN);
  EXPECT_EQ(Deletions(), 0);

  eks.faults.clear();
  eks.clusters.pop_front();
  EXPECT_THAT(Status("ekscluster/shop --for deleted"), Is(v1::READY));
  EXPECT_EQ(Deletions(), 3);
}

TEST_F(EksPolling, AFailedPageOrRegionAffectsNoOtherRegion) {
  Fail("eu-west-1 /clusters", FakeEks::Error(503, "ServiceUnavailableException"));
  eks.faults["eu-west-1 /clusters"].push_front(
      {200, R"({"clusters": ["blog"], "nextToken": "page/+=1"})"});
  PassMinutes(4);
  EXPECT_THAT(Status("ekscluster/shop"), Is(v1::UNKNOWN, "EVIDENCE_STALE"));
  EXPECT_THAT(Status("ekscluster/far"), Is(v1::READY));
  EXPECT_EQ(Deletions(), 0);
}

TEST_F(EksPolling, WhatIsUnreadAffectsOnlyThoseWhoAskForItAndMaySeeIt) {
  Fail("/far/node-groups", FakeEks::Error(403, "AccessDeniedException", "secret-account"));
  Fail("/bad.name/node-groups", FakeEks::Error(400, "InvalidParameterException"));
  EXPECT_THAT(Status("ekscluster/bad.name"), Is(v1::UNKNOWN, "NOT_FOUND"));
  EXPECT_EQ(simulation.GetVerdict("eksclusters --all").state(), v1::UNKNOWN);
  EXPECT_EQ(simulation.GetVerdict("eksclusters --all -n eu-west-1").state(), v1::READY);
  EXPECT_EQ(simulation.GetVerdict("eksclusters --all --location eu-west-1").state(), v1::READY);
  for (const char* ns : {"team-a", "eu-west-1"}) {
    const v1::GetVerdictRequest request = ParseRequest(absl::StrCat("eksclusters --all -n ", ns));
    const Query query = Must(Query::Parse(request.targets(), {}, BuiltinProviders(),
                                          Must(AccessScope::Parse({absl::StrCat("*/", ns)}))));
    const QueryResult result = Must(EvaluateQuery(BuiltinProviders(), simulation.engine().fleet(),
                                                  query, Detail::kSummary, simulation.clock.Now()));
    ASSERT_FALSE(result.verdicts.empty());
    for (const v1::Verdict& verdict : result.verdicts)
      EXPECT_THAT(verdict.DebugString(), Not(HasSubstr("secret-account")));
  }
}

TEST_F(EksPolling, AnUnreadGroupWithItsClustersNameHidesNoSiblingsDeletion) {
  eks.shop().AddGroup("shop");
  Fail("/shop/node-groups/shop", FakeEks::Error(403, "AccessDeniedException"));
  eks.shop().groups.erase("web");
  EXPECT_THAT(Status("eksnodegroup/shop/web"), Is(v1::UNKNOWN, "NOT_FOUND"));
}

TEST_F(EksPolling, AGroupThatIsListedAndThenNotFoundWasDeleted) {
  Fail("/shop/node-groups/web", FakeEks::Error(404, "ResourceNotFoundException"));
  EXPECT_THAT(Status("eksnodegroup/shop/web --for deleted"), Is(v1::READY));
  EXPECT_THAT(ReasonText(Status("ekscluster/absent"), "NOT_FOUND"), HasSubstr("eu-west-1"));
}

TEST_F(EksPolling, ForbiddenUpdatesWarnUnlessTheyWereReadBefore) {
  Fail("/shop/updates?web", FakeEks::Error(403, "AccessDeniedException"));
  EXPECT_THAT(Status("eksnodegroup/shop/web"), Is(v1::UNKNOWN, "FORBIDDEN"));
  simulation.Kill(*cloud);
  StartCloud(eks.Apis(simulation.clock));
  const v1::Verdict verdict = Status("eksnodegroup/shop/web");
  EXPECT_THAT(verdict, Is(v1::READY));
  EXPECT_THAT(ReasonText(verdict, "EVIDENCE_LIMITED"), HasSubstr("eks:ListUpdates"));
}

class EksBinary : public ::testing::Test {
 protected:
  std::unique_ptr<Process> Start(const std::string& words, std::vector<std::string> variables) {
    variables.push_back(eks.Endpoints()[0]);
    variables.push_back("HOME=" + home.Path(""));
    return std::make_unique<Process>(RollcallCommand(words + " --eks eu-west-1"), variables);
  }
  Outcome Status(std::vector<std::string> variables, const std::string& flags = "") {
    return Start("status ekscluster/shop" + flags, std::move(variables))->Finish();
  }
  std::vector<std::string> WebIdentity(const std::string& token = FakeEks::kIdentityToken) {
    return {"AWS_WEB_IDENTITY_TOKEN_FILE=" + home.Write("token", token + "\n"),
            "AWS_ROLE_ARN=arn:aws:iam::111122223333:role/ci"};
  }

  FakeEks eks;
  Scratch home;
};

TEST_F(EksBinary, EachKindOfCredentialsWorks) {
  EXPECT_EQ(Status(eks.Environment()).code, 0);
  EXPECT_EQ(Status(WebIdentity()).code, 0);
  EXPECT_EQ(Status({"AWS_CONTAINER_CREDENTIALS_FULL_URI=" + eks.server.url() + "/container",
                    "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=" + home.Path("token")})
                .code,
            0);
  EXPECT_EQ(Status({}, " --eks-metadata-server " + eks.server.url().substr(7)).code, 0);
  EXPECT_EQ(eks.sessions_issued, 3);

  home.Write("aws",
             absl::StrCat("#!/bin/sh\n[ \"$* $AWS_PROFILE $AWS_EC2_METADATA_DISABLED\" = ",
                          "'configure export-credentials --format process sso true' ] &&\n",
                          R"(echo '{"Version": 1, "AccessKeyId": "OWN", "SecretAccessKey": ")",
                          FakeEks::kSecret, "\"}'\n"),
             /*executable=*/true);
  EXPECT_EQ(Status({"AWS_PROFILE=sso", "PATH=" + home.Path("")}).code, 0);
}

TEST_F(EksBinary, BadSettingsAreRefusedBeforeAnythingIsContacted) {
  const auto error = [this](std::vector<std::string> variables, const std::string& flags = "") {
    const Outcome outcome = Status(std::move(variables), flags);
    EXPECT_EQ(outcome.code, 2) << outcome;
    return outcome.err;
  };
  EXPECT_THAT(error({}), HasSubstr("no AWS credentials"));
  EXPECT_THAT(error({"AWS_ACCESS_KEY_ID=OWN"}), HasSubstr("AWS_SECRET_ACCESS_KEY"));
  EXPECT_THAT(error({"AWS_CONTAINER_CREDENTIALS_FULL_URI=http://creds.test/"}), HasSubstr("https"));
  EXPECT_THAT(error(eks.Environment(), " --eks-endpoint http://eks.test"), HasSubstr("https"));
  EXPECT_THAT(error(eks.Environment(), " --eks other.test/eu-1"), HasSubstr("takes a region"));
  EXPECT_THAT(error(eks.Environment(), " --eks-role admin"), HasSubstr("role/NAME"));
  EXPECT_THAT(eks.server.requests(), ElementsAre());
}

TEST_F(EksBinary, RejectedCredentialsAreUnknownAndNotShown) {
  const Outcome refused = Status(WebIdentity("hunter2"), " -v");
  EXPECT_EQ(refused.code, 3);
  EXPECT_THAT(refused.out + refused.err,
              AllOf(HasSubstr("InvalidIdentityToken"), Not(HasSubstr("hunter2"))));
  const std::string secret = absl::StrCat("AWS_SECRET_ACCESS_KEY=", FakeEks::kSecret);
  const Outcome wrong =
      Status({"AWS_ACCESS_KEY_ID=111122223333-1", secret, "AWS_SESSION_TOKEN=hunter2"}, " -v");
  EXPECT_THAT(wrong.out + wrong.err,
              AllOf(HasSubstr("InvalidSignature"), Not(HasSubstr("hunter2"))));

  eks.sessions_expired = 1;
  const Outcome expired = Status(
      {"AWS_ACCESS_KEY_ID=111122223333-1", secret, "AWS_SESSION_TOKEN=session/111122223333-1"});
  EXPECT_EQ(expired.code, 3);
  EXPECT_THAT(expired.out, HasSubstr("credentials have expired"));
  EXPECT_EQ(Status(WebIdentity()).code, 0) << "an expired session is renewed";
  EXPECT_EQ(eks.sessions_issued, 2);
}

TEST_F(EksBinary, ARefusedRoleDoesNotDiscardTheOwnKeys) {
  EXPECT_EQ(
      Status(WebIdentity(), " -n eu-west-1 --eks-role arn:aws:iam::444455556666:role/closed").code,
      0);
  EXPECT_EQ(eks.sessions_issued, 1);
}

TEST_F(EksBinary, KeysForAnotherAccountAreRefusedAndDeleteNothing) {
  TestService service;
  service.Start();
  const std::string collect = "collect --source aws --server " + service.address();
  auto collector = Start(collect, eks.Environment());
  ASSERT_EQ(service.RunClient("wait ekscluster/shop --timeout 60s").code, 0);
  collector.reset();
  std::vector<std::string> other = WebIdentity();
  other[1] = "AWS_ROLE_ARN=arn:aws:iam::444455556666:role/ci";
  EXPECT_THAT(Start(collect, other)->Finish().err, HasSubstr("not AWS account 444455556666"));
}

TEST_F(EksBinary, ADirectWaitPollsOnlyItsCluster) {
  eks.clusters.emplace_back("blog");
  json& update = eks.shop().AddUpdate("web", "InProgress", 1, {{"Version", "1.32"}});
  const auto wait = Start("wait eksnodegroup/shop/web --eks-interval 100ms", eks.Environment());
  ASSERT_TRUE(wait->Prints("is upgrading")) << wait->Finish();
  eks.server.Change([&] { update["status"] = "Successful"; });
  EXPECT_EQ(wait->Finish().code, 0);
  EXPECT_EQ(eks.RequestsFor("/clusters") + eks.RequestsFor("/blog"), 0);
}

TEST_F(EksBinary, ACollectorReadsEachAccountOnceAndARegionThatHangsDelaysNoOther) {
  eks.clusters.emplace_back("shop", "eu-west-1", "444455556666");
  eks.faults["us-east-1 /clusters"].assign(100, {.hang = true});
  TestService service;
  service.Start();
  const auto collector = Start(
      "collect --source aws --eks us-east-1 --eks-role arn:aws:iam::444455556666:role/read "
      "--eks-role arn:aws:iam::111122223333:role/read --server " +
          service.address(),
      eks.Environment());
  for (const char* account : {"444455556666", "111122223333"})
    EXPECT_EQ(service
                  .RunClient(
                      absl::StrCat("wait ekscluster/shop --timeout 60s -n ", account, "-eu-west-1"))
                  .code,
              0);
  EXPECT_THAT(service.RunClient("sources").out, HasSubstr("2 clusters, 4 pools"));
  EXPECT_THAT(service.RunClient("sources").out, HasSubstr("listing: EKSCluster in"));
}

}  // namespace
}  // namespace rollcall::testing
