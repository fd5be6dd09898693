#include "tests/support/simulation.h"

#include "services/collector/grouping_feed.h"
#include "services/common/times.h"
#include "services/providers/builtin.h"
#include "storage/sqlite/sqlite_store.h"

namespace rollcall::testing {
namespace {

class FaultyStore final : public Store {
 public:
  FaultyStore(std::unique_ptr<Store> real, const bool& full, const bool& waits_unwritable)
      : real_(std::move(real)), full_(full), waits_unwritable_(waits_unwritable) {}

  absl::Status Append(absl::Time now, std::vector<LogEntry>& entries,
                      const std::vector<NamedSourceState>& sources) override {
    return full_ ? absl::UnavailableError("the disk is full")
                 : real_->Append(now, entries, sources);
  }

  absl::Status AppendWaits(const std::vector<v1::FinishedWait>& waits) override {
    return full_ || waits_unwritable_ ? absl::UnavailableError("the disk is full")
                                      : real_->AppendWaits(waits);
  }

  absl::Status RenameSource(const NamedSourceState& from, const NamedSourceState& to) override {
    return real_->RenameSource(from, to);
  }
  absl::StatusOr<bool> Prune(absl::Time horizon, int limit) override {
    return real_->Prune(horizon, limit);
  }
  const std::string& epoch() const override { return real_->epoch(); }
  absl::StatusOr<Revision> Load(const std::function<void(NamedSourceState)>& on_source,
                                const std::function<void(LogEntry)>& on_entry) override {
    return real_->Load(on_source, on_entry);
  }
  absl::StatusOr<Revision> LoadStates(
      const std::function<void(NamedSourceState)>& on_source) override {
    return real_->LoadStates(on_source);
  }
  absl::Status LoadSource(const std::string& source,
                          const std::function<void(LogEntry)>& on_entry) override {
    return real_->LoadSource(source, on_entry);
  }
  absl::StatusOr<std::vector<KnownObject>> FindObjects(const std::string& kind,
                                                       const std::string& name) const override {
    return real_->FindObjects(kind, name);
  }
  absl::StatusOr<Page> ReadHistory(const std::vector<KnownObject>& roots, Revision after,
                                   absl::Time since, int limit) const override {
    return real_->ReadHistory(roots, after, since, limit);
  }
  absl::StatusOr<Page> ReadSource(const std::string& source, Revision after,
                                  int limit) const override {
    return real_->ReadSource(source, after, limit);
  }
  absl::Status ReadPool(const KnownObject& pool, absl::Time from, absl::Time to,
                        const std::function<void(LogEntry)>& on_entry) const override {
    return real_->ReadPool(pool, from, to, on_entry);
  }
  absl::Status ReadRollouts(
      const std::vector<KnownObject>& pools, RolloutCursor before, absl::Time since,
      const std::function<bool(RolloutCursor, const LogEntry&)>& take) const override {
    return real_->ReadRollouts(pools, before, since, take);
  }
  absl::Status ReadWaits(int64_t before, absl::Time since, absl::Time until,
                         const std::function<bool(v1::FinishedWait&)>& take) const override {
    return real_->ReadWaits(before, since, until, take);
  }
  absl::StatusOr<std::vector<v1::FinishedWait>> ReadWaitsAfter(int64_t after,
                                                               int limit) const override {
    return real_->ReadWaitsAfter(after, limit);
  }
  absl::StatusOr<Page> ReadEvents(Revision after, int limit) const override {
    return real_->ReadEvents(after, limit);
  }
  absl::Status ReadGaps(absl::Time from, absl::Time to,
                        const std::function<void(LogEntry)>& on_entry) const override {
    return real_->ReadGaps(from, to, on_entry);
  }
  absl::Status ReadLastVerdicts(const std::function<void(LogEntry)>& on_entry) const override {
    return real_->ReadLastVerdicts(on_entry);
  }
  absl::StatusOr<Page> ReadVerdicts(Revision after, int limit) const override {
    return real_->ReadVerdicts(after, limit);
  }

