#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "services/common/files.h"
#include "tests/support/karpenter_objects.h"
#include "tests/support/process.h"
#include "tests/support/verdict_helpers.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class KarpenterDeployment : public ::testing::Test {
 protected:
  v1::Verdict Web() { return VerdictFor(o, "deploy/web"); }
  KarpenterObjects o;
};

TEST_F(KarpenterDeployment, IsReadyWhenItsReplicasAreUpdatedAndAvailable) {
  json& web = o.AddDeployment(2, 2);
  o.Drift();
  EXPECT_THAT(Web(), Is(v1::READY));
  web["status"]["replicas"] = 3;
  EXPECT_THAT(Web(), Is(v1::PROGRESSING, "REPLICAS_NOT_READY"));
  web["spec"]["paused"] = true;
  EXPECT_THAT(Web(), Is(v1::HELD, "PAUSED"));
  web["status"]["replicas"] = 2;
  EXPECT_THAT(Web(), Is(v1::READY, "PAUSED"));
  web["metadata"]["generation"] = 2;
  EXPECT_THAT(Web(), Is(v1::PROGRESSING, "GENERATION_NOT_OBSERVED"));
}

TEST_F(KarpenterDeployment, NamesTheClaimThatItsPodWaitsForAndNotThePoolsDrift) {
  o.AddDeployment(2, 1);
  o.Drift();
  o["general"]["spec"]["disruption"]["budgets"][0]["nodes"] = "0";
  o.AddClaim("general-ccccc", KarpenterObjects::kLaunched, 3);
  o.AddPendingPod("web-1", 3);
  o.Nominate("web-1", "general-ccccc");
  EXPECT_THAT(Blockers(Web()),
              ElementsAre("MACHINE_JOINING", "REPLICAS_NOT_READY", "PODS_PENDING"));
  EXPECT_THAT(Web(), Is(v1::PROGRESSING));
  EXPECT_THAT(VerdictFor(o, "deploy/web", Now() + absl::Minutes(8)),
              Is(v1::STALLED, "MACHINE_JOINING"));
}

TEST_F(KarpenterDeployment, QuotesTheSchedulerOrTheKubeletWhereNoPoolIsAtFault) {
  o.AddDeployment(2, 0);
  o.AddPendingPod("web-1");
  o.AddPendingPod("web-2").merge_patch(json::parse(R"({"spec": {"nodeName": "node-general-aaaaa"},
    "status": {"containerStatuses": [{"name": "web", "image": "web:1",
      "state": {"waiting": {"reason": "ImagePullBackOff", "message": "no such tag"}}}]}})"));
  o.AddPendingPod("other-1")["metadata"]["ownerReferences"][0]["name"] = "web-admin-5d8f";
  EXPECT_THAT(ReasonText(Web(), "PODS_PENDING"),
              AllOf(HasSubstr("pod shop/web-1 is waiting"), HasSubstr("Insufficient cpu")));
  EXPECT_THAT(ReasonText(Web(), "PODS_NOT_STARTING"), HasSubstr("ImagePullBackOff: no such tag"));
  o.SetCondition("web", "Progressing", "False", "ProgressDeadlineExceeded");
  EXPECT_THAT(Web(), Is(v1::STALLED, "PROGRESS_DEADLINE_EXCEEDED"));
}

TEST_F(KarpenterDeployment, WhoseClaimsNeverRegisterEndsEarlyInAFewLines) {
  std::vector<std::string> lines =
      absl::StrSplit(Must(ReadTextFile(RecordingPath("karpenter/never-registers"))), '\n');
  const std::string complete = absl::StrJoin(lines, "\n");
  lines.resize(84);  // Up to the fix.
  for (const auto& [flags, input, code] :
       {std::tuple("", absl::StrJoin(lines, "\n"), 1), std::tuple(" --fail-fast", complete, 4)}) {
    const Outcome outcome = Rollcall(std::string("wait deployment/web -f -") + flags, {}, input);
    EXPECT_EQ(outcome.code, code);
    EXPECT_LE(std::count(outcome.out.begin(), outcome.out.end(), '\n'), 15) << outcome;
    EXPECT_THAT(outcome.out,
                AllOf(HasSubstr("NodeClaims of nodepool/general launched and never registered"),
                      HasSubstr("Node not registered with cluster")));
  }
}

TEST_F(KarpenterDeployment, IsNotStalledByAClaimThatIsForOtherPods) {
  o.AddDeployment(2, 1);
  o.AddClaim("general-stuck", KarpenterObjects::kRegistered, 600);
  o.AddClaim("general-ccccc", KarpenterObjects::kLaunched, 1);
  o.AddPendingPod("web-1", 1);
  o.Nominate("web-1", "general-ccccc");
  EXPECT_THAT(Web(), Is(v1::PROGRESSING, "MACHINE_JOINING"));
}

}  // namespace
}  // namespace rollcall::testing
