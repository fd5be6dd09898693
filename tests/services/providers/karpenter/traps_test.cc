// Each way in which Karpenter's fields mislead. A naive rule would be READY too early in the first
// 13, and would wait forever in the rest. Every case starts from a finished pool of two.

#include "tests/support/karpenter_objects.h"
#include "tests/support/simulation.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Objects = KarpenterObjects;

constexpr const char* kOverLimit =
    "Failed to schedule pod, all available instance types exceed limits for nodepool "
    "(NodePool=general)";

class KarpenterTrap : public ::testing::Test {
 protected:
  v1::Verdict Pool(const std::string& flags = "") {
    return VerdictFor(o, "nodepool/general" + flags);
  }
  void MakeStatic(int replicas) { o["general"]["spec"]["replicas"] = replicas; }
  void SetBudgets(const std::string& budgets) {
    o["general"]["spec"]["disruption"]["budgets"] = json::parse(budgets);
  }

  Objects o;
};

TEST_F(KarpenterTrap, AFinishedPoolIsReadyInBothVersions) {
  for (int pass = 0; pass < 2; ++pass) {
    EXPECT_THAT(Pool(), Is(v1::READY));
    EXPECT_THAT(Pool().reasons(), IsEmpty());
    EXPECT_EQ(Pool().counts().up_to_date_and_ready(), 2);
    EXPECT_THAT(VerdictFor(o, "nodeclaim/general-aaaaa --version 1.32"), Is(v1::READY));
    o.DowngradeToV1beta1();
  }
}

TEST_F(KarpenterTrap, T01ThePoolIsReadyWhileEveryClaimFails) {
  o.RemoveClaims();
  o.AddClaim("general-ccccc", Objects::kCreated, 1);
  o.SetCondition("general-ccccc", "Launched", "Unknown", "VCPULimitExceeded",
                 "you have requested more vCPUs than allowed");
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING, "MACHINE_PROVISIONING"));
  EXPECT_THAT(ReasonText(Pool(), "MACHINE_PROVISIONING"),
              AllOf(HasSubstr("general-ccccc is not launched"),
                    HasSubstr("VCPULimitExceeded: you have requested")));
}

TEST_F(KarpenterTrap, T02ClaimsNeverRegisterAndAreRecycled) {
  o.RemoveClaims();
  Simulation simulation;
  auto& agent = simulation.Collect("eu", o);
  for (int round = 0; round < 2; ++round) {
    const std::string name = "general-0000" + std::to_string(round);
    o.AddClaim(name, Objects::kLaunched, -5 * round);
    simulation.Apply(agent, o);
    simulation.Advance(absl::Minutes(5), absl::Seconds(20));
    o.BeginDeletion(name, -5 * (round + 1));
    simulation.Apply(agent, o);
    o.Remove(name);
    simulation.Apply(agent, o);
    // No claim, pod or condition shows the failure now.
    EXPECT_THAT(simulation.Verdict("nodepool/general"),
                round == 0 ? Is(v1::PROGRESSING, "CLAIMS_RETRYING")
                           : Is(v1::STALLED, "MACHINES_NOT_JOINING"));
  }
  simulation.RestartService();
  EXPECT_THAT(ReasonText(simulation.Verdict("nodepool/general"), "MACHINES_NOT_JOINING"),
              AllOf(HasSubstr("2 NodeClaims"), HasSubstr("Node not registered with cluster")));
  // Karpenter has stopped trying, so no machine is needed any more.
  simulation.Advance(absl::Minutes(2), absl::Seconds(20));
  EXPECT_THAT(simulation.Verdict("nodepool/general"), Is(v1::READY));
}

