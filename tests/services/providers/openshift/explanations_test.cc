#include "tests/support/openshift_objects.h"
#include "tests/support/process.h"
#include "tests/support/verdict_helpers.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class OpenShift : public ::testing::Test {
 protected:
  Outcome OnFile(const std::string& words) {
    return Rollcall(words + " -f - --now " + kNow, {}, o.AsList());
  }
  OpenShiftObjects o;
};

class OpenShiftInfraMachine : public OpenShift {
 protected:
  OpenShiftInfraMachine() {
    o.AddSet("infra-a", 2, "infra");
    o.SetCounters("infra-a", 2, 0);
    o.MakeProvisioned("infra-a-0", 40);
    o.MakeProvisioned("infra-a-1", 1);  // A newer Machine must not hide the stuck one.
    o["infra-a-1"]["status"]["phase"] = "Provisioning";
  }
  v1::Verdict Infra() { return VerdictFor(o, "machinesets --all --role infra"); }
};

TEST_F(OpenShiftInfraMachine, WithNoCsrIsStalledWithTheLikelyCauses) {
  o.AddCsr("csr-old", "node-worker-a-0", kADay);
  EXPECT_THAT(Infra(), Is(v1::STALLED, "MACHINE_JOINING"));
  EXPECT_THAT(ReasonText(Infra(), "MACHINE_JOINING"),
              AllOf(HasSubstr("infra-a-0 is Provisioned"), HasSubstr("without a CSR"),
                    HasSubstr("Secret worker-user-data")));
  o.RemoveKind("CertificateSigningRequest");
  EXPECT_THAT(ReasonText(Infra(), "MACHINE_JOINING"),
              AllOf(Not(HasSubstr("without a CSR")), HasSubstr("kubectl get csr")));
}

TEST_F(OpenShiftInfraMachine, NamesItsLatestPendingCsr) {
  o["infra-a-0"]["status"]["addresses"][0]["address"] = "Node-Infra-A-0.";
  o.AddCsr("csr-first", "node-infra-a-0", 35);
  o.AddCsr("csr-again", "node-infra-a-0", 5);
  EXPECT_THAT(Infra(), Is(v1::STALLED, "CSR_PENDING"));
  EXPECT_THAT(ReasonText(Infra(), "CSR_PENDING"),
              HasSubstr("kubectl certificate approve -- csr-again"));
  o["infra-a-0"]["metadata"]["creationTimestamp"] = MinutesAgo(200);
  EXPECT_THAT(ReasonText(Infra(), "CSR_PENDING"),
              HasSubstr("too old to be approved automatically"));
}

TEST_F(OpenShiftInfraMachine, SuspectsACsrThatMatchesNoMachine) {
  o.AddCsr("csr-stray", "ip-10-0-9-9.corp", 30);
  o.AddCsr("csr-broken", "x", 30)["spec"]["request"] = "bm90IGEgcmVxdWVzdA==";
  o["csr-broken"]["metadata"]["creationTimestamp"] = MinutesAgo(kADay);
  EXPECT_THAT(
      ReasonText(EvaluateText(o.AsList(), "machineset/infra-a").verdicts(0), "MACHINE_JOINING"),
      AllOf(HasSubstr("possibly"), HasSubstr("csr-stray for ip-10-0-9-9.corp")));
}

TEST_F(OpenShift, EachPlatformsSizeAndZoneAreRead) {
  const std::array<const char*, 3> cases[] = {
      {R"({"kind": "GCPMachineProviderSpec", "machineType": "n2-standard-4", "zone": "us-central1-a"})",
       "n2-standard-4", "us-central1-a"},
      {R"({"kind": "AzureMachineProviderSpec", "vmSize": "Standard_D4s_v3", "zone": 1})",
       "Standard_D4s_v3", "1"},
      {R"({"kind": "OpenstackProviderSpec", "flavor": "m1.large", "availabilityZone": "az0",
           "rootVolume": {"availabilityZone": "nova"}})",
       "m1.large", "az0"},
      {R"({"kind": "VSphereMachineProviderSpec", "numCPUs": 4, "memoryMiB": 16384})",
       "4 CPUs, 16 GiB", ""},
      {R"({"kind": "AWSMachineProviderConfig", "instanceType": ["odd"], "placement": "odd"})", "",
       ""},
      {R"({"kind": "BareMetalMachineProviderSpec", "hostSelector": {}})", "", ""}};
  json& set = o.AddSet("spare-a", 0);
  for (const auto& [value, size, zone] : cases) {
    set["spec"]["template"]["spec"]["providerSpec"]["value"] = json::parse(value);
    const v1::Verdict verdict = VerdictFor(o, "machineset/spare-a");
    EXPECT_THAT(verdict, Is(v1::READY)) << value;
    EXPECT_EQ(verdict.size(), size);
    EXPECT_EQ(verdict.shares(0).zone(), zone);
  }
}

TEST_F(OpenShift, TheNodesLabelOverridesACopiedRoleLabel) {
  o.Patch(
      "worker-b",
      R"({"spec": {"template": {"spec": {"metadata": {"labels": {"node-role.kubernetes.io/infra": ""}}}}}})");
  EXPECT_EQ(VerdictFor(o, "machineset/worker-b").role(), "infra");
  EXPECT_EQ(VerdictFor(o, "mcp --all --role master").object().name(), "master");
}

