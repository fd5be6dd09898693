#include "services/collector/kubernetes/client/cluster_watch.h"

#include <atomic>

#include <gtest/gtest.h>

#include "services/collector/kubernetes/recorder.h"
#include "services/providers/builtin.h"
#include "tests/support/environment.h"
#include "tests/support/fake_server.h"

namespace rollcall::kube {
namespace {

using testing::FakeServer;

class Discovery : public ::testing::Test {
 protected:
  FakeServer::Reply Answer(const FakeServer::Request& request) const {
    if (request.path == "/readyz") return {ready ? readyz.load() : 500, "not JSON"};
    if (request.path.starts_with("/apis/apiextensions")) return {has_crd ? 200 : 404, "{}"};
    if (request.path == "/apis") {
      const std::string group =
          R"({"name": "cluster.x-k8s.io", "versions": [{"version": "v1beta2"}]})";
      return {.body = R"({"kind": "APIGroupList", "groups": [)" + (advertised ? group : "") + "]}"};
    }
    if (request.path.ends_with("/v1beta2"))
      return {.body =
                  R"({"resources": [{"name": "machines", "kind": "Machine", "verbs": ["list"]}]})"};
    if (request.parameters.contains("watch")) return {.hang = true};
    return {request.path.ends_with("/machines") ? machines.load() : 200,
            R"({"metadata": {"resourceVersion": "1"}})"};
  }

  // Confirming a kind that is not watched triggers discovery again.
  v1::ScopeCoverage::Status MachinesAfterDiscovery() {
    EXPECT_TRUE(watch.CatchUp({v1::Scope()}).ok());
    const v1::Coverage coverage = watch.Coverage();
    for (const v1::ScopeCoverage& entry : coverage.scopes()) {
      if (entry.scope().kind() == "Machine" && entry.scope().group() == "cluster.x-k8s.io")
        return entry.status();
    }
    return v1::ScopeCoverage::STATUS_UNSPECIFIED;
  }

  std::atomic<bool> ready = false;
  std::atomic<bool> advertised = false;
  std::atomic<bool> has_crd = false;
  std::atomic<int> readyz = 200;
  std::atomic<int> machines = 200;
  FakeServer server{[this](const FakeServer::Request& request) { return Answer(request); }};
  SystemClock clock;
  Credentials credentials{{.server = server.url()}, clock};
  Recorder subscriber{BuiltinProviders(), {}, clock, [](const std::string& /*line*/) {}};
  ClusterWatch watch{credentials, subscriber, clock};
};

TEST_F(Discovery, AKindIsGoneOnlyIfTheServerIsReadyAndItAnswersNotFound) {
  EXPECT_EQ(MachinesAfterDiscovery(), v1::ScopeCoverage::FAILING);
  advertised = true;
  ready = true;
  ASSERT_TRUE(testing::Eventually(
      [this] { return MachinesAfterDiscovery() == v1::ScopeCoverage::WATCHING; }));

  advertised = false;
  EXPECT_EQ(MachinesAfterDiscovery(), v1::ScopeCoverage::WATCHING);
  machines = 503;
  EXPECT_EQ(MachinesAfterDiscovery(), v1::ScopeCoverage::WATCHING);
  ready = false;
  EXPECT_EQ(MachinesAfterDiscovery(), v1::ScopeCoverage::WATCHING);
  machines = 404;
  EXPECT_EQ(MachinesAfterDiscovery(), v1::ScopeCoverage::WATCHING);
  has_crd = true;
  ready = true;
  EXPECT_EQ(MachinesAfterDiscovery(), v1::ScopeCoverage::FAILING);
  has_crd = false;
  EXPECT_EQ(MachinesAfterDiscovery(), v1::ScopeCoverage::NOT_INSTALLED);
}

TEST_F(Discovery, AProxyThatRefusesReadyzDoesNotMakeTheServerUnready) {
  readyz = 400;
  ready = true;
  EXPECT_EQ(MachinesAfterDiscovery(), v1::ScopeCoverage::NOT_INSTALLED);
}

}  // namespace
}  // namespace rollcall::kube
