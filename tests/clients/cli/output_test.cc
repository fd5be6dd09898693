#include "clients/cli/output/verdicts.h"
#include "services/common/times.h"
#include "tests/support/verdict_helpers.h"

namespace rollcall::testing {
namespace {

class Output : public ::testing::Test {
 protected:
  Output() {
    o.AddWholeCluster();
    o.EditVersion("workers", ClusterApiObjects::kNew);
    o.AddSet("workers", "workers-b", 3);
    o.Remove("workers-a-1");
    o.Remove("workers-a-2");
  }
  v1::WaitForReadyResponse TimedOut() {
    v1::WaitForReadyResponse response;
    *response.add_verdicts() = VerdictFor(o, "md/workers --stall-after 99h");
    *response.mutable_time() = ToProto(Now());
    response.set_state(response.verdicts(0).state());
    response.set_outcome(v1::WaitForReadyResponse::OUTCOME_TIMED_OUT);
    return response;
  }

  ClusterApiObjects o{ClusterApiObjects::kV1beta2};
};

TEST_F(Output, ATimedOutWaitNamesTheCauseAndTheNextStep) {
  o.MakeDraining(
      "workers-a-0",
      "* Pod shop/cart-0: cannot evict pod as it would violate the pod's disruption budget.", 9);
  EXPECT_EQ(
      cli::FormatWaitResult(TimedOut(), "timed out", {}),
      "12:00:00  timed out: PROGRESSING, 3/3 up to date and ready\n"
      "  machine workers-a-0 is draining (for 9 min)  [MACHINE_DELETING]\n"
      "    Pod shop/cart-0: cannot evict pod as it would violate the pod's disruption budget.\n"
      "    try: kubectl get pdb -n shop  # in the workload cluster\n"
      "  machine workers-a-0 is outdated (v1.31.4)  [MACHINES_OUTDATED]\n");
}

TEST_F(Output, RoutineStepsDoNotChangeTheProgressLine) {
  const std::string before = cli::ProgressLine(TimedOut(), cli::RoutineSteps::kHidden, {});
  EXPECT_EQ(before, "PROGRESSING  3/3 up to date and ready   v1.31.4 → v1.32.1");
  o.MakeDraining("workers-a-0");
  EXPECT_EQ(cli::ProgressLine(TimedOut(), cli::RoutineSteps::kHidden, {}), before);
}

TEST_F(Output, TextFromAClusterIsEscaped) {
  o.MakeFailed("workers-b-0", "\x1b[2Jgone\r");
  o["workers-b-0"]["metadata"]["name"] = "$(reboot)\nREADY";
  const std::string text = cli::FormatWaitResult(TimedOut(), "timed out", {}) +
                           cli::FormatVerdicts(EvaluateText(o.AsList(), "md/workers"), {});
  EXPECT_EQ(text.find_first_of("\x1b\r"), std::string::npos);
  EXPECT_EQ(text.find("\nREADY"), std::string::npos);
  EXPECT_THAT(text, ::testing::HasSubstr("kubectl describe 'machine.cluster.x-k8s.io/$(reboot)"));
}

}  // namespace
}  // namespace rollcall::testing
