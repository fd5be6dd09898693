// How a Kubernetes source comes to be linked to a cloud's cluster, and who sees that.

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>

#include "services/collector/kubernetes/kube_feed.h"
#include "tests/support/cloud_fixture.h"
#include "tests/support/fake_aks.h"
#include "tests/support/fake_eks.h"
#include "tests/support/fake_gke.h"
#include "tests/support/karpenter_objects.h"
#include "tests/support/test_service.h"

namespace rollcall::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class Linking : public CloudFixture {
 protected:
  explicit Linking(LinkPolicy policy = {}) : CloudFixture(std::move(policy)) {
    StartCloud(eks.Apis(simulation.clock));
    AddEksNode(nodes, "web-1", "1.31");
  }

  // The links of a source, each as "STATUS CLUSTER EVIDENCE".
  std::vector<std::string> LinksOf(const std::string& source = "inside",
                                   const AccessScope& access = {}) {
    Sync();
    v1::ListSourcesRequest request;
    request.set_source(source);
    const v1::ListSourcesResponse response = Must(simulation.engine().ListSources(request, access));
    std::vector<std::string> links;
    for (const v1::Link& link : response.sources(0).links())
      links.push_back(absl::StrCat(v1::Link::Status_Name(link.status()), " ", link.cluster().name(),
                                   " ", link.evidence()));
    return links;
  }
  std::vector<std::string> KindsNamedWeb(const std::string& source = "",
                                         const AccessScope& access = {}) {
    v1::ListPoolsRequest request;
    request.mutable_filter()->set_source(source);
    const v1::ListPoolsResponse response = Must(simulation.engine().ListPools(request, access));
    std::vector<std::string> kinds;
    for (const v1::Verdict& pool : response.pools()) {
      if (pool.object().name() == "web") kinds.push_back(pool.object().kind());
    }
    return kinds;
  }
  void LabelAsEksctlDoes() {
    nodes["web-1"]["metadata"]["labels"].merge_patch(
        {{"alpha.eksctl.io/cluster-name", "shop"}, {"topology.kubernetes.io/region", "eu-west-1"}});
  }
  v1::Verdict Web() { return Status("eksnodegroup/shop/web"); }

  FakeEks eks;
  const std::string endpoint = "SHOP111122223333.eu-west-1.eks.test:443";
};

TEST_F(Linking, ByTheEndpointAndAcrossARestart) {
  EXPECT_THAT(Web(), Is(v1::READY, "EVIDENCE_LIMITED"));
  const auto wait = simulation.Wait("eksnodegroup/shop/web --min-ready 9");
  Link(endpoint);
  EXPECT_THAT(wait->verdict(), Is(v1::HELD, "MACHINES_OUTDATED"));
  EXPECT_THAT(LinksOf(), ElementsAre("AUTOMATIC shop endpoint"));
  EXPECT_EQ(LinksOf("cloud"), LinksOf());

  simulation.Kill(*std::exchange(inside, nullptr));
  simulation.RestartService(absl::Minutes(1));
  EXPECT_THAT(Web(), Is(v1::UNKNOWN, "SOURCE_SILENT"));
  ASSERT_EQ(simulation.engine().Forget("inside"), absl::OkStatus());
  EXPECT_THAT(Web(), Is(v1::READY, "EVIDENCE_LIMITED"));
}

TEST_F(Linking, ByTheTokenIssuerOfACollectorInAPod) {
  const std::string claims = json{
      {"iss", eks.shop().cluster["identity"]["oidc"]["issuer"]},
      {"kubernetes.io",
       json::object()}}.dump();
  CollectorOptions options;
  DescribeAddresses({.server = "https://user:hunter2@172.20.0.1",
                     .token = "a." + absl::WebSafeBase64Escape(claims) + ".hunter2"},
                    options.hello);
  EXPECT_THAT(options.hello.DebugString(), Not(HasSubstr("hunter2")));
  simulation.Collect("inside", nodes, std::move(options));
  EXPECT_THAT(LinksOf(), ElementsAre("AUTOMATIC shop token issuer"));
}