 private:
  std::unique_ptr<Store> real_;
  const bool& full_;
  const bool& waits_unwritable_;
};

}  // namespace

std::vector<v1::Record> RecordsOf(const Snapshot& objects) {
  std::vector<v1::Record> records;
  for (const FileEvent& event : ReadText(objects.AsList()).events)
    records.insert(records.end(), event.put.begin(), event.put.end());
  return records;
}

void LaggingFeed::Set(const Snapshot& objects) { Set(RecordsOf(objects)); }

void LaggingFeed::Set(std::vector<v1::Record> records) {
  records_ = std::move(records);
  for (const v1::Record& record : records_) Watch(record.group(), record.kind());
}

void LaggingFeed::SetNamespace(const std::string& kind, const std::string& ns) {
  for (v1::ScopeCoverage& entry : *coverage_.mutable_scopes()) {
    if (entry.scope().kind() == kind) entry.mutable_scope()->set_namespace_(ns);
  }
}

void LaggingFeed::Watch(const std::string& group, const std::string& kind) {
  for (const v1::ScopeCoverage& entry : coverage_.scopes()) {
    if (entry.scope().group() == group && entry.scope().kind() == kind) return;
  }
  v1::ScopeCoverage& entry = *coverage_.add_scopes();
  *entry.mutable_scope() = NewScope(group, kind, "");
  entry.set_status(v1::ScopeCoverage::WATCHING);
}

void LaggingFeed::Deliver(std::optional<absl::Time> gap_since) {
  observer_->Replace({}, Encode(records_), clock_.Now(), gap_since);
}

void LaggingFeed::SetCoverage(const std::string& kind, v1::ScopeCoverage::Status status,
                              absl::Duration age) {
  for (v1::ScopeCoverage& entry : *coverage_.mutable_scopes()) {
    if (entry.scope().kind() != kind) continue;
    entry.set_status(status);
    *entry.mutable_age() = ToProto(age);
  }
  observer_->CoverageChanged();
}

void LaggingFeed::Start(Observer& observer) {
  observer_ = &observer;
  coverage_.set_discovered(true);
  for (const Providers::Entry& kind : BuiltinProviders().kinds()) {
    if (kind.info.in_kubernetes() && kind.info.derived_from.empty())
      Watch(kind.info.group, kind.info.name);
  }
  Deliver();
}

absl::Status LaggingFeed::Confirm(std::vector<v1::Scope> scopes) {
  ++rounds;
  last_round.clear();
  for (const v1::Scope& scope : scopes) last_round.push_back(scope.kind());
  if (round_outcome.ok()) catch_up();
  return round_outcome;
}

Simulation::Simulation(absl::Time start, EngineOptions options, const char* vfs)
    : clock(start), options_(std::move(options)), vfs_(vfs) {
  Open("rollcall.db");
}

Simulation::Simulation(AnyDatabase::Kind kind, EngineOptions options)
    : clock(Now()),
      options_(std::move(options)),
      vfs_(nullptr),
      postgres_(kind == AnyDatabase::kPostgres ? std::make_unique<PostgresServer>() : nullptr) {
  Open("rollcall.db");
}

Simulation::~Simulation() = default;

void Simulation::Open(const std::string& database) {
  SharedStore opened = postgres_ != nullptr
                           ? Must(OpenPostgresStore(postgres_->url()))
                           : SharedStore{Must(OpenSqliteStore(scratch_.Path(database), vfs_))};
  if (opened.replication != nullptr) options_.replication = opened.replication;
  store_ = std::make_unique<FaultyStore>(std::move(opened.store), disk_full, waits_unwritable);
  engine_ = Must(Engine::Open(*store_, BuiltinProviders(), clock, options_));
}

Simulation::Agent& Simulation::Collect(const std::string& source, const Snapshot& objects,
                                       CollectorOptions options, const std::string& identity) {
  auto feed = std::make_unique<LaggingFeed>(clock);
  LaggingFeed* lagging = feed.get();
  lagging->Set(objects);
  Agent& agent = Collect(source, WithNodeGroups(std::move(feed), BuiltinProviders()),
                         std::move(options), identity);
  agent.feed = lagging;
  return agent;
}

Simulation::Agent& Simulation::Collect(const std::string& source, std::unique_ptr<Feed> feed,
                                       CollectorOptions options, const std::string& identity) {
  options.hello.set_source(source);
  Agent& agent = agents_.emplace_back();
  agent.identity = identity;
  agent.collector = std::make_unique<Collector>(std::move(options), std::move(feed), clock);
  Reconnect(agent);
  return agent;
}

void Simulation::Reconnect(Agent& agent) {
  agent.stream.reset();
  agent.stream = std::make_unique<SteppedStream>(*agent.collector, *engine_, agent.identity);
  RunUntilIdle();
}

void Simulation::Kill(const Agent& agent) {
  agents_.remove_if([&agent](const Agent& each) { return &each == &agent; });
}

void Simulation::Apply(Agent& agent, const Snapshot& objects) {
  agent.feed->Set(objects);
  agent.feed->Deliver();
  RunUntilIdle();
}

void Simulation::RunUntilIdle() {
  // What one collector sends can start a round at another.
  for (size_t pass = 0; pass <= agents_.size(); ++pass) {
    engine_->Step();
    for (Agent& agent : agents_) {
      if (agent.stream != nullptr && !agent.frozen) agent.stream->RunUntilIdle();
    }
  }
}

void Simulation::Advance(absl::Duration duration, absl::Duration step) {
  for (; duration > absl::ZeroDuration(); duration -= step) {
    clock.Advance(std::min(duration, step));
    // Collectors go first, so that a long step does not look like silence.
    for (Agent& agent : agents_) {
      if (agent.stream != nullptr && !agent.frozen) agent.stream->RunUntilIdle();
    }
    RunUntilIdle();
  }
}

void Simulation::RestartService(absl::Duration downtime, const std::string& database) {
  std::vector<Agent*> connected;
  for (Agent& agent : agents_) {
    if (std::exchange(agent.stream, nullptr) != nullptr) connected.push_back(&agent);
  }
  engine_.reset();
  store_.reset();
  clock.Advance(downtime);
  while_stopped();
  Open(database);
  for (Agent* agent : connected) Reconnect(*agent);
}

std::shared_ptr<RecordingWaiter> Simulation::Wait(
    const std::string& words, const std::function<void(v1::WaitForReadyRequest&)>& adjust) {
  v1::WaitForReadyRequest request = AsZeroTimeoutWait(ParseRequest(words));
  request.clear_timeout();
  if (adjust) adjust(request);
  auto waiter = std::make_shared<RecordingWaiter>();
  engine_->waits().Start(request, waiter, {}, CallerInfo{"tester", "here"});
  RunUntilIdle();
  return waiter;
}

v1::GetVerdictResponse Simulation::GetVerdict(const std::string& words) {
  const auto waiter =
      Wait(words, [](v1::WaitForReadyRequest& request) { request.mutable_timeout(); });
  while (!waiter->ended()) Advance(absl::Seconds(1));
  return Must(AsVerdict(*waiter->result));
}

v1::Verdict Simulation::Preflight(const std::string& words) {
  const auto waiter = std::make_shared<RecordingWaiter>();
  engine_->waits().StartPreflight(ParsePreflight(words), waiter);
  RunUntilIdle();
  while (!waiter->ended()) Advance(absl::Seconds(1));
  return waiter->verdict();
}

std::vector<v1::HistoryEntry> Simulation::History(const std::string& words, int page_size) {
  v1::ListHistoryRequest request;
  *request.mutable_target() = ParseRequest(words).targets(0);
  request.set_page_size(page_size);
  std::vector<v1::HistoryEntry> entries;
  do {
    const v1::ListHistoryResponse page = Must(ListHistory(history_reader(), request));
    entries.insert(entries.end(), page.entries().begin(), page.entries().end());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return entries;
}

}  // namespace rollcall::testing
