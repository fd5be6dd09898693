#include <csignal>

#include "services/common/files.h"
#include "tests/e2e/fixture.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

// Simulates the controllers during an upgrade of the workers, one machine at a time.
class Rollout : public EndToEnd {
 protected:
  void Begin() {
    o.EditVersion("workers", ClusterApiObjects::kNew);
    o.AddSet("workers", "workers-b", 0);
    api().Apply(o);
  }
  // Leaves the old machine draining, and the counters full.
  void Surge(int i) {
    const std::string name = "workers-b-" + std::to_string(i);
    o.Edit("workers-b", {{"replicas", i + 1}});
    o.AddMachine("workers-b", name);
    o.MakeProvisioning(name);
    api().Apply(o);
    o.Remove(name);
    o.AddMachine("workers-b", name);
    o.Edit("workers-a", {{"replicas", 2 - i}});
    o.MakeDraining(
        "workers-a-" + std::to_string(i),
        "* Pod shop/cart-0: cannot evict pod as it would violate the pod's disruption budget.");
    api().Apply(o);
  }
  void RemoveOldMachine(int i) {
    o.Remove("workers-a-" + std::to_string(i));
    api().Apply(o);
  }
  void RollAllButTheLastDrain() {
    for (int i = 0; i < 3; ++i) {
      Surge(i);
      if (i < 2) RemoveOldMachine(i);
    }
  }
};

TEST_F(Rollout, APoolAmongManyIsConfirmedWithSelectors) {
  for (int i = 0; i < 40; ++i) o.AddDeployment("other" + std::to_string(i), 1);
  api().Apply(o);
  const auto collector = Collect();
  const Outcome outcome = Rollcall("wait md/workers --timeout 1m" + ViaService());
  EXPECT_EQ(outcome.code, 0) << outcome.out;
}

TEST_F(Rollout, IsAwaitedThroughTheServiceDirectlyAndByGrpcurl) {
  const auto collector = Collect();
  Process recorder(RollcallCommand("record " + scratch.Path("upgrade.jsonl") + Direct()));
  Begin();
  Process through_service(RollcallCommand("wait md/workers" + ViaService()));
  Process direct(RollcallCommand("wait cluster/edge" + Direct()));
  Process grpcurl(Grpcurl("workers", "300s"));
  RollAllButTheLastDrain();
  ASSERT_TRUE(through_service.Prints("3/3") && direct.Prints("6/6") &&
              grpcurl.Prints("workers-a-2 is draining"));
  const Outcome blocked = Rollcall("status md/workers" + ViaService());
  EXPECT_EQ(blocked.code, 1);
  EXPECT_THAT(blocked.out,
              AllOf(HasSubstr("workers-a-2 is draining"), HasSubstr("kubectl get pdb -n shop")));
  EXPECT_TRUE(through_service.Running() && direct.Running() && grpcurl.Running());

  RemoveOldMachine(2);
  for (Process* waiter : {&through_service, &direct, &grpcurl})
    EXPECT_EQ(waiter->Finish().code, 0) << waiter->Finish();
  EXPECT_THAT(grpcurl.Out(), HasSubstr("OUTCOME_READY"));
  EXPECT_THAT(Rollcall("history md/workers" + ViaService()).out,
              ::testing::ContainsRegex("workers-a-0 +gone.*READY, 3/3"));
  EXPECT_TRUE(Eventually([this] {
    return Rollcall("status md/workers --version 1.32 -f", {scratch.Path("upgrade.jsonl")}).code ==
           0;
  }));
}

