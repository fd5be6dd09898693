#include <filesystem>

#include "storage/sql/dictionary.h"
#include "storage/sqlite/connection.h"
#include "tests/storage/faulty_disk.h"
#include "tests/support/cluster_api_objects.h"
#include "tests/support/simulation.h"

namespace rollcall::testing {
namespace {

class Retention : public ::testing::TestWithParam<AnyDatabase::Kind> {
 protected:
  Retention() {
    o.AddWholeCluster();
    agent = &simulation.Collect("eu", o);
  }
  void ApplyAndAdvance(absl::Duration time) {
    simulation.Apply(*agent, o);
    simulation.Advance(time, absl::Seconds(20));
  }
  void ReplaceMachine() {
    o.MakeDraining(machine);
    ApplyAndAdvance(absl::Seconds(20));
    o.Remove(machine);
    o.AddMachine("workers-a", machine = "successor-" + std::to_string(++replaced));
    ApplyAndAdvance(absl::Seconds(20));
  }
  // PostgreSQL's file sizes depend on vacuuming, so count its rows instead.
  int64_t Size() {
    if (GetParam() == AnyDatabase::kPostgres) return Must(CheckPostgres(simulation.database()));
    return Must(
        Must(sqlite::Connection::Open(simulation.database(), true))->QueryInt("PRAGMA page_count"));
  }

