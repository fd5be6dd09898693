// Random rollouts and faults through real collectors, a real engine and SQLite, on one thread and a
// simulated clock. The seed determines everything, so a failure can be replayed.

#include <iostream>

#include <absl/strings/str_join.h>
#include <spdlog/spdlog.h>
#include <sqlite3.h>

#include "services/common/times.h"
#include "tests/chaos/simulated_cluster.h"

namespace rollcall::testing {
namespace {

constexpr int kFaultsPerEpisode = 200;
constexpr absl::Duration kStableFor = absl::Seconds(2);
// Once the faults stop, enough for a refresh to find what a silent watch has missed.
constexpr absl::Duration kMaxRecovery = absl::Minutes(4);

struct Totals {
  std::map<std::string, int> faults;
  int ready = 0;
  int too_early = 0;
  int never_ended = 0;
  size_t records = 0;

  friend bool operator==(const Totals&, const Totals&) = default;
  friend std::ostream& operator<<(std::ostream& stream, const Totals& totals) {
    return stream << "faults: " << absl::StrJoin(totals.faults, ", ", absl::PairFormatter(" "))
                  << "\nwaits: " << totals.ready << " ready, " << totals.too_early << " too early, "
                  << totals.never_ended
                  << " never ended\nacknowledged records checked: " << totals.records << "\n";
  }
};

// SQLite without fsync, which only a loss of power would miss. That has tests of its own.
const char* UnsyncedVfs() {
  static sqlite3_vfs* const real = sqlite3_vfs_find(nullptr);
  static sqlite3_vfs vfs = *real;
  vfs.zName = "unsynced";
  vfs.xOpen = [](sqlite3_vfs* /*vfs*/, const char* path, sqlite3_file* file, int flags, int* out) {
    static std::map<const sqlite3_io_methods*, sqlite3_io_methods> replacements;
    const int result = real->xOpen(real, path, file, flags, out);
    if (result != SQLITE_OK) return result;
    sqlite3_io_methods& methods = replacements[file->pMethods] = *file->pMethods;
    methods.xSync = [](sqlite3_file* /*file*/, int /*flags*/) { return SQLITE_OK; };
    file->pMethods = &methods;
    return result;
  };
  sqlite3_vfs_register(&vfs, /*makeDflt=*/0);
  return vfs.zName;
}

// Edits a pool, waits for it at once, and judges the wait against what really happened.
class Pipeline {
 public:
  Pipeline(Simulation& simulation, const std::string& source, const Script& script, bool confirms,
           Totals& totals)
      : simulation_(simulation),
        script_(script),
        totals_(totals),
        cluster_(simulation, source, script, confirms) {}

  SimulatedCluster& cluster() { return cluster_; }
  bool is_waiting() const { return waiter_ != nullptr; }

  void StartRollout(absl::Duration stable_for) {
    if (is_waiting() || !IsFinished() || position_ + 1 == script_.states.size()) return;
    Progress();
    Wait(stable_for);
  }
  // The controllers' next step.
  void Progress() {
    if (is_relapsed_) {
      is_relapsed_ = false;
    } else if (!IsFinished() || !is_waiting()) {
      ++position_;
    }
    Apply(&SimulatedCluster::Change);
  }
  bool IsFinished() const { return script_.states[position_].finished() && !is_relapsed_; }

  // These return whether the fault was possible.
  bool Relapse() {
    if (!IsFinished()) return false;
    is_relapsed_ = true;
    Apply(&SimulatedCluster::Change);
    if (!is_waiting()) Wait(kStableFor);
    return true;
  }
  bool Restore(size_t steps) {
    if (position_ < steps) return false;
    position_ -= steps;
    is_relapsed_ = false;
    Apply(&SimulatedCluster::Restore);
    if (!is_waiting()) Wait({});
    return true;
  }

  // Calls again, as a client does when it loses the service.
  void Retry() {
    if (!is_waiting() || waiter_->ended()) return;
    Call();
  }

  void CheckWait() {
    if (!is_waiting() || !waiter_->ended()) return;
    if (!waiter_->result->ok()) return Call();
    ++(!waiter_->ready() ? totals_.never_ended
       : HasBeenStable() ? totals_.ready
                         : totals_.too_early);
    waiter_ = nullptr;
  }

 private:
  void Apply(void (SimulatedCluster::*change)(const SimulatedCluster::Records&)) {
    was_stable_ = HasBeenStable();
    finished_since_ =
        IsFinished() ? std::min(finished_since_, Elapsed()) : absl::InfiniteDuration();
    const Script::State& state = script_.states[position_];
    (cluster_.*change)(is_relapsed_ ? state.relapsed : state.records);
  }
  void Wait(absl::Duration stable_for) {
    stable_for_ = stable_for;
    was_stable_ = false;
    started_ = Elapsed();
    Call();
  }
  void Call() {
    waiter_ = simulation_.Wait(script_.target + " --source " + cluster_.source(),
                               [this](v1::WaitForReadyRequest& request) {
                                 *request.mutable_stable_for() = ToProto(stable_for_);
                               });
  }
  // Whether, at some time since the wait began, the pool had been finished for long enough.
  bool HasBeenStable() const {
    return was_stable_ || Elapsed() >= std::max(started_, finished_since_) + stable_for_;
  }
  absl::Duration Elapsed() const { return simulation_.clock.Elapsed(); }

