// A collector, the engine and SQLite, over a disk that fails at each point of a commit in turn.

#include "storage/sqlite/maintenance.h"
#include "tests/storage/faulty_disk.h"
#include "tests/support/simulation.h"
#include "tests/support/test_service.h"

namespace rollcall::testing {
namespace {

class DiskFault : public ::testing::TestWithParam<FaultyDisk::Fault> {
 protected:
  // Edits the pool. Returns whether the service applied, and so acknowledged, the edit.
  bool Edit() {
    o["workers"]["metadata"]["generation"] = ++generation;
    simulation.Apply(agent, o);
    return EngineGeneration() == generation;
  }
  int64_t EngineGeneration() {
    const Source* source = simulation.engine().fleet().FindSource("eu");
    return (*source->FindByUid(o["workers"]["metadata"]["uid"].get<std::string>()))->generation();
  }
  void ExpectEveryEditOnceAndInOrder() {
    int64_t expected = 0;
    const auto roots = Must(simulation.store().FindObjects("MachineDeployment", "workers"));
    const Store::Page page =
        Must(simulation.store().ReadHistory(roots, 0, absl::InfinitePast(), 100'000));
    for (const LogEntry& entry : page.entries) {
      if (entry.record == nullptr || entry.IsPoolEntry() || entry.record->name() != "workers")
        continue;
      EXPECT_EQ(entry.record->generation(), ++expected);
    }
    EXPECT_EQ(expected, generation);
    EXPECT_TRUE(CheckDatabase(simulation.database()).ok());
  }

  FaultyDisk disk;
  Snapshot o = FinishedPool();
  int64_t generation = 1;
  Simulation simulation{Now(), {}, FaultyDisk::kName};
  Simulation::Agent& agent = simulation.Collect("eu", o);
};

// The collector discards acknowledged batches, so an acknowledged edit that is lost is never
// resent.
TEST_P(DiskFault, LosesNothingFailsTheHealthCheckAndRecovers) {
  for (int operations = 0; operations < 30; ++operations) {
    SCOPED_TRACE(operations);
    disk.FailAfter(operations, GetParam());
    int64_t acknowledged = generation;
    while (!disk.HasFailed()) {
      if (Edit()) acknowledged = generation;
    }
    EXPECT_FALSE(simulation.engine().health().ok());
    EXPECT_FALSE(Edit());

    if (GetParam() == FaultyDisk::kPowerLoss) {
      agent.stream.reset();
      simulation.while_stopped = [this] { disk.Repair(); };
      simulation.RestartService();
      EXPECT_GE(EngineGeneration(), acknowledged);
    } else {
      disk.Repair();
    }
    simulation.Reconnect(agent);
    simulation.Advance(absl::Seconds(6), absl::Seconds(3));
    EXPECT_TRUE(simulation.engine().health().ok());
    ASSERT_EQ(EngineGeneration(), generation);
  }
  ExpectEveryEditOnceAndInOrder();
}

TEST_F(DiskFault, AReadThatFailsIsAnErrorAndNotAnEmptyHistory) {
  ASSERT_TRUE(Edit());
  disk.FailAfter(0, FaultyDisk::kReadError);
  EXPECT_FALSE(simulation.store().FindObjects("MachineDeployment", "workers").ok());
  disk.Repair();
  ExpectEveryEditOnceAndInOrder();
}

INSTANTIATE_TEST_SUITE_P(Each, DiskFault,
                         ::testing::Values(FaultyDisk::kFull, FaultyDisk::kWriteError,
                                           FaultyDisk::kSyncError, FaultyDisk::kPowerLoss));

}  // namespace
}  // namespace rollcall::testing
