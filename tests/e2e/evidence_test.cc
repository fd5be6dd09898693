// Evidence that goes stale or missing, and a load balancer in front of the API server.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/time/clock.h>

#include "services/collector/kubernetes/client/cluster_watch.h"
#include "services/collector/kubernetes/recorder.h"
#include "services/common/times.h"
#include "services/providers/builtin.h"
#include "tests/e2e/fixture.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

void SetServed(ApiServer& api, const std::string& plural, const std::string& group, bool served) {
  const std::string path =
      absl::StrCat("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/", plural, ".", group);
  json crd = api.Call("GET", path);
  crd["spec"]["versions"][0]["served"] = served;
  api.Call("PUT", path, crd);
  Eventually([&] {
    return api.Call("GET", absl::StrCat("/apis/", group, "/v1beta2/", plural)).is_null() != served;
  });
}

TEST_F(EndToEnd, ALostPermissionIsUnknownUntilTheCollectorIsNarrowed) {
  api().Allow("auditor", {"machinedeployments", "machinesets", "machines"}, o.ns());
  api().Allow("auditor", {"clusters"}, o.ns());
  const std::string kubeconfig = api().Kubeconfig("token: auditor");
  auto collector = Collect(kubeconfig);
  ASSERT_EQ(Rollcall("wait md/workers" + ViaService()).code, 0);

  const std::string roles = "/apis/rbac.authorization.k8s.io/v1/namespaces/" + o.ns() + "/roles/";
  const json listed = api().Call("GET", roles);
  for (const json& role : listed["items"]) {
    if (role["rules"][0]["resources"][0] == "clusters")
      api().Call("DELETE", roles + role["metadata"]["name"].get<std::string>());
  }
  ASSERT_TRUE(
      Eventually([this] { return Rollcall("status md/workers" + ViaService()).code == 3; }));
  collector.reset();
  collector = Collect(kubeconfig);
  EXPECT_THAT(Rollcall("status md/workers" + ViaService()).out,
              AllOf(HasSubstr("FORBIDDEN"), HasSubstr("--without")));

  collector.reset();
  const Process narrowed(RollcallCommand("collect --source test --without clusters --server " +
                                         address + Direct(kubeconfig)));
  EXPECT_EQ(Rollcall("wait md/workers --timeout 60s" + ViaService()).code, 0);
}

TEST_F(EndToEnd, TheServersVersionCanBeLeftOutLikeAResource) {
  const auto covered_kinds = [this] {
    EXPECT_EQ(Rollcall("wait md/workers --timeout 60s" + ViaService()).code, 0);
    return Rollcall("sources -o json --server " + address).out;
  };
  auto collector = Collect();
  EXPECT_THAT(covered_kinds(), HasSubstr("ServerVersion"));
  collector.reset();
  const Process narrowed(
      RollcallCommand("collect --source test --without /version --server " + address + Direct()));
  EXPECT_THAT(covered_kinds(), ::testing::Not(HasSubstr("ServerVersion")));
}

TEST_F(EndToEnd, ACrdThatIsNotServedIsNotAbsent) {
  o.AddMachinePool("spot", 2);
  o.Edit("spot", {{"replicas", 3}});
  api().Apply(o);
  const auto collector = Collect();
  SetServed(api(), "machinepools", "cluster.x-k8s.io", false);
  for (const std::string& where : {ViaService(), Direct()}) {
    EXPECT_TRUE(Eventually([&] {
      const Outcome outcome = Rollcall("status cluster/edge" + where);
      EXPECT_NE(outcome.code, 0) << outcome;
      return outcome.out.find("none of its versions is served") != std::string::npos;
    }));
  }
  SetServed(api(), "machinepools", "cluster.x-k8s.io", true);
  Outcome outcome;
  EXPECT_TRUE(Eventually([&] {
    return (outcome = Rollcall("status cluster/edge" + ViaService())).code == 1;
  })) << outcome;
}

TEST_F(EndToEnd, ATargetIsNotDeletedIfItsWholeGroupIsUnserved) {
  SetServed(api(), "kubeadmcontrolplanes", "controlplane.cluster.x-k8s.io", false);
  EXPECT_EQ(Rollcall("status kcp/cp --for=deleted" + Direct()).code, 3);
  SetServed(api(), "kubeadmcontrolplanes", "controlplane.cluster.x-k8s.io", true);
}

TEST_F(EndToEnd, AnotherClusterAtTheSameAddressDeletesNothing) {
  const auto collector = Collect();
  ASSERT_EQ(Rollcall("wait md/workers" + ViaService()).code, 0);
  // A cluster's identity is the uid of this namespace.
  api().Restart([this] {
    json system = api().Call("GET", "/api/v1/namespaces/kube-system");
    system["metadata"].erase("resourceVersion");
    system["metadata"]["uid"] = "another-cluster";
    api().WriteToEtcd({system});
    o.Remove("workers");
    api().Apply(o);
  });
  EXPECT_TRUE(Eventually([this] {
    const Outcome outcome = Rollcall("status md/workers --for=deleted" + ViaService());
    EXPECT_EQ(outcome.code, 3) << outcome;
    return outcome.out.find("a different cluster") != std::string::npos;
  }));
}

// The timings and the balancer's idle timeout are scaled down together.
TEST_F(EndToEnd, AQuietWatchStaysCurrentBehindHaproxy) {
  const std::string balancer = absl::StrCat("127.0.0.1:", FreePort());
  const std::string backend = api().url().substr(std::string("https://").size());
  const Process haproxy(
      {"haproxy", "-db", "-f",
       scratch.Write(
           "haproxy.cfg",
           absl::StrCat(
               "defaults\n mode tcp\n timeout connect 5s\n timeout client 3s\n timeout server 3s\n",
               "listen api\n bind ", balancer, "\n server one ", backend, "\n"))});
  const std::string kubeconfig = api().files().Write(
      "balanced", absl::StrReplaceAll(ReadFile(api().Kubeconfig()), {{backend, balancer}}));
  const SystemClock clock;
  kube::Credentials credentials(Must(kube::LoadConfig({.explicit_path = kubeconfig})), clock);
  Recorder subscriber(BuiltinProviders(), {}, clock, [](const std::string& /*line*/) {});
  const kube::ClusterWatch watch(credentials, subscriber, clock,
                                 {.watch = absl::Seconds(6), .short_watch = absl::Seconds(1)});

  // Nothing changes, so only a watch that ends cleanly can make the age go down.
  absl::Duration oldest;
  EXPECT_TRUE(Eventually([&] {
    const v1::Coverage coverage = watch.Coverage();
    for (const v1::ScopeCoverage& entry : coverage.scopes()) {
      if (!Overlaps(entry.scope(), {"cluster.x-k8s.io", "MachineDeployment"}, "")) continue;
      oldest = std::max(oldest, FromProto(entry.age()));
      return FromProto(entry.age()) < oldest && entry.problem().empty();
    }
    return false;
  }));
  EXPECT_GE(oldest, absl::Seconds(3)) << "the first watch was not cut";
}

}  // namespace
}  // namespace rollcall::testing