TEST_F(KarpenterTrap, T03NoCapacityLeavesAnEmptyReadyPool) {
  o.RemoveClaims();
  o.AddPendingPod("web-1", 20);
  o.Nominate("web-1", "general-zzzzz");
  o.AddEvent("NodeClaim/general-zzzzz", "InsufficientCapacityError",
             "NodeClaim general-zzzzz event: no m6i in eu-1a");
  EXPECT_THAT(Pool(), Is(v1::STALLED, "NO_CAPACITY"));
  EXPECT_THAT(ReasonText(Pool(), "NO_CAPACITY"), HasSubstr("no m6i in eu-1a"));
  EXPECT_THAT(Pool(" --stall-after 1h"), Is(v1::PROGRESSING, "PODS_PENDING"));
  EXPECT_THAT(Pool(" --for rolled-out --stall-after 1h"), Is(v1::PROGRESSING));
}

TEST_F(KarpenterTrap, T04RegistrationIsUnhealthyAndThePoolIsReady) {
  o.SetCondition("general", "NodeRegistrationHealthy", "False", "RegistrationFailed",
                 "Failed to register node", 3);
  EXPECT_THAT(Pool(), Is(v1::READY, "REGISTRATION_UNHEALTHY"));
  o.RemoveClaims();
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING, "REGISTRATION_UNHEALTHY"));
  o.AddClaim("general-ccccc", Objects::kLaunched, 1);
  o.AddPendingPod("web-1", 1);
  o.Nominate("web-1", "general-ccccc");
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING)) << "the failure is older than this demand";
  o.AddPendingPod("web-2", 18);
  o.Nominate("web-2", "general-ccccc");
  EXPECT_THAT(Pool(" --stall-after 1h"), Is(v1::STALLED, "MACHINES_NOT_JOINING"));
}

TEST_F(KarpenterTrap, T05TheClaimIsReadyAndItsNodeIsNot) {
  o.SetCondition("node-general-aaaaa", "Ready", "Unknown", "NodeStatusUnknown",
                 "Kubelet stopped posting node status.");
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING, "NODE_NOT_READY"));
  EXPECT_THAT(ReasonText(Pool(), "NODE_NOT_READY"),
              AllOf(HasSubstr("machine general-aaaaa"), HasSubstr("node/node-general-aaaaa")));
  o.Remove("node-general-aaaaa");
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING, "NODE_NOT_READY"));
  EXPECT_THAT(VerdictFor(o, "nodeclaim/general-aaaaa"), Is(v1::PROGRESSING, "NODE_NOT_READY"));
  o.RemoveKind("Node");
  EXPECT_THAT(Pool(), Is(v1::UNKNOWN, "MISSING_FROM_FILE"));
  EXPECT_THAT(VerdictFor(o, "nodeclaim/general-aaaaa"), Is(v1::UNKNOWN, "MISSING_FROM_FILE"));
}

TEST_F(KarpenterTrap, T06TheClaimIsReadyWhileDriftedPickedOrDraining) {
  const Objects finished = o;
  o.SetCondition("general-aaaaa", "Drifted", "True", "AMIDrift");
  EXPECT_THAT(ReasonText(Pool(), "MACHINES_OUTDATED"),
              HasSubstr("general-aaaaa is outdated (drifted: AMIDrift)"));
  EXPECT_THAT(VerdictFor(o, "nodeclaim/general-aaaaa"), Is(v1::PROGRESSING, "MACHINES_OUTDATED"));
  o = finished;
  o.SetCondition("general-aaaaa", "DisruptionReason", "True", "Underutilized");
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING, "MACHINE_DELETING"));
  for (const char* taint : {"karpenter.sh/disrupted", "karpenter.sh/disruption"}) {
    o = finished;
    o["node-general-aaaaa"]["spec"]["taints"] =
        json::array({{{"key", taint}, {"effect", "NoSchedule"}}});
    EXPECT_THAT(Pool(), Is(v1::PROGRESSING, "MACHINE_DELETING"));
  }
  o.BeginDeletion("general-aaaaa");
  o.AddEvent("Node/node-general-aaaaa", "FailedDraining",
             "Failed to drain node, 3 pods are waiting to be evicted");
  EXPECT_THAT(ReasonText(Pool(), "MACHINE_DELETING"),
              AllOf(HasSubstr("is draining"), HasSubstr("3 pods are waiting")));
}

