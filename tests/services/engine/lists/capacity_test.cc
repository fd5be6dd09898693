#include "tests/support/fake_gke.h"
#include "tests/support/karpenter_objects.h"
#include "tests/support/openshift_objects.h"
#include "tests/support/process.h"
#include "tests/support/simulation.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

std::vector<std::string> Rows(const v1::Capacity& capacity) {
  std::vector<std::string> rows;
  for (const v1::Capacity::Row& row : capacity.rows())
    rows.push_back(absl::StrCat(row.role(), " ", row.zone(), " ", row.ready(), "/", row.desired()));
  return rows;
}

class Capacity : public ::testing::Test {
 protected:
  Capacity() { o.AddSet("worker-c", 1); }
  Outcome Run(const std::string& flags = "") {
    return Rollcall("capacity -f - --now " + std::string(kNow) + flags, {}, o.AsList());
  }
  void Resize(const std::string& set, int replicas) {
    o.all().remove_if([&set](const json& object) {
      return object["metadata"]["name"].get<std::string>().find(set) != std::string::npos;
    });
    o.AddSet(set, replicas);
  }
  OpenShiftObjects o;
};

TEST_F(Capacity, ThatIsAsExpectedHasNoWarnings) {
  const Outcome outcome = Run(" --expect worker=4,master=3");
  EXPECT_EQ(outcome.code, 0) << outcome;
  EXPECT_THAT(outcome.out, AllOf(ContainsRegex("worker +us-east-1a +2 +2 +m6i.xlarge +worker-a"),
                                 Not(HasSubstr("["))));
}

TEST_F(Capacity, ShowsTheSurplusOfASplitThatWasRoundedUp) {
  Resize("worker-b", 2);
  Resize("worker-c", 2);
  const Outcome outcome = Run(" --expect worker=4");
  EXPECT_EQ(outcome.code, 1);
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("worker wants 6 machines (2/2/2): 2 more than the 4 expected"),
                    HasSubstr("2/1/1")));
  EXPECT_THAT(Run(" --expect worker=7").out, HasSubstr("1 fewer than the 7 expected"));
  EXPECT_EQ(Run().code, 0);
  EXPECT_EQ(Run(" --expect worker").code, 2);
}

TEST_F(Capacity, ReportsAnEmptyZoneAnUnevenSpreadAndARoleWithNothingReady) {
  Resize("worker-c", 0);
  o.AddSet("infra-a", 1, "infra");
  o.MakeProvisioned("infra-a-0", 3);
  const auto both = AllOf(HasSubstr("zone us-east-1c has no ready worker machine"),
                          HasSubstr("worker machines are spread 2/1/0"));
  EXPECT_THAT(Run().out, AllOf(both, HasSubstr("no infra machine is ready")));
  o.Remove("worker-c");
  EXPECT_THAT(Run().out, both) << "the masters show that the cluster has that zone";
  EXPECT_THAT(Run(" --expect gpu=1").out, HasSubstr("no gpu machine is ready"));
}

TEST_F(Capacity, CountsNodesThatHaveNoMachine) {
  o.RemoveKind("ControlPlaneMachineSet");
  for (const char* machine : {"master-0", "master-1", "master-2"}) o.Remove(machine);
  EXPECT_EQ(Run(" --expect control-plane=3,worker=4").code, 0);
}

TEST_F(Capacity, CannotMeetAnExpectationIfAPoolCannotBeCounted) {
  const Outcome outcome =
      Rollcall("capacity --expect worker=3 -f -", {}, GkeProject().clusters.dump());
  EXPECT_EQ(outcome.code, 3);
  EXPECT_THAT(outcome.out, HasSubstr("POOL_UNCOUNTED"));
}

TEST_F(Capacity, IsListedForEveryProviderAClusterAtATime) {
  ClusterApiObjects cluster_api(ClusterApiObjects::kV1beta2);
  cluster_api.AddWholeCluster();
  cluster_api.MakeProvisioning("workers-a-0");
  KarpenterObjects karpenter;
  karpenter.AddClaim("general-ccccc", KarpenterObjects::kCreated, 0);
  karpenter.AddReadyNode("system", {{"eks.amazonaws.com/nodegroup", "system"},
                                    {"topology.kubernetes.io/zone", "eu-1a"}});
  Simulation simulation;
  simulation.Collect("a", cluster_api);
  simulation.Collect("b", karpenter);
  simulation.Collect("c", o);

  v1::ListCapacityRequest request;
  request.set_page_size(2);
  const v1::ListCapacityResponse first = Must(simulation.engine().ListCapacity(request));
  ASSERT_EQ(first.clusters_size(), 2);
  EXPECT_EQ(first.clusters(0).cluster(), "edge");
  EXPECT_THAT(Rows(first.clusters(0)), ElementsAre("control-plane  3/3", "worker  2/3"));
  EXPECT_THAT(Rows(first.clusters(1)),
              ElementsAre("worker  0/1", "worker eu-1a 2/2", "worker eu-1b 1/1"));
  request.set_page_token(first.next_page_token());
  request.mutable_filter()->set_role("worker");
  const v1::ListCapacityResponse second = Must(simulation.engine().ListCapacity(request));
  EXPECT_THAT(
      Rows(second.clusters(0)),
      ElementsAre("worker us-east-1a 2/2", "worker us-east-1b 1/1", "worker us-east-1c 1/1"));
  EXPECT_EQ(second.next_page_token(), "");
}

TEST_F(Capacity, LeavesOutZonesThatNothingUses) {
  o.AddSet("worker-f", 0);
  const Outcome outcome = Run();
  EXPECT_EQ(outcome.code, 0) << outcome;
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("worker-a"), Not(HasSubstr("["))));
  EXPECT_THAT(Run(" --expect worker=3").out, HasSubstr("spread them 1/1/1\n"));
}

}  // namespace
}  // namespace rollcall::testing
