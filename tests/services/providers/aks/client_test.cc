// Credentials and polling, against a fake of Azure's APIs on loopback.

#include "tests/support/cloud_fixture.h"
#include "tests/support/fake_aks.h"
#include "tests/support/process.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class AksPolling : public CloudFixture {
 protected:
  AksPolling() {
    aks.clusters.push_back(AksCluster("blog"));
    StartCloud(aks.Apis(simulation.clock));
  }

  FakeAks aks;
};

TEST_F(AksPolling, AListHasEveryPageAndARoundReadsOneCluster) {
  EXPECT_EQ(Must(simulation.engine().ListPools({})).pools_size(), 6);
  EXPECT_THAT(simulation.Verdict("aksnodepool/atlas/apps"), Is(v1::READY));
  EXPECT_EQ(aks.RequestsFor("/managedClusters"), 3);
  EXPECT_EQ(aks.RequestsFor("/atlas"), 1);
  EXPECT_EQ(aks.RequestsFor("/blog"), 0);
  EXPECT_EQ(simulation.GetVerdict("aksnodepools -l team=apps").verdicts_size(), 2);
  simulation.engine().fleet().FindSource("cloud")->ForEachObject([](const Object& object) {
    EXPECT_THAT(object->SerializeAsString(), Not(HasSubstr("hunter2")));
  });
}

TEST_F(AksPolling, ThrottlingIsRetriedAndARejectedTokenIsRenewed) {
  aks.faults["/managedClusters"] = {FakeAks::Error(429, "Throttled"), {404, "<html>Proxy</html>"}};
  ++aks.tokens_issued;
  EXPECT_TRUE(Poll().ok());
  EXPECT_EQ(aks.RequestsFor("/token"), 2);
}

TEST_F(AksPolling, ATokenThatCannotBeRenewedIsUsedToItsEnd) {
  aks.faults["/token"].assign(
      1000, {400, R"({"error": "invalid_client", "error_description": "AADSTS700024: expired"})"});
  simulation.clock.Advance(absl::Minutes(58));
  EXPECT_THAT(Status("akscluster/atlas"), Is(v1::READY));
  EXPECT_GT(aks.RequestsFor("/token"), 1);
  PassMinutes(2);
  EXPECT_THAT(ReasonText(Status("akscluster/atlas"), "SOURCE_UNREACHABLE"),
              HasSubstr("AADSTS700024"));
}

TEST_F(AksPolling, OnlyA404ShowsThatAClusterWasDeleted) {
  aks.clusters.pop_back();
  aks.faults["/blog"].assign(100, FakeAks::Error(403, "AuthorizationFailed"));
  EXPECT_THAT(Status("akscluster/blog --for deleted"), Is(v1::UNKNOWN, "FORBIDDEN"));
  EXPECT_THAT(Status("akscluster/atlas"), Is(v1::READY));
  aks.faults["/blog"].assign(100, FakeAks::Error(404, "SubscriptionNotFound"));
  EXPECT_THAT(Status("akscluster/blog --for deleted"), Is(v1::UNKNOWN, "SOURCE_UNREACHABLE"));
  aks.faults.clear();
  EXPECT_THAT(Status("akscluster/blog --for deleted"), Is(v1::READY));
}

TEST_F(AksPolling, TheTokenDoesNotFollowALinkToAnotherServer) {
  const FakeServer other([](const FakeServer::Request&) { return FakeServer::Reply{200, "{}"}; });
  aks.faults["/managedClusters"] = {
      {200, json{{"value", json::array()}, {"nextLink", other.url()}}.dump()}};
  EXPECT_THAT(Poll().ToString(), HasSubstr("another server"));
  EXPECT_TRUE(other.requests().empty());
  EXPECT_EQ(Must(simulation.engine().ListPools({})).pools_size(), 6);
}

class AksBinary : public ::testing::Test {
 protected:
  Outcome Status(std::vector<std::string> variables, const std::string& flags = "",
                 const std::string& scope = "sub") {
    variables.push_back("PATH=" + home.Path(""));
    variables.push_back("HOME=" + home.Path(""));
    return Process(RollcallCommand("status akscluster/atlas" + aks.Flags(scope) + flags), variables)
        .Finish();
  }

  FakeAks aks;
  Scratch home;
  std::vector<std::string> with_secret =
      aks.Environment(absl::StrCat("AZURE_CLIENT_SECRET=", FakeAks::kSecret));
};

TEST_F(AksBinary, EachKindOfCredentialsWorks) {
  EXPECT_EQ(Status(with_secret).code, 0);
  EXPECT_EQ(
      Status(aks.Environment("AZURE_FEDERATED_TOKEN_FILE=" + home.Write("token", FakeAks::kSecret)))
          .code,
      0);
  EXPECT_EQ(Status({}, " --aks-metadata-server " + aks.server.url().substr(7)).code, 0);
  home.Write("az",
             "#!/bin/sh\n[ \"$*\" = 'account get-access-token --output json --scope "
             "https://management.azure.com/.default --subscription sub' ] &&\n"
             R"(echo '{"accessToken": "token-3", "expiresOn": "2099-01-01 10:00:00.000000"}')",
             /*executable=*/true);
  EXPECT_EQ(Status({}).code, 0);
}

TEST_F(AksBinary, BadCredentialsAndSettingsAreExplained) {
  const Outcome wrong = Status(aks.Environment("AZURE_CLIENT_SECRET=hunter2"), " -v");
  EXPECT_EQ(wrong.code, 3);
  EXPECT_THAT(wrong.out + wrong.err, AllOf(HasSubstr("AADSTS7000215"), Not(HasSubstr("hunter2"))));
  EXPECT_THAT(Status({}).err, HasSubstr("no Azure credentials"));
  EXPECT_THAT(Status({"AZURE_CLIENT_SECRET=a"}).err, HasSubstr("AZURE_TENANT_ID"));
  EXPECT_THAT(Status(with_secret, "", "sub/..").err, HasSubstr("ID/RESOURCE_GROUP"));
}

TEST_F(AksBinary, AResourceGroupChoosesAmongNamesakesAndNeedsNoList) {
  aks.clusters.push_back(AksCluster("atlas", "other"));
  EXPECT_EQ(Status(with_secret, "", "SUB/shop-RG").code, 0);
  EXPECT_EQ(aks.RequestsFor("/managedClusters"), 0);
  EXPECT_THAT(Status(with_secret).err, HasSubstr("matches 2 objects"));
  EXPECT_EQ(Status(with_secret, " --location other").code, 0);
}

}  // namespace
}  // namespace rollcall::testing