TEST_F(Linking, ByLabelsButNotByAGroupsNameAlone) {
  Link("proxy.example:443");
  EXPECT_THAT(LinksOf(), ElementsAre());
  eks.shop().groups["web"]["launchTemplate"] = {{"id", "lt-1"}, {"version", "1"}};
  nodes["web-1"]["metadata"]["labels"]["eks.amazonaws.com/sourceLaunchTemplateId"] = "lt-1";
  EXPECT_THAT(LinksOf(), ElementsAre("AUTOMATIC shop Node labels"));

  eks.clusters.emplace_back("blog").groups["web"]["launchTemplate"] = {{"id", "lt-1"}};
  EXPECT_THAT(LinksOf(), ElementsAre("AMBIGUOUS blog Node labels", "AMBIGUOUS shop Node labels"));
  EXPECT_THAT(Web(), Is(v1::READY, "EVIDENCE_LIMITED"));
}

TEST_F(Linking, NotToANamesakeInAnotherAccount) {
  LabelAsEksctlDoes();
  Link("shop444455556666.eu-west-1.eks.test:443");
  EXPECT_THAT(LinksOf(), ElementsAre());
}

TEST_F(Linking, NotIfTwoSourcesMatch) {
  LabelAsEksctlDoes();
  Link();
  EXPECT_THAT(LinksOf(), ElementsAre("AUTOMATIC shop Node labels"));
  simulation.Collect("twin", nodes);
  EXPECT_THAT(LinksOf(), ElementsAre("AMBIGUOUS shop Node labels"));
}

TEST_F(Linking, FurtherCollectorsInTheClusterDoNotEndItsLink) {
  CollectorOptions options;
  options.hello.set_endpoint(endpoint);
  LabelAsEksctlDoes();
  simulation.Collect("a-without-nodes", Snapshot(), options);
  simulation.Collect("b-by-labels", nodes);
  simulation.Collect("team", nodes, options);
  Link(endpoint);
  EXPECT_THAT(LinksOf(), ElementsAre("AUTOMATIC shop endpoint"));
  EXPECT_THAT(Web(), Is(v1::HELD, "MACHINES_OUTDATED"));
}

TEST_F(Linking, AksAndGkeByProviderIds) {
  FakeAks aks;
  StartCloud(aks.Apis(simulation.clock), "azure");
  nodes = Snapshot();
  AddAksNode(nodes, "apps-1");
  Link();
  EXPECT_THAT(LinksOf(), ElementsAre("AUTOMATIC atlas provider IDs"));

  FakeGke gke;
  gke.project.cluster()["endpoint"] = "10.0.0.2";
  gke.project.web()["instanceGroupUrls"].push_back(
      "https://compute.test/v1/projects/shop/zones/europe-west1-b/instanceGroupManagers/"
      "gke-edge-web-1a2b-grp");
  cloud = &simulation.Collect("google", Must(NewGkeFeed(gke.Options(), simulation.clock)));
  nodes = Snapshot();
  simulation.Kill(*inside);
  Link("10.0.0.2:443");
  EXPECT_THAT(LinksOf(), ElementsAre()) << "a private address may be any cluster's";
  nodes.all().push_back(GkeNode("a", "web", GkeProject::kOld));
  nodes["a"]["spec"]["providerID"] = "gce://shop/europe-west1-b/gke-edge-web-1a2b-x7kq";
  EXPECT_THAT(LinksOf(), ElementsAre("AUTOMATIC edge provider IDs"));
  EXPECT_EQ(simulation.GetVerdict("nodegroups --all").verdicts(0).object().name(), "web");
}

TEST_F(Linking, AGroupIsListedOnceAndIsStillATarget) {
  Link(endpoint);
  Sync();
  EXPECT_THAT(KindsNamedWeb(), ElementsAre("EKSNodeGroup"));
  EXPECT_THAT(KindsNamedWeb("inside"), ElementsAre("NodeGroup"));
  EXPECT_THAT(KindsNamedWeb("", Must(AccessScope::Parse({"inside"}))), ElementsAre("NodeGroup"));
  EXPECT_EQ(Must(simulation.engine().ListCapacity({})).clusters_size(), 1);
  EXPECT_THAT(simulation.Verdict("nodegroups --all"), Is(v1::READY));
}

TEST_F(Linking, NodesThatWereNeverReadableAreDoneWithout) {
  CollectorOptions options;
  options.hello.set_endpoint(endpoint);
  auto feed = std::make_unique<LaggingFeed>(simulation.clock);
  LaggingFeed& watch = *feed;
  simulation.Collect("inside", std::move(feed), std::move(options));
  watch.SetCoverage("Node", v1::ScopeCoverage::FORBIDDEN);
  EXPECT_THAT(Web(), Is(v1::READY, "EVIDENCE_LIMITED"));
}