TEST_F(KarpenterTrap, T07JustAfterAnEditNothingSaysDrifted) {
  const Objects finished = o;
  o.EditPool(R"({"template": {"spec": {"expireAfter": "24h"}}})", /*observed=*/false);
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING, "GENERATION_NOT_OBSERVED"));
  o = finished;
  o["general"]["metadata"]["annotations"]["karpenter.sh/nodepool-hash"] = "200";
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING, "MACHINES_OUTDATED"));
  o = finished;
  o.EditPool(R"({"template": {"spec": {"requirements": [
    {"key": "kubernetes.io/arch", "operator": "In", "values": ["arm64"]}]}}})");
  EXPECT_THAT(ReasonText(Pool(), "MACHINES_OUTDATED"),
              HasSubstr("kubernetes.io/arch no longer meets"));

  // The conditions have caught up and the hash has not, which only history shows.
  o = finished;
  Simulation simulation;
  auto& agent = simulation.Collect("eu", o);
  EXPECT_FALSE(simulation.Wait("nodepool/general")->ended()) << "there is no history yet";
  simulation.Advance(absl::Seconds(10));
  o.EditPool(R"({"weight": 5, "template": {"spec": {"expireAfter": "720h0m0s"}}})");
  simulation.Apply(agent, o);
  EXPECT_TRUE(simulation.Wait("nodepool/general")->ready()) << "neither edit drifts anything";
  o.EditPool(R"({"template": {"spec": {"expireAfter": "24h"}}})");
  simulation.Apply(agent, o);
  EXPECT_THAT(simulation.Verdict("nodepool/general"), Is(v1::PROGRESSING, "MACHINES_OUTDATED"));
}

TEST_F(KarpenterTrap, T07RequirementsAreComparedAsKarpenterDoes) {
  for (const char* claim : {"general-aaaaa", "general-bbbbb"})
    o[claim]["metadata"]["labels"]["example.com/cpus"] = "4";
  const auto ready_with = [this](const std::string& key, const std::string& operation,
                                 const json& values) {
    o["general"]["spec"]["template"]["spec"]["requirements"] =
        json::array({{{"key", "example.com/" + key}, {"operator", operation}, {"values", values}}});
    return Pool().state() == v1::READY;
  };
  EXPECT_TRUE(ready_with("cpus", "In", {"4", "8", "16"}));
  EXPECT_TRUE(ready_with("cpus", "Gt", {"3"}) && ready_with("cpus", "Gte", {"4"}) &&
              ready_with("cpus", "Lt", {"10"}));
  EXPECT_FALSE(ready_with("cpus", "Gt", {"4"}) || ready_with("cpus", "Lte", {"3"}) ||
               ready_with("cpus", "NotIn", {"4"}));
  EXPECT_TRUE(ready_with("gpus", "NotIn", {"1"}) &&
              ready_with("gpus", "DoesNotExist", json::array()));
  EXPECT_FALSE(ready_with("gpus", "Exists", json::array()) || ready_with("gpus", "Lt", {"1"}));
}

TEST_F(KarpenterTrap, T08TheNodeClassWasEdited) {
  o["default"]["metadata"]["generation"] = 2;
  o.SetCondition("default", "Ready", "True");
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING, "GENERATION_NOT_OBSERVED"));
  o["general"]["status"]["nodeClassObservedGeneration"] = 2;
  EXPECT_THAT(Pool(), Is(v1::READY));
  o["default"]["status"]["amis"][0]["id"] = "ami-2";
  EXPECT_THAT(ReasonText(Pool(), "MACHINES_OUTDATED"), HasSubstr("an earlier image"));
  o["default"]["metadata"]["annotations"]["karpenter.k8s.aws/ec2nodeclass-hash"] = "600";
  EXPECT_THAT(ReasonText(Pool(), "MACHINES_OUTDATED"), HasSubstr("an earlier NodeClass"));
}