TEST_F(OpenShift, TheCommandLineShowsSizesZonesAndTheInfrastructure) {
  o["worker-a"]["metadata"]["annotations"] = {
      {"machine.openshift.io/cluster-api-autoscaler-node-group-min-size", "1"},
      {"machine.openshift.io/cluster-api-autoscaler-node-group-max-size", "4"}};
  EXPECT_THAT(OnFile("status").out,
              ContainsRegex("machineset/worker-a .* worker +us-east-1a +m6i.xlarge +1 to 4"));
  EXPECT_THAT(OnFile("status machineset/worker-a").out,
              HasSubstr("role worker; in us-east-1a; size m6i.xlarge; autoscaled from 1 to 4"));
  EXPECT_THAT(OnFile("sources").out, HasSubstr("infrastructure edge-x7k2p on AWS"));
}

TEST_F(OpenShift, AnUpgradeIsFollowedFromTheRequestOn) {
  const auto cluster = [this] { return VerdictFor(o, "clusterversion/version --version 4.20"); };
  EXPECT_THAT(cluster(), Is(v1::PROGRESSING, "CHANGE_NOT_SEEN"));
  o["version"]["spec"]["desiredUpdate"] = {{"version", "4.20.1"}};
  EXPECT_THAT(cluster(), Is(v1::PROGRESSING, "CLUSTER_UPGRADING"));
  json& status = o["version"]["status"];
  status["desired"]["version"] = "4.20.1";
  status["history"].insert(status["history"].begin(), json(status["history"][0]));
  status["history"][0].update({{"state", "Partial"}, {"version", "4.20.1"}});
  EXPECT_THAT(cluster(), Is(v1::PROGRESSING, "CLUSTER_UPGRADING"));
  o.SetCondition("version", "Failing", "True", "ClusterOperatorDegraded",
                 "Cluster operator dns is degraded");
  EXPECT_THAT(ReasonText(cluster(), "PROVIDER_ERROR"), HasSubstr("dns is degraded"));
  o.SetCondition("version", "Failing", "False");
  status["history"][0]["state"] = "Completed";
  EXPECT_THAT(cluster(), Is(v1::READY));
}

TEST_F(OpenShift, ADegradedNodeIsQuoted) {
  o.Retarget("worker");
  o.SetNodeConfig("node-worker-a-0", "rendered-worker-1", "rendered-worker-2", "Degraded");
  o["node-worker-a-0"]["metadata"]["annotations"]["machineconfiguration.openshift.io/reason"] =
      "failed to drain node";
  EXPECT_THAT(ReasonText(VerdictFor(o, "mcp/worker"), "NODE_DEGRADED"),
              HasSubstr("failed to drain node"));
  o.SetNodeConfig("node-worker-a-0", "rendered-worker-1", "rendered-worker-2", "Unreconcilable");
  EXPECT_THAT(VerdictFor(o, "mcp/worker"), Is(v1::STALLED, "NODE_DEGRADED"));
}

TEST_F(OpenShift, APausedPoolLagsBehindTheMasters) {
  o.Retarget("worker");
  o["worker"]["spec"]["paused"] = true;
  for (const char* node : {"node-master-0", "node-master-1", "node-master-2"})
    o[node]["status"]["nodeInfo"]["kubeletVersion"] = "v1.33.2+0c1d2e3";
  EXPECT_THAT(
      OnFile("lag").out,
      ContainsRegex("machineconfigpool/worker +v1.32.6 +v1.33.2 +1 minor version .* it is paused"));
}

TEST_F(OpenShift, AFileWithoutMachinesOrNodesCannotProveReadiness) {
  o.RemoveKind("Node");
  EXPECT_THAT(VerdictFor(o, "machineset/worker-a"), Is(v1::READY, "EVIDENCE_LIMITED"));
  EXPECT_THAT(VerdictFor(o, "mcp/worker"), Is(v1::UNKNOWN, "MISSING_FROM_FILE"));
  o.RemoveKind("Machine");
  EXPECT_THAT(VerdictFor(o, "machineset/worker-a"), Is(v1::UNKNOWN, "MISSING_FROM_FILE"));
  o.SetCounters("worker-a", 2, 1);
  EXPECT_THAT(VerdictFor(o, "machineset/worker-a"), Is(v1::PROGRESSING, "STATUS_DISAGREES"));
}

TEST_F(OpenShift, RetiringADefaultSetNeverLeavesTooFewWorkers) {
  const std::string gate =
      "wait machinesets --all --role worker --min-ready 3 --exclude machineset/";
  o.AddSet("infra-a", 3, "infra");
  const Outcome too_few = OnFile(gate + "worker-a");
  EXPECT_EQ(too_few.code, 1);
  EXPECT_THAT(too_few.out,
              AllOf(HasSubstr("TOO_FEW_READY"), HasSubstr("ready machines: 1 of the 3 required")));
  const Outcome misspelt = OnFile(gate + "wroker-a");
  EXPECT_EQ(misspelt.code, 0) << "an exclusion that matches nothing is only a warning";
  EXPECT_THAT(misspelt.out,
              AllOf(HasSubstr("NOTHING_EXCLUDED"), HasSubstr("no machineset/wroker-a to exclude")));
  o.AddSet("new-a", 2);
  EXPECT_EQ(OnFile(gate + "worker-a").code, 0);

  o.Remove("worker-a");
  o.BeginDeletion("worker-a-0");
  o.Remove("worker-a-1");
  EXPECT_EQ(OnFile("wait machineset/worker-a --for deleted").code, 1);
  o.Remove("worker-a-0");
  EXPECT_EQ(OnFile("wait machineset/worker-a --for deleted").code, 0);
}

TEST_F(OpenShift, AMachineAndItsNodeCountOnceTowardsAMinimum) {
  const std::string targets = "machineset/worker-a machineset/worker-b mcp/worker --min-ready ";
  EXPECT_EQ(EvaluateText(o.AsList(), targets + "3").state(), v1::READY);
  EXPECT_EQ(EvaluateText(o.AsList(), targets + "4").state(), v1::PROGRESSING);
}

}  // namespace
}  // namespace rollcall::testing