class LinkingDirectly : public Linking {
 protected:
  LinkingDirectly() : Linking({.direct = LinkPolicy::Direct{"inside", "shop"}}) {}
};

TEST_F(LinkingDirectly, AKubeconfigIsForTheTargetsClusterUnlessItsAddressSaysOtherwise) {
  EXPECT_THAT(Web(), Is(v1::UNKNOWN, "SOURCE_NOT_FOUND"));
  Link("tunnel.eu-west-1.elb.test:443");
  EXPECT_THAT(Web(), Is(v1::HELD, "MACHINES_OUTDATED"));
  simulation.Kill(*inside);
  Link("blog.eu-west-1.eks.test:443");
  EXPECT_THAT(ReasonText(Web(), "NOT_WATCHED"), HasSubstr("is for another cluster than shop"));
}

TEST_F(LinkingDirectly, OrItsProviderIdsDo) {
  eks.clusters.clear();
  Sync();
  FakeAks aks;
  aks.clusters = {AksCluster("shop")};
  StartCloud(aks.Apis(simulation.clock), "azure");
  AddAksNode(nodes, "apps-1");
  Link();
  EXPECT_THAT(Status("akscluster/shop"), Is(v1::UNKNOWN, "NOT_WATCHED"));
}

class LinkingWithTokens : public Linking {
 protected:
  LinkingWithTokens() : Linking({.needs_permission = true, .allowed = {{"in*", "cloud"}}}) {}
};

TEST_F(LinkingWithTokens, AnotherTenantCanNeitherMakeNorBreakALink) {
  CollectorOptions options;
  options.hello.set_endpoint(endpoint);
  simulation.Collect("tenant", nodes, options);
  EXPECT_THAT(LinksOf("tenant"), ElementsAre("NOT_ALLOWED shop endpoint"));
  EXPECT_THAT(Web(), Is(v1::READY, "EVIDENCE_LIMITED"));
  Link(endpoint);
  EXPECT_THAT(Web(), Is(v1::HELD, "MACHINES_OUTDATED"));
  for (const char* source : {"tenant", "inside", "cloud"})
    EXPECT_THAT(LinksOf(source, Must(AccessScope::Parse({source}))), ElementsAre());
}

TEST_F(LinkingWithTokens, AClustersVerdictNamesNoPod) {
  KarpenterObjects karpenter;
  karpenter.AddPendingPod("secret-project");
  karpenter.AddClaim("general-ccccc", KarpenterObjects::kLaunched, 1);
  karpenter.Nominate("secret-project", "general-ccccc");
  nodes = karpenter;
  eks.shop().groups.clear();
  Link(endpoint);
  ASSERT_THAT(Status("nodepool/general").DebugString(), HasSubstr("secret-project"));
  const v1::Verdict verdict = Status("ekscluster/shop");
  EXPECT_THAT(verdict, Is(v1::PROGRESSING));
  EXPECT_THAT(verdict.DebugString(), Not(HasSubstr("secret-project")));
}

TEST(LinkFlags, TheFirstTokenEndsAutomaticLinksUntilTheyAreAllowedOrGiven) {
  Snapshot nodes;
  AddAksNode(nodes, "apps-1");
  TestService service;
  const std::string file = service.files().Write("aks.json", AksCluster().dump());
  std::string token;
  const auto shows = [&](const std::string& text) {
    return Eventually(
        [&] { return absl::StrContains(service.RunClient("sources" + token).out, text); });
  };
  service.Start();
  {
    const Process azure(
        RollcallCommand("collect --source azure -f " + file + " --server " + service.address()));
    const auto inside = service.Collect("atlas", nodes);
    EXPECT_TRUE(shows(
        "  link: atlas has the Nodes of akscluster/atlas of source azure, by their provider IDs"));
  }
  token = " --token-file " + service.NewToken("admin", "--role admin");
  EXPECT_TRUE(shows("to allow it, serve --allow-link"));
  service.Start("--allow-link at*=azure");
  EXPECT_TRUE(shows("  link: atlas"));
  service.Start("--link atlas=" + AksCluster()["id"].get<std::string>());
  EXPECT_TRUE(shows("  link: atlas has the Nodes of akscluster/atlas of source azure\n"));
}

}  // namespace
}  // namespace rollcall::testing