TEST_F(KarpenterTrap, T09AStaticPoolsCounterIncludesMachinesThatHaveNotJoined) {
  MakeStatic(3);
  o["general"]["status"]["nodes"] = 3;
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING, "MACHINES_MISSING"));
  o.AddClaim("general-ccccc", Objects::kLaunched, 1);
  EXPECT_THAT(Blockers(Pool()), ElementsAre("MACHINE_JOINING"));
  o.RemoveClaim("general-ccccc");
  o.AddClaim("general-ccccc");
  EXPECT_THAT(Pool(), Is(v1::READY));
  o.AddClaim("general-ddddd");
  o.BeginDeletion("general-ddddd");
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING, "MACHINE_DELETING"));
}

TEST_F(KarpenterTrap, T10TheNodeIsReadyAndTheClaimIsNotInitialized) {
  o.AddClaim("general-ccccc", Objects::kRegistered, 12);
  o.SetCondition("general-ccccc", "Initialized", "Unknown", "ResourceNotRegistered",
                 "Resource \"nvidia.com/gpu\" was requested but not registered");
  // Progress elsewhere in the pool must not hide the stuck claim.
  o.AddClaim("general-ddddd", Objects::kInitialized, 1);
  EXPECT_THAT(Pool(), Is(v1::STALLED, "MACHINE_JOINING"));
  EXPECT_THAT(ReasonText(Pool(), "MACHINE_JOINING"), HasSubstr("nvidia.com/gpu"));
  EXPECT_THAT(Pool(" --stall-after 20m"), Is(v1::PROGRESSING));
}

TEST_F(KarpenterTrap, T11ALimitIsReached) {
  o.Patch("general", R"({"spec": {"limits": {"cpu": 4, "memory": "1Ti"}},
                         "status": {"resources": {"cpu": "4000m", "memory": "16Gi"}}})");
  EXPECT_THAT(Pool(), Is(v1::READY));
  const Objects at_limit = o;
  for (
      const char* message :
      {kOverLimit,
       R"(Failed to schedule pod, all available instance types exceed limits for nodepool "general")"}) {
    o = at_limit;
    o.AddPendingPod("web-1");
    o.AddEvent("Pod/web-1", "FailedScheduling", message);
    EXPECT_THAT(Pool(), Is(v1::HELD, "LIMIT_REACHED"));
    EXPECT_THAT(Pool(" --for rolled-out"), Is(v1::READY, "LIMIT_REACHED"));
  }
  o = at_limit;
  o.Drift();
  EXPECT_THAT(Pool(" --for rolled-out"), Is(v1::HELD, "LIMIT_REACHED"));
  o["general"]["spec"]["limits"]["cpu"] = "1k";
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING));
}

TEST_F(KarpenterTrap, T12DriftIsFrozenByABudget) {
  o.Drift();
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING, "MACHINES_OUTDATED"));
  SetBudgets(R"([{"nodes": "10%"}, {"nodes": "0", "reasons": ["Underutilized"]}])");
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING));
  SetBudgets(R"([{"nodes": "0", "schedule": "0 9 * * *", "duration": "8h"}])");
  EXPECT_THAT(Pool(), Is(v1::HELD, "BUDGET_EXHAUSTED"));
  EXPECT_EQ(Pool().reasons(0).not_before().seconds(), absl::ToUnixSeconds(Now() + absl::Hours(5)));
  SetBudgets(R"([{"nodes": "0", "schedule": "0 9 * * mon-fri", "duration": "8h"}])");
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING)) << "it is Sunday";
  SetBudgets(R"([{"nodes": "10%"}])");
  o.SetCondition("node-general-aaaaa", "Ready", "False");
  EXPECT_THAT(ReasonText(Pool(), "BUDGET_EXHAUSTED"), HasSubstr("unready Nodes have used it up"));
}

