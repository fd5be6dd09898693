// When cached verdicts are evaluated, on a machine that is too slow to evaluate them all at once.

#include "services/engine/verdicts/pools.h"

#include <absl/strings/str_cat.h>

#include "tests/support/simulation.h"

namespace rollcall::testing {
namespace {

using Objects = ClusterApiObjects;

// Time passes whenever it is measured.
class SlowClock final : public Clock {
 public:
  absl::Time Now() const override { return testing::Now() + elapsed_; }
  absl::Duration Elapsed() const override { return elapsed_ += absl::Milliseconds(100); }
  void AdvanceTo(absl::Time time) { elapsed_ = time - testing::Now(); }

 private:
  mutable absl::Duration elapsed_;
};

class SlowEvaluation : public ::testing::Test {
 protected:
  SlowEvaluation() {
    o.AddCluster();
    o.AddDeployment("workers", kMachines);
  }

  void Apply(const LogEntry& entry) {
    fleet.Apply(entry);
    pools.Apply(fleet, entry);
  }

  // Applies the objects to each source, as deltas or as a restart does.
  void Put(int sources, bool as_deltas) {
    const std::vector<v1::Record> records = RecordsOf(o);
    for (int source = 0; source < sources; ++source) {
      for (const v1::Record& record : records) {
        const LogEntry entry{.type = LogEntry::Type::kChanged,
                             .source = absl::StrCat("s", source),
                             .record = std::make_shared<v1::Record>(record)};
        if (as_deltas) pools.SampleBefore(entry);
        Apply(entry);
      }
    }
    pools.Invalidate(fleet.TakeChanges());
  }

  // Returns the kinds whose verdicts have changed.
  std::multiset<std::string> Step() {
    std::multiset<std::string> kinds;
    for (const LogEntry& entry : pools.EvaluateDue(clock.Now())) {
      Apply(entry);
      if (entry.type == LogEntry::Type::kVerdict) kinds.insert(entry.record->kind());
    }
    return kinds;
  }

  static constexpr int kSources = 30;
  static constexpr int kMachines = 40;
  Objects o{Objects::kV1beta2};
  SlowClock clock;
  Fleet fleet{{}, std::bind_front(&Providers::LinkKeys, &BuiltinProviders())};
  SourceLeases leases{SingleNode()};
  Pools pools{BuiltinProviders(), leases, clock};
};

TEST_F(SlowEvaluation, YieldsToCallersWhenTheWholeFleetIsDue) {
  Put(kSources, /*as_deltas=*/false);
  std::multiset<std::string> kinds = Step();
  EXPECT_LT(kinds.count("MachineDeployment"), kSources);
  while (pools.HasWork()) kinds.merge(Step());
  EXPECT_EQ(kinds.count("MachineDeployment"), kSources);
}

TEST_F(SlowEvaluation, KeepsUpWithTheDeltasOfItsOwnStep) {
  Put(kSources, /*as_deltas=*/true);
  EXPECT_EQ(Step().count("MachineDeployment"), kSources);
  EXPECT_FALSE(pools.HasWork());
}

TEST_F(SlowEvaluation, PutsOffARollingClusterButNotItsPool) {
  o.EditVersion("workers", Objects::kNew);
  bool was_put_off = false;
  for (int i = 0; i < kMachines && !was_put_off; ++i) {
    o.MakeDraining(absl::StrCat("workers-a-", i));
    Put(1, /*as_deltas=*/true);
    const std::multiset<std::string> kinds = Step();
    ASSERT_TRUE(kinds.contains("MachineDeployment"));
    was_put_off = !kinds.contains("Cluster");
  }
  ASSERT_TRUE(was_put_off);

  ASSERT_LE(pools.NextTimer(), clock.Now() + absl::Seconds(5));
  clock.AdvanceTo(pools.NextTimer());
  EXPECT_TRUE(Step().contains("Cluster"));
}

}  // namespace
}  // namespace rollcall::testing