  Simulation& simulation_;
  const Script& script_;
  Totals& totals_;
  SimulatedCluster cluster_;
  size_t position_ = 0;
  bool is_relapsed_ = false;
  absl::Duration finished_since_;
  std::shared_ptr<RecordingWaiter> waiter_;
  absl::Duration started_;
  absl::Duration stable_for_;
  bool was_stable_ = false;
};

// A new database, some faults, and then time to recover.
class Episode {
 public:
  Episode(unsigned seed, bool confirms, Totals& totals) : random_(seed), totals_(totals) {
    static const std::array scripts = {
        Script::Of(Scenario::kMachineDeployment, 6), Script::Of(Scenario::kControlPlane, 6),
        Script::Of(Scenario::kConfigPool, 6), Script::Of(Scenario::kNodeGroup, 6)};
    for (const Script& script : scripts)
      pipelines_.emplace_back(simulation_, absl::StrCat("source-", pipelines_.size()), script,
                              confirms, totals);
  }

  void Run() {
    for (int faults = 0; faults < kFaultsPerEpisode; Tick(absl::Milliseconds(random_() % 1000))) {
      for (Pipeline& pipeline : pipelines_)
        pipeline.StartRollout(OneIn(2) ? kStableFor : absl::ZeroDuration());
      const char* fault = InjectFault();
      if (fault == nullptr) continue;
      ++totals_.faults[fault];
      ++faults;
    }
    const absl::Duration deadline = simulation_.clock.Elapsed() + kMaxRecovery;
    const auto waiting = [this] {
      return absl::c_count_if(pipelines_, std::mem_fn(&Pipeline::is_waiting));
    };
    while (waiting() > 0 && simulation_.clock.Elapsed() < deadline) Tick(absl::Seconds(2));
    totals_.never_ended += static_cast<int>(waiting());
    simulation_.disk_full = false;
    simulation_.RestartService();
    for (Pipeline& pipeline : pipelines_) totals_.records += pipeline.cluster().CheckStore();
  }

 private:
  bool OneIn(unsigned count) { return random_() % count == 0; }

  // Returns its name, or null if the chosen fault is not possible now.
  const char* InjectFault() {
    static constexpr std::array kOutageNames = {"watch lagged",    "watch cut",
                                                "API server down", "permission lost",
                                                "connection cut",  "collector frozen"};
    Pipeline& pipeline = pipelines_[random_() % pipelines_.size()];
    const absl::Duration length = absl::Milliseconds(random_() % (OneIn(50) ? 45'000 : 3'000));
    const size_t roll = random_() % 100;
    if (roll < 66) {
      const auto outage = static_cast<SimulatedCluster::Outage>(roll % kOutageNames.size());
      pipeline.cluster().Begin(outage, length);
      return kOutageNames[outage];
    }
    if (roll < 86) return pipeline.Relapse() ? "relapse" : nullptr;
    if (roll < 90) return pipeline.Restore(1 + random_() % 4) ? "etcd restored" : nullptr;
    if (roll < 97) {
      pipeline.cluster().RestartCollector();
      return "collector killed";
    }
    if (roll < 99) {
      disk_full_until_ = simulation_.clock.Elapsed() + length;
      return "disk full";
    }
    simulation_.RestartService(length);
    for (Pipeline& each : pipelines_) each.Retry();
    return "service killed";
  }

  void Tick(absl::Duration duration) {
    simulation_.disk_full = simulation_.clock.Elapsed() < disk_full_until_;
    for (Pipeline& pipeline : pipelines_) {
      pipeline.CheckWait();
      for (auto steps = random_() % 3; steps > 0 && !pipeline.IsFinished(); --steps)
        pipeline.Progress();
      pipeline.cluster().Tick();
    }
    simulation_.Advance(duration + absl::Milliseconds(1), absl::InfiniteDuration());
    for (Pipeline& pipeline : pipelines_) {
      pipeline.CheckWait();
      if (!simulation_.disk_full) pipeline.cluster().NoteAcknowledged();
    }
  }

  std::mt19937 random_;
  Totals& totals_;
  Simulation simulation_{Now(), {}, UnsyncedVfs()};
  std::deque<Pipeline> pipelines_;
  absl::Duration disk_full_until_;
};

Totals Simulate(int faults, bool confirms) {
  spdlog::set_level(spdlog::level::off);
  Totals totals;
  const int first = IntFromEnvironment("ROLLCALL_CHAOS_SEED", 1);
  for (int seed = first; seed < first + faults / kFaultsPerEpisode; ++seed) {
    SCOPED_TRACE(absl::StrCat("ROLLCALL_CHAOS_SEED=", seed));
    Episode(seed, confirms, totals).Run();
    if (!confirms) continue;
    EXPECT_EQ(totals.too_early, 0);
    EXPECT_EQ(totals.never_ended, 0);
    if (::testing::Test::HasFailure()) break;
  }
  return totals;
}

TEST(SimulatedFaults, NoWaitIsEarlyOrEndlessAndNoRecordIsLost) {
  const Totals totals =
      Simulate(IntFromEnvironment("ROLLCALL_SIMULATED_FAULTS", 2000), /*confirms=*/true);
  EXPECT_GT(totals.ready, 0);
  EXPECT_GT(totals.records, 0);
  std::cout << totals;
}

TEST(SimulatedFaults, DetectsEarlyWaitsWhenConfirmationIsDisabled) {
  const Totals totals = Simulate(1000, /*confirms=*/false);
  EXPECT_GT(totals.too_early, 0);
  std::cout << totals;
}

TEST(SimulatedFaults, TheSeedDeterminesTheResult) {
  EXPECT_EQ(Simulate(kFaultsPerEpisode, true), Simulate(kFaultsPerEpisode, true));
}

}  // namespace
}  // namespace rollcall::testing