TEST_F(KarpenterTrap, T12DriftIsFrozenByDoNotDisruptOrADisruptionBudget) {
  o.Drift();
  o["node-general-aaaaa"]["metadata"]["annotations"]["karpenter.sh/do-not-disrupt"] = "true";
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING)) << "the other claim can go";
  const Objects one_protected = o;
  for (const char* message :
       {"Pdb prevents pod evictions (PodDisruptionBudget=[shop/cart])",
        R"(Pod has "karpenter.sh/do-not-disrupt" annotation (Pod=shop/cart))"}) {
    o = one_protected;
    o.AddEvent("NodeClaim/general-bbbbb", "DisruptionBlocked", message);
    EXPECT_THAT(Pool(), Is(v1::HELD, "DISRUPTION_BLOCKED"));
    EXPECT_THAT(ReasonText(Pool(), "DISRUPTION_BLOCKED"),
                AllOf(HasSubstr("shop/cart"), HasSubstr("annotate node/node-general-aaaaa")));
    EXPECT_THAT(Pool(" --max-outdated 2"), Is(v1::READY));
  }
  o["general-bbbbb"]["spec"]["terminationGracePeriod"] = "1h";
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING));
}

TEST_F(KarpenterTrap, T13NoControllerHasActed) {
  const Objects finished = o;
  o.RemoveClaims();
  MakeStatic(2);
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING, "MACHINES_MISSING"));
  o = finished;
  o.SetCondition("general", "NodeClassReady", "False", "NodeClassNotFound",
                 "NodeClass not found on cluster");
  o.SetCondition("general", "Ready", "False", "UnhealthyDependents", "NodeClassReady=False");
  EXPECT_THAT(ReasonText(Pool(), "NODE_POOL_NOT_READY"), HasSubstr("NodeClass not found"));
  o["general"].erase("status");
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING, "GENERATION_NOT_OBSERVED"));
}

TEST_F(KarpenterTrap, T14RegistrationHealthIsUnknownOnAnIdlePool) {
  o.SetCondition("general", "NodeRegistrationHealthy", "Unknown", "AwaitingReconciliation");
  EXPECT_THAT(Pool().reasons(), IsEmpty());
}

TEST_F(KarpenterTrap, T15APoolWithNoClaimsAndNoDemandIsReady) {
  o.RemoveClaims();
  EXPECT_THAT(Pool(), Is(v1::READY));
  EXPECT_EQ(EvaluateText(o.AsList(), "nodepool/general --min-ready 1").state(), v1::PROGRESSING);
  MakeStatic(0);
  EXPECT_THAT(Pool(), Is(v1::READY));
  o["general"]["status"]["nodes"] = 2;
  EXPECT_THAT(Pool(), Is(v1::UNKNOWN, "MISSING_FROM_FILE"));
}

TEST_F(KarpenterTrap, T16NeitherDriftedFalseNorAnObservedGenerationIsEverWritten) {
  o.EditPool(R"({"weight": 10})");
  for (json& condition : o["general"]["status"]["conditions"])
    condition.erase("observedGeneration");  // As in v1.0.
  EXPECT_THAT(Pool(), Is(v1::READY));
}

TEST_F(KarpenterTrap, T17ProtectionsWithoutDriftHoldNothing) {
  SetBudgets(R"([{"nodes": "0"}])");
  o.SetCondition("general-aaaaa", "Consolidatable", "True");
  o["node-general-aaaaa"]["metadata"]["annotations"]["karpenter.sh/do-not-disrupt"] = "true";
  o.AddEvent("NodeClaim/general-bbbbb", "DisruptionBlocked",
             "Pdb prevents pod evictions (PodDisruptionBudget=[shop/cart])");
  o.AddEvent("NodeClaim/general-bbbbb", "Unconsolidatable", "Can't replace with a cheaper node");
  EXPECT_THAT(Pool().reasons(), IsEmpty());
}

TEST_F(KarpenterTrap, T18HashesOfDifferentVersionsCannotBeCompared) {
  o["general-aaaaa"]["metadata"]["annotations"].update(
      {{"karpenter.sh/nodepool-hash", "7"}, {"karpenter.sh/nodepool-hash-version", "v2"}});
  o["general-bbbbb"]["metadata"].erase("annotations");
  EXPECT_THAT(Pool(), Is(v1::READY));
  o.SetCondition("general-aaaaa", "Drifted", "True", "NodePoolDrifted");
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING, "MACHINES_OUTDATED"));
}

