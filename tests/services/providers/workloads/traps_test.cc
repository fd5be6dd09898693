// Each way in which the status of a StatefulSet or DaemonSet misleads.

#include "tests/support/verdict_helpers.h"
#include "tests/support/workload_objects.h"

namespace rollcall::testing {
namespace {

class WorkloadTrap : public ::testing::TestWithParam<std::string> {
 protected:
  WorkloadTrap() : workload(AddWorkload(o, GetParam(), "app", 3)) {}
  v1::Verdict App() { return VerdictFor(o, GetParam() + "/app"); }
  void SetUpdated(int updated) {
    workload["status"][GetParam() == "DaemonSet" ? "updatedNumberScheduled" : "updatedReplicas"] =
        updated;
  }

  Snapshot o;
  json& workload;
};

INSTANTIATE_TEST_SUITE_P(Kinds, WorkloadTrap, ::testing::Values("StatefulSet", "DaemonSet"));

TEST_P(WorkloadTrap, NeedsEveryPodAvailable) {
  EXPECT_THAT(App(), Is(v1::READY));
  SetAvailable(workload, 2);
  EXPECT_THAT(App(), Is(v1::PROGRESSING, "REPLICAS_NOT_READY"));
}

TEST_P(WorkloadTrap, TheStatusIsOfAnEarlierSpec) {
  workload["metadata"]["generation"] = 2;
  EXPECT_THAT(App(), Is(v1::PROGRESSING, "GENERATION_NOT_OBSERVED"));
}

TEST_P(WorkloadTrap, EveryPodIsAvailableAndOneIsOld) {
  SetUpdated(2);
  EXPECT_THAT(App(), Is(v1::PROGRESSING, "REPLICAS_NOT_READY"));
  workload["spec"]["updateStrategy"]["type"] = "OnDelete";
  EXPECT_THAT(App(), Is(v1::HELD, "WAITING_FOR_MANUAL_DELETION"));
}

TEST(StatefulSetTrap, APartitionedRolloutFinishesWithOldPods) {
  Snapshot o;
  json& set = AddWorkload(o, "StatefulSet", "db", 3);
  set["spec"]["updateStrategy"]["rollingUpdate"]["partition"] = 2;
  set["status"]["updatedReplicas"] = 0;
  EXPECT_THAT(VerdictFor(o, "sts/db"), Is(v1::PROGRESSING));
  set["status"]["updatedReplicas"] = 1;
  EXPECT_THAT(VerdictFor(o, "sts/db"), Is(v1::READY, "PAUSED"));
}

TEST(StatefulSetTrap, AScaleDownHasNotRemovedItsPodsYet) {
  Snapshot o;
  AddWorkload(o, "StatefulSet", "db", 3)["spec"]["replicas"] = 2;
  EXPECT_THAT(VerdictFor(o, "sts/db"), Is(v1::PROGRESSING, "REPLICAS_NOT_READY"));
}

}  // namespace
}  // namespace rollcall::testing