TEST_F(Rollout, AppliedWhileTheCollectorIsFrozenIsNeverReady) {
  const auto collector = Collect();
  ASSERT_EQ(Rollcall("wait md/workers" + ViaService()).code, 0);
  collector->Signal(SIGSTOP);
  Begin();
  Process long_wait(RollcallCommand("wait md/workers -o json" + ViaService()));
  const Outcome short_wait = Rollcall("wait md/workers --timeout 2s" + ViaService());
  EXPECT_EQ(short_wait.code, 3);
  EXPECT_THAT(short_wait.out, HasSubstr("NOT_CONFIRMED"));

  collector->Signal(SIGCONT);
  ASSERT_TRUE(long_wait.Prints("MACHINES_OUTDATED")) << long_wait.Finish();
  EXPECT_THAT(long_wait.Out(), Not(HasSubstr(R"("state":"READY")")));
  EXPECT_TRUE(long_wait.Running());
}

TEST_F(Rollout, ThatOutlastsAGrpcurlWaitMakesItFail) {
  const auto collector = Collect();
  Begin();
  const Outcome outcome = Process(Grpcurl("workers", "1s")).Finish();
  EXPECT_NE(outcome.code, 0);
  EXPECT_THAT(outcome.err, HasSubstr("FailedPrecondition"));
  EXPECT_THAT(outcome.out, HasSubstr("OUTCOME_TIMED_OUT"));
  EXPECT_THAT(
      Process({"grpcurl", "-plaintext", address, "grpc.health.v1.Health/Check"}).Finish().out,
      HasSubstr("\"SERVING\""));
}

TEST_F(Rollout, FinishesIfAMachineIsDeletedWhileTheApiServerRestarts) {
  const auto collector = Collect();
  Begin();
  RollAllButTheLastDrain();
  Process wait(RollcallCommand("wait md/workers" + ViaService()));
  Process direct(RollcallCommand("wait md/workers" + Direct()));
  ASSERT_TRUE(wait.Prints("3/3") && direct.Prints("3/3"));
  api().Restart([&] {
    RemoveOldMachine(2);
    EXPECT_EQ(Rollcall("status md/workers" + ViaService()).code, 3);
    EXPECT_TRUE(wait.Running() && direct.Running());
  });
  EXPECT_EQ(wait.Finish().code, 0) << wait.Finish() << collector->Err();
  EXPECT_EQ(direct.Finish().code, 0) << direct.Finish();
  EXPECT_THAT(Rollcall("history md/workers" + ViaService()).out,
              ::testing::ContainsRegex("not observed.*workers-a-2 +found to be gone"));
}

TEST_F(EndToEnd, AWaitMayBeginBeforeItsTargetExists) {
  const auto collector = Collect();
  Process wait(RollcallCommand("wait md/gpu -o json" + ViaService()));
  Process direct(RollcallCommand("wait md/gpu -o json" + Direct()));
  ASSERT_TRUE(wait.Prints(R"("NOT_FOUND")") && direct.Prints(R"("NOT_FOUND")"));
  o.AddDeployment("gpu", 1);
  api().Apply(o);
  EXPECT_EQ(wait.Finish().code, 0) << wait.Finish();
  EXPECT_EQ(direct.Finish().code, 0) << direct.Finish();
}

TEST_F(EndToEnd, AKindMayBeInstalledAfterTheCollectorHasStarted) {
  const auto collector = Collect();
  EXPECT_THAT(Rollcall("status cloudcontrolplane/hosted" + ViaService()).out, HasSubstr("UNKNOWN"));
  api().InstallKind("controlplane.cluster.x-k8s.io", "v1alpha1", "CloudControlPlane");
  api().Put({{"apiVersion", "controlplane.cluster.x-k8s.io/v1alpha1"},
             {"kind", "CloudControlPlane"},
             {"metadata", {{"name", "hosted"}, {"namespace", o.ns()}}},
             {"status", {{"ready", true}}}});
  const Outcome outcome = Rollcall("wait cloudcontrolplane/hosted" + ViaService());
  EXPECT_EQ(outcome.code, 0) << outcome;
}