TEST_F(KarpenterTrap, T19OldClaimsSayReadyUnknownAfterAnUpgrade) {
  o.SetCondition("general-aaaaa", "Ready", "Unknown", "ReconcilingDependents");
  EXPECT_THAT(Pool(), Is(v1::READY));
}

TEST_F(KarpenterTrap, T20OneFailedClaimIsNotAFailedPool) {
  o.AddClaim("general-ccccc", Objects::kLaunched, 15);
  o.BeginDeletion("general-ccccc", 0);
  o.AddClaim("general-ddddd", Objects::kLaunched, 0);
  EXPECT_THAT(Pool(" --stall-after 30m"), Is(v1::PROGRESSING, "CLAIMS_RETRYING"));
  o.Remove("general-ccccc");
  o.DowngradeToV1beta1();
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING, "MACHINE_JOINING"));
}

TEST_F(KarpenterTrap, T21ABusyPoolAlwaysHasAClaimComingOrGoing) {
  o.AddClaim("general-ccccc", Objects::kLaunched, 1);
  o.AddPendingPod("web-1");
  o.Nominate("web-1", "general-ccccc");
  o.SetCondition("general-bbbbb", "DisruptionReason", "True", "Underutilized");
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING));
  EXPECT_THAT(Pool(" --for rolled-out"), Is(v1::READY));
  o.SetCondition("general-bbbbb", "Drifted", "True", "NodePoolDrifted");
  EXPECT_THAT(Pool(" --for rolled-out"), Is(v1::PROGRESSING, "MACHINES_OUTDATED"));
}

TEST_F(KarpenterTrap, T21APoolThatKeepsGrowingIsNotStalled) {
  Simulation simulation;
  auto& agent = simulation.Collect("eu", o);
  for (int i = 0; i < 8; ++i) {
    if (i > 0) {
      o.Remove("general-0000" + std::to_string(i - 1));
      o.AddClaim("general-0000" + std::to_string(i - 1), Objects::kInitialized, -4 * i);
    }
    o.AddClaim("general-0000" + std::to_string(i), Objects::kLaunched, -4 * i);
    simulation.Apply(agent, o);
    simulation.Advance(absl::Minutes(4), absl::Seconds(20));
    ASSERT_THAT(simulation.Verdict("nodepool/general"), Is(v1::PROGRESSING)) << i;
  }
}

TEST_F(KarpenterTrap, T22APodThatFitsNoPoolBlocksNoPool) {
  o.AddPendingPod("web-1")["spec"]["nodeSelector"] = {{"karpenter.sh/nodepool", "general"}};
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING, "PODS_PENDING"));
  o.AddEvent(
      "Pod/web-1", "FailedScheduling",
      R"(Failed to schedule pod, incompatible with nodepool "general", did not tolerate gpu)");
  // A pod that is already bound, a deleted pod, and one nominated for a pool with the same prefix.
  o.AddPendingPod("web-2")["spec"]["nodeName"] = "node-general-aaaaa";
  o.Nominate("web-2", "general-aaaaa");
  o.AddEvent("Pod/web-3", "FailedScheduling", kOverLimit);
  o.AddPendingPod("web-4");
  o.Nominate("web-4", "general-gpu-zzzzz");
  // A pod that exceeded this pool's limit, and was then nominated for another pool.
  o.AddPendingPod("web-5");
  o.AddEvent("Pod/web-5", "FailedScheduling", kOverLimit, 2);
  o.Nominate("web-5", "spare-zzzzz");
  EXPECT_THAT(Pool(), Is(v1::READY));
}

TEST_F(KarpenterTrap, APoolsClaimsOutliveIt) {
  o.Remove("general");
  EXPECT_THAT(Pool(" --for deleted"), Is(v1::PROGRESSING, "NOT_DELETED"));
}

TEST_F(KarpenterTrap, UnreadablePodsAreAlwaysReported) {
  Simulation simulation;
  auto& agent = simulation.Collect("eu", o);
  agent.feed->SetCoverage("Pod", v1::ScopeCoverage::FORBIDDEN);
  EXPECT_THAT(simulation.Verdict("nodepool/general"), Is(v1::UNKNOWN, "FORBIDDEN"));
  o.RemoveKind("Pod");
  EXPECT_THAT(Pool(), Is(v1::READY, "EVIDENCE_LIMITED"));
}

