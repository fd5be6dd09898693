#pragma once

#include <list>
#include <memory>
#include <optional>

#include "clients/local/stepped_stream.h"
#include "services/common/simulated_clock.h"
#include "services/providers/builtin.h"
#include "services/server/history/history.h"
#include "tests/support/any_database.h"
#include "tests/support/verdict_helpers.h"

namespace rollcall::testing {

std::vector<v1::Record> RecordsOf(const Snapshot& objects);

// A fake cluster whose watch delivers changes only on Deliver() or in a confirmation round.
class LaggingFeed final : public Feed {
 public:
  explicit LaggingFeed(const Clock& clock) : clock_(clock) {}

  // Changes the cluster without delivering the change.
  void Set(const Snapshot& objects);
  void Set(std::vector<v1::Record> records);
  void Deliver(std::optional<absl::Time> gap_since = std::nullopt);
  // Reports that changes have been missed, as after a relist.
  void ReportGap() { observer_->Gap(clock_.Now(), clock_.Now()); }
  // Sets the coverage of one kind.
  void SetCoverage(const std::string& kind, v1::ScopeCoverage::Status status,
                   absl::Duration age = {});
  // Narrows the scope of one kind. It takes effect with the next change of coverage.
  void SetNamespace(const std::string& kind, const std::string& ns);

  int rounds = 0;
  std::vector<std::string> last_round;  // The kinds that the last round confirmed.
  absl::Status round_outcome;
  // What a successful round does.
  std::function<void()> catch_up = [this] { Deliver(); };

  absl::StatusOr<std::string> Identify() override { return ""; }
  void Start(Observer& observer) override;
  void Stop() override {}
  v1::Coverage Coverage() const override { return coverage_; }
  absl::Status Confirm(std::vector<v1::Scope> scopes) override;

 private:
  void Watch(const std::string& group, const std::string& kind);

  const Clock& clock_;
  Observer* observer_ = nullptr;
  std::vector<v1::Record> records_;
  v1::Coverage coverage_;
};

// Records every response to a WaitForReady call.
class RecordingWaiter final : public Waiter {
 public:
  void Update(const v1::WaitForReadyResponse& response) override { updates.push_back(response); }
  void Repeat(const v1::WaitForReadyResponse& /*response*/) override { ++repeats; }
  void End(absl::StatusOr<v1::WaitForReadyResponse> end) override { result = std::move(end); }

  bool ended() const { return result.has_value(); }
  bool ready() const {
    return ended() && last().outcome() == v1::WaitForReadyResponse::OUTCOME_READY;
  }
  const v1::WaitForReadyResponse& last() const {
    return ended() ? result->value() : updates.back();
  }
  const v1::Verdict& verdict() const { return last().verdicts(0); }

  std::vector<v1::WaitForReadyResponse> updates;
  int repeats = 0;
  std::optional<absl::StatusOr<v1::WaitForReadyResponse>> result;
};

// Real collectors, a real engine and a real database, on one thread and a simulated clock.
class Simulation {
 public:
  // A collector, with its feed and its stream to the engine.
  struct Agent {
    std::unique_ptr<Collector> collector;
    std::unique_ptr<SteppedStream> stream;  // Null while disconnected.
    LaggingFeed* feed = nullptr;            // Null if Collect() was given another feed.
    std::string identity;
    bool frozen = false;
  };

  // `vfs` is the name of a SQLite VFS.
  explicit Simulation(absl::Time start = Now(), EngineOptions options = {},
                      const char* vfs = nullptr);
  Simulation(AnyDatabase::Kind kind, EngineOptions options);
  ~Simulation();

  // Starts a collector that has listed `objects`, and runs until idle.
  Agent& Collect(const std::string& source, const Snapshot& objects, CollectorOptions options = {},
                 const std::string& identity = "");
  Agent& Collect(const std::string& source, std::unique_ptr<Feed> feed,
                 CollectorOptions options = {}, const std::string& identity = "");
  void Reconnect(Agent& agent);
  // Destroys the agent, with whatever its collector has not sent.
  void Kill(const Agent& agent);
  // Changes the agent's cluster, and lets the watch deliver it.
  void Apply(Agent& agent, const Snapshot& objects);

  void RunUntilIdle();
  // Advances the clock in steps, so that heartbeats continue.
  void Advance(absl::Duration duration, absl::Duration step = absl::Seconds(1));
  // Stops the service for `downtime`, and then reconnects the collectors that were connected.
  void RestartService(absl::Duration downtime = {}, const std::string& database = "rollcall.db");

  std::shared_ptr<RecordingWaiter> Wait(
      const std::string& words,
      const std::function<void(v1::WaitForReadyRequest&)>& adjust = nullptr);
  // Calls GetVerdict, and advances the clock until it answers.
  v1::GetVerdictResponse GetVerdict(const std::string& words);
  v1::Verdict Verdict(const std::string& words) { return GetVerdict(words).verdicts(0); }
  // Calls Preflight for a request with one target, in the same way.
  v1::Verdict Preflight(const std::string& words);
  std::vector<v1::HistoryEntry> History(const std::string& words, int page_size = 1000);

  SimulatedClock clock;
  // While set, the store refuses every write.
  bool disk_full = false;
  bool waits_unwritable = false;
  // Run by RestartService() while the database is closed.
  std::function<void()> while_stopped = [] {};
  std::string database() const {
    return postgres_ != nullptr ? postgres_->url() : scratch_.Path("rollcall.db");
  }
  Engine& engine() { return *engine_; }
  Store& store() { return *store_; }
  HistoryReader history_reader() const { return {*store_, BuiltinProviders(), clock}; }

 private:
  void Open(const std::string& database);

  EngineOptions options_;
  const char* vfs_;
  Scratch scratch_;
  std::unique_ptr<PostgresServer> postgres_;  // Null for SQLite.
  std::unique_ptr<Store> store_;
  std::unique_ptr<Engine> engine_;
  std::list<Agent> agents_;
};

}  // namespace rollcall::testing