TEST_F(EndToEnd, AVersionThatCannotBeReadIsNamed) {
  api().InstallKind("controlplane.cluster.x-k8s.io", "v1alpha1", "RKE2ControlPlane");
  const Outcome outcome = Rollcall("status rke2controlplane/any" + Direct());
  EXPECT_EQ(outcome.code, 3);
  EXPECT_THAT(outcome.out, HasSubstr("UNSUPPORTED_VERSION"));
  EXPECT_THAT(outcome.out, HasSubstr("controlplane.cluster.x-k8s.io/v1alpha1 is not supported"));
}

TEST_F(EndToEnd, ARoleThatCannotListMachinesGivesUnknownAndNamesThePermission) {
  api().Allow("auditor", {"clusters", "machinedeployments", "machinesets"}, o.ns());
  const std::string kubeconfig = api().Kubeconfig("token: auditor");
  const auto collector = Collect(kubeconfig);
  for (const std::string& where : {ViaService(), Direct(kubeconfig)}) {
    const Outcome outcome = Rollcall("status md/workers" + where);
    EXPECT_EQ(outcome.code, 3);
    EXPECT_THAT(outcome.out, AllOf(HasSubstr("UNKNOWN"), HasSubstr("FORBIDDEN"),
                                   HasSubstr("no permission to list machines.cluster.x-k8s.io")));
  }
  api().Allow("auditor", {"machines"}, o.ns());
  EXPECT_EQ(Rollcall("status md/workers" + ViaService()).code, 0);
}

TEST_F(EndToEnd, ATenantNeedsOnlyItsOwnNamespace) {
  api().Allow("tenant", {"*"}, o.ns());
  const std::string kubeconfig = api().Kubeconfig("token: tenant");
  EXPECT_EQ(Rollcall("wait cluster/edge" + Direct(kubeconfig)).code, 0);
  EXPECT_EQ(Rollcall("status -A --kubeconfig " + kubeconfig).code, 3);
  const auto collector = Collect(kubeconfig);
  EXPECT_THAT(Rollcall("status md/workers -n other --server " + address).out,
              HasSubstr("NOT_WATCHED"));
}

TEST_F(EndToEnd, NoBootstrapDataIsStoredOrRecorded) {
  o["cp"]["spec"]["kubeadmConfigSpec"] = {{"files", json::array({{{"content", "hunter2"}}})}};
  o["cp"]["metadata"]["annotations"] = {
      {"kubectl.kubernetes.io/last-applied-configuration", o["cp"]["spec"].dump()}};
  api().Apply(o);
  const auto collector = Collect();
  const std::string path = scratch.Path("saved.jsonl.gz");
  ASSERT_EQ(Rollcall("record " + path + " --duration 2s" + Direct()).code, 0);
  for (const std::string& saved :
       {Must(ReadTextFile(path)), ReadFile(scratch.Path("rollcall.db-wal"))}) {
    EXPECT_NE(saved.find("KubeadmControlPlane"), std::string::npos);
    EXPECT_EQ(saved.find("hunter2"), std::string::npos);
  }
  EXPECT_EQ(Rollcall("record " + path + Direct()).code, 2);
}

TEST_F(EndToEnd, AFileCannotTakeOverAClustersSourceName) {
  const auto collector = Collect();
  const Outcome outcome =
      Rollcall("collect --source test -f - --server " + address, {}, o.AsList());
  EXPECT_EQ(outcome.code, 3);
  EXPECT_THAT(outcome.err, HasSubstr("belongs to a different cluster"));
}

TEST_F(EndToEnd, WhatKubectlPrintsIsRead) {
  if (!IsOnPath("kubectl")) GTEST_SKIP() << "kubectl is not on PATH";
  for (const char* format : {"yaml", "json"}) {
    const Outcome got =
        Process({"kubectl", "--kubeconfig", api().Kubeconfig(), "-n", o.ns(), "get", "-o", format,
                 "clusters,kubeadmcontrolplanes,machinedeployments,machinesets,machines"})
            .Finish();
    EXPECT_EQ(Rollcall("status cluster/edge --min-ready 6 -f -", {}, got.out).code, 0) << got.err;
  }
}

}  // namespace
}  // namespace rollcall::testing