  ClusterApiObjects o{ClusterApiObjects::kV1beta2};
  Simulation simulation{GetParam(), {.retention = absl::Minutes(5)}};
  Simulation::Agent* agent = nullptr;
  std::string machine = "workers-a-0";
  int replaced = 0;
};

INSTANTIATE_TEST_SUITE_P(On, Retention, ::testing::ValuesIn(AnyDatabase::kAll),
                         AnyDatabase::NameOf());

TEST_P(Retention, KeepsCurrentObjectsAndRolloutSummaries) {
  ReplaceMachine();
  ReplaceMachine();
  const size_t unpruned_size = simulation.History("md/workers").size();
  ApplyAndAdvance(absl::Minutes(6));
  simulation.RestartService();

  std::vector<std::string> objects;
  std::vector<v1::State> states;
  const std::vector<v1::HistoryEntry> history = simulation.History("md/workers");
  for (const v1::HistoryEntry& entry : history) {
    if (!entry.has_verdict()) objects.push_back(entry.object().name());
    if (entry.has_verdict() && entry.object().name() == "workers")
      states.push_back(entry.verdict().state());
  }
  EXPECT_LT(history.size(), unpruned_size);
  EXPECT_THAT(objects, ::testing::UnorderedElementsAre("workers", "workers-a", "workers-a-1",
                                                       "workers-a-2", "successor-2"));
  EXPECT_THAT(states, ::testing::ElementsAre(v1::READY));
  const auto rollouts = Must(ListRollouts(simulation.history_reader(), {})).rollouts();
  ASSERT_EQ(rollouts.size(), 2);
  EXPECT_EQ(rollouts[1].end_time().seconds() - rollouts[1].start_time().seconds(), 20);
  EXPECT_TRUE(rollouts[1].timeline().pruned());
  EXPECT_THAT(simulation.Verdict("md/workers"), Is(v1::READY));
  EXPECT_EQ(Rollcall("db check --db " + simulation.database()).code, 0);
}

TEST_P(Retention, KeepsWhenALagBegan) {
  o.EditVersion("cp", ClusterApiObjects::kNew);
  o["cp"]["status"]["version"] = ClusterApiObjects::kNew;
  for (const char* name : {"cp-0", "cp-1", "cp-2"}) {
    o.Remove(name);
    o.AddMachine("cp", name);
  }
  ApplyAndAdvance(absl::Minutes(1));
  const v1::Lag lag = simulation.Verdict("md/workers").lag();
  ASSERT_TRUE(lag.has_since());
  for (int i = 0; i < 12; ++i) ReplaceMachine();
  simulation.RestartService();
  EXPECT_EQ(simulation.Verdict("md/workers").lag().since().seconds(), lag.since().seconds());
}

TEST_P(Retention, StopsTheDatabaseFromGrowingUnderASteadyLoad) {
  for (int i = 0; i < 60; ++i) ReplaceMachine();
  const int64_t steady = Size();
  for (int i = 0; i < 160; ++i) ReplaceMachine();
  EXPECT_LE(Size(), steady + 3);
}

class SqliteRetention : public Retention {};
INSTANTIATE_TEST_SUITE_P(On, SqliteRetention, ::testing::Values(AnyDatabase::kSqlite),
                         AnyDatabase::NameOf());

TEST_P(SqliteRetention, AlsoRemovesOldTextFromTheDictionaries) {
  const auto in_dictionaries = [this](const std::string& text) {
    bool found = false;
    const auto database = Must(sqlite::Connection::Open(simulation.database(), true));
    EXPECT_TRUE(
        database
            ->Run("SELECT lexicon FROM folders WHERE lexicon IS NOT NULL UNION ALL SELECT lexicon "
                  "FROM lexicons "
                  "UNION ALL SELECT dictionary FROM retired_dictionaries",
                  {},
                  [&](const sql::Row& row) {
                    found |= sql::Dictionary::Deserialize(row.Bytes(0)).value_or("").find(text) !=
                             std::string::npos;
                  })
            .ok());
    return found;
  };
  o.MakeDraining(machine,
                 "* Pod shop/confidential-0: cannot evict pod as it would violate the pod's "
                 "disruption budget.");
  ApplyAndAdvance(absl::Seconds(20));
  ASSERT_TRUE(in_dictionaries("confidential"));
  for (int i = 0; i < 20; ++i) ReplaceMachine();
  EXPECT_FALSE(in_dictionaries("confidential"));
  simulation.RestartService();
  EXPECT_THAT(simulation.Verdict("cluster/edge"), Is(v1::READY));
  EXPECT_EQ(Rollcall("db check --db " + simulation.database()).code, 0);
}

TEST(DamagedDictionary, FailsNoLaterCommit) {
  ClusterApiObjects o(ClusterApiObjects::kV1beta2);
  o.AddWholeCluster();
  Simulation simulation;
  Simulation::Agent& agent = simulation.Collect("eu", o);
  ASSERT_TRUE(
      Must(sqlite::Connection::Open(simulation.database(), false))
          ->RunScript("UPDATE folders SET lexicon = x'ffff'; UPDATE lexicons SET lexicon = x'ffff'")
          .ok());
  o.MakeDraining("workers-a-0");
  simulation.Apply(agent, o);
  EXPECT_EQ(simulation.engine().health(), absl::OkStatus());
  EXPECT_THAT(simulation.Verdict("md/workers"), Is(v1::PROGRESSING, "MACHINE_DELETING"));
}

TEST(FullDisk, ReleasesTheReserveAndAWaitNamesTheCause) {
  ClusterApiObjects o(ClusterApiObjects::kV1beta2);
  o.AddWholeCluster();
  FaultyDisk disk;
  Simulation simulation(Now(), {}, FaultyDisk::kName);
  Simulation::Agent& agent = simulation.Collect("eu", o);
  const std::string reserve = simulation.database() + "-reserve";
  EXPECT_GT(std::filesystem::file_size(reserve), 0);
  disk.FailAfter(0, FaultyDisk::kFull);
  o.MakeDraining("workers-a-0");
  agent.feed->Set(o);
  agent.feed->Deliver();
  agent.stream->RunUntilIdle();
  EXPECT_FALSE(std::filesystem::exists(reserve));
  EXPECT_THAT(simulation.Verdict("md/workers").DebugString(), ::testing::HasSubstr("disk is full"));

  disk.Repair();
  simulation.Advance(absl::Seconds(10));
  simulation.Reconnect(agent);
  EXPECT_THAT(simulation.Verdict("md/workers"), Is(v1::PROGRESSING));
  EXPECT_TRUE(std::filesystem::exists(reserve));
}

}  // namespace
}  // namespace rollcall::testing