TEST_F(KarpenterTrap, AStuckClaimIsNotChurn) {
  o.AddClaim("general-ccccc", Objects::kRegistered, 3);
  EXPECT_THAT(Pool(" --for=rolled-out"), Is(v1::READY));
  EXPECT_THAT(VerdictFor(o, "nodepool/general --for=rolled-out", Now() + absl::Hours(1)),
              Is(v1::STALLED, "MACHINE_JOINING"));
}

TEST_F(KarpenterTrap, ANewLabelIsAnEditEvenWithoutAValue) {
  o.EditPool(R"({"template": {"metadata": {"labels": {"example.com/infra": ""}}}})");
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING, "MACHINES_OUTDATED"));
}

TEST_F(KarpenterTrap, AClaimIsNotReadyBeforeItsPoolsEditIsSeen) {
  o.EditPool(R"({"weight": 10})", /*observed=*/false);
  EXPECT_THAT(VerdictFor(o, "nodeclaim/general-aaaaa"),
              Is(v1::PROGRESSING, "GENERATION_NOT_OBSERVED"));
}

TEST_F(KarpenterTrap, ASuccessfulLaunchClearsEarlierLaunchFailures) {
  o.RemoveClaims();
  for (const auto& [name, minutes_ago] : {std::pair("general-00000", 3), {"general-00001", 2}}) {
    o.AddClaim(name, Objects::kCreated, minutes_ago);
    o.BeginDeletion(name, minutes_ago);
  }
  o.AddPendingPod("web-1", 3);
  o.Nominate("web-1", "general-00001");
  EXPECT_THAT(Pool(), Is(v1::STALLED, "MACHINES_NOT_JOINING"));
  o.AddClaim("general-ccccc", Objects::kLaunched, 2);
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING, "MACHINE_JOINING"));
}

TEST_F(KarpenterTrap, RegistrationThatHasJustTurnedUnhealthyGetsTimeToRecover) {
  o.RemoveClaims();
  o.AddClaim("general-ccccc", Objects::kLaunched, 0);
  o.AddPendingPod("web-1", 6);
  o.Nominate("web-1", "general-ccccc");
  o.SetCondition("general", "NodeRegistrationHealthy", "False", "RegistrationFailed", "", 0);
  EXPECT_THAT(Pool(), Is(v1::PROGRESSING));
  EXPECT_THAT(VerdictFor(o, "nodepool/general", Now() + absl::Minutes(2)),
              Is(v1::STALLED, "MACHINES_NOT_JOINING"));
}

TEST_F(KarpenterTrap, AnIncompatibilityEventOverridesAnEarlierNomination) {
  o.AddPendingPod("web-1", 60);
  o.Nominate("web-1", "general-ccccc", 50);
  o.AddEvent("Pod/web-1", "FailedScheduling",
             R"(Failed to schedule pod, incompatible with nodepool "general")");
  EXPECT_THAT(Pool(), Is(v1::READY));
}

TEST_F(KarpenterTrap, APoolWithANewImageIsNotHeldInItsFirstMinute) {
  for (const char* claim : {"general-aaaaa", "general-bbbbb"}) {
    o.AddEvent(std::string("NodeClaim/") + claim, "DisruptionBlocked",
               "Pdb prevents pod evictions (PodDisruptionBudget=[shop/cart])");
  }
  Simulation simulation;
  auto& agent = simulation.Collect("eu", o);
  o["default"]["status"]["amis"][0]["id"] = "ami-newer";
  simulation.Apply(agent, o);
  EXPECT_THAT(simulation.Verdict("nodepool/general"), Is(v1::PROGRESSING, "MACHINES_OUTDATED"));
  simulation.Advance(absl::Minutes(1), absl::Seconds(20));
  EXPECT_THAT(simulation.Verdict("nodepool/general"), Is(v1::HELD, "DISRUPTION_BLOCKED"));
}

}  // namespace
}  // namespace rollcall::testing
