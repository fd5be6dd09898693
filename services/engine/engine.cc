#include "services/engine/engine.h"

#include <spdlog/spdlog.h>

#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/engine/lists/capacity.h"

namespace rollcall {
namespace {

// The resolution of the checks for silence, staleness, stalls and overdue rounds.
constexpr absl::Duration kTick = absl::Milliseconds(200);
constexpr absl::Duration kMaxLoadTimePerStep = absl::Milliseconds(30);

// Replicas commit one at a time, so a larger commit would keep the others waiting.
constexpr size_t kMaxEntriesPerCommit = 5'000;
// Past this many evaluations within one commit, a change restarts `stable_for` without being
// judged.
constexpr int kMaxSamplesPerCommit = 100;

// The entries that move a source's objects to another source in memory. They are not stored.
std::vector<LogEntry> MoveObjects(const Source& source, const std::string& new_name) {
  std::vector<LogEntry> entries;
  source.ForEachObject([&](const Object& object) {
    LogEntry entry{.type = LogEntry::Type::kDeleted,
                   .source = source.name(),
                   .record = object.shared_record()};
    entries.push_back(entry);
    entry.source = new_name;
    entry.type = LogEntry::Type::kAdded;
    entries.push_back(entry);
    if (object.pool_entry() == nullptr) return;
    auto pool_entry = std::make_shared<PoolEntry>(*object.pool_entry());
    SetSourceName(new_name, *pool_entry);
    entry.type = LogEntry::Type::kVerdict;
    entry.pool_entry = std::move(pool_entry);
    entries.push_back(entry);
  });
  return entries;
}

// Entries are read under their source's present name. A replica can follow a rename only if it has
// applied nothing under the new name, and the renamed source still exists.
absl::Status RenameOvertakenError(const std::string& source) {
  return absl::DataLossError(
      absl::StrCat("source ", source, " was renamed while this replica was behind"));
}

absl::Status CheckNewNamesAreUnused(const Fleet& fleet,
                                    const std::vector<NamedSourceState>& states) {
  for (const auto& [name, state] : states) {
    const Source* source = fleet.FindSource(name);
    if (source != nullptr && source->state().former_names_size() < state.former_names_size())
      return RenameOvertakenError(name);
  }
  return absl::OkStatus();
}

absl::Status CheckForgottenAreEmpty(const Fleet& fleet,
                                    const std::vector<NamedSourceState>& states) {
  for (const auto& [name, state] : states) {
    const Source* source = state.forgotten() ? fleet.FindSource(name) : nullptr;
    bool has_objects = false;
    if (source != nullptr)
      source->ForEachObject([&has_objects](const Object&) { has_objects = true; });
    if (has_objects) return RenameOvertakenError(name);
  }
  return absl::OkStatus();
}

}  // namespace

Engine::Engine(Store& store, const Providers& providers, const Clock& clock, EngineOptions options)
    : store_(store),
      providers_(providers),
      clock_(clock),
      replication_(*options.replication),
      fleet_(std::move(options.links), std::bind_front(&Providers::LinkKeys, &providers)),
      leases_(replication_),
      ingest_(fleet_, store, leases_, clock, options.ingest_limits),
      catalog_(fleet_, providers, leases_),
      pools_(providers, leases_, clock),
      rounds_(clock, options.confirmation_timeout),
      forwarder_(replication_, rounds_),
      waits_(providers, fleet_, rounds_, wait_log_, clock, options.wait_limits),
      maintenance_(store, clock, options.retention),
      support_dates_(std::move(options.support_dates)) {}

absl::StatusOr<std::unique_ptr<Engine>> Engine::Open(Store& store, const Providers& providers,
                                                     const Clock& clock, EngineOptions options) {
  const std::optional<absl::Duration> max_load_time = options.max_load_time;
  std::unique_ptr<Engine> engine(new Engine(store, providers, clock, std::move(options)));
  RETURN_IF_ERROR(max_load_time ? engine->BeginLoading(*max_load_time) : engine->LoadAll());
  engine->Step();
  return engine;
}

absl::Status Engine::LoadAll() {
  std::vector<NamedSourceState> sources;
  const auto on_source = [&sources](NamedSourceState source) {
    sources.push_back(std::move(source));
  };
  ASSIGN_OR_RETURN(revision_, store_.Load(on_source, std::bind_front(&Engine::ApplyLoaded, this)));
  // States are set last, because replaying a removed source's deletions would add it back.
  for (NamedSourceState& source : sources) {
    const std::string name = source.name;
    fleet_.SetState(std::move(source), clock_.Now());
    catalog_.NoteState(name);
  }
  return absl::OkStatus();
}

absl::Status Engine::BeginLoading(absl::Duration budget) {
  const absl::StatusOr<Revision> revision = store_.LoadStates([this](NamedSourceState source) {
    if (!source.state.forgotten()) fleet_.AddUnloaded(std::move(source));
  });
  if (absl::IsUnimplemented(revision.status())) return LoadAll();
  ASSIGN_OR_RETURN(revision_, revision);
  load_time_per_step_ = std::min(budget, kMaxLoadTimePerStep);
  return LoadSources(budget);
}

absl::Status Engine::LoadSources(absl::Duration budget) {
  for (const std::string& source : waits_.TakeWantedSources()) {
    ingest_.AdmitWhileLoading(source);
    if (fleet_.unloaded().contains(source)) sources_to_load_first_.insert(source);
  }
  const absl::Duration deadline = clock_.Elapsed() + budget;
  while (fleet_.IsLoading()) {
    const std::string name = sources_to_load_first_.empty() ? fleet_.unloaded().begin()->first
                                                            : *sources_to_load_first_.begin();
    sources_to_load_first_.erase(name);
    const auto apply_entries = [&] {
      return store_.LoadSource(name, std::bind_front(&Engine::ApplyLoaded, this));
    };
    RETURN_IF_ERROR(fleet_.Load(name, apply_entries, clock_.Now()));
    catalog_.NoteState(name);
    if (clock_.Elapsed() >= deadline) break;
  }
  return absl::OkStatus();
}

void Engine::ApplyLoaded(const LogEntry& entry) {
  Apply(entry);
  fleet_.CompressAll();
}

absl::Duration Engine::Step() {
  const absl::Status status = data_loss_error_.ok() ? RunStages() : data_loss_error_;
  if (!status.ok()) {
    BecomeUnavailable(status);
    return kTick;
  }
  availability_ = absl::OkStatus();
  return TimeUntilNextStep();
}

absl::Status Engine::RunStages() {
  RETURN_IF_ERROR(ContinueLoading());      // After a restart, store -> fleet.
  RETURN_IF_ERROR(PollPeers());            // Other replicas' commits -> fleet.
  RETURN_IF_ERROR(CommitDeltas());         // Collectors' deltas -> store -> fleet.
  RunPeriodicChecks();                     // Time -> stale evidence and expired leases.
  RETURN_IF_ERROR(UpdateFleetClusters());  // Clusters and links -> fleet clusters -> store.
  RETURN_IF_ERROR(EvaluatePools());        // Fleet -> rules -> verdicts -> store.
  RETURN_IF_ERROR(AdvanceWaits());         // Verdicts -> confirmation -> callers.
  MaintainStorage();
  return absl::OkStatus();
}

absl::Status Engine::ContinueLoading() {
  const absl::Status status = LoadSources(load_time_per_step_);
  if (status.ok()) return status;
  return absl::DataLossError(
      absl::StrCat("cannot load the database: ", status.message(), "; run 'rollcall db check'"));
}

absl::Status Engine::PollPeers() {
  return clock_.Elapsed() >= next_poll_ ? CatchUp() : absl::OkStatus();
}

absl::Status Engine::CommitDeltas() {
  const absl::Duration began = clock_.Elapsed();
  Ingest::Committed committed = ingest_.Commit();
  if (committed.outcome.ok() && committed.sources.empty()) return absl::OkStatus();
  RecordCommitStats(committed.outcome, committed.entries, began);
  // A single node keeps answering from what it has stored, since callers have nowhere else to go.
  if (!committed.outcome.ok())
    return replication_.HasPeers() ? committed.outcome : absl::OkStatus();

  RETURN_IF_ERROR(ApplyCommitted(committed.entries, std::move(committed.sources)));
  for (const auto& [source, confirmation] : committed.confirmations)
    rounds_.Finish(source, confirmation);
  return absl::OkStatus();
}

void Engine::RunPeriodicChecks() {
  const absl::Time now = clock_.Now();
  if (absl::AbsDuration(now - freshness_checked_) < kTick) return;
  freshness_checked_ = now;
  fleet_.set_store_problem(health().message());
  fleet_.CheckFreshness(now);
  fleet_.Evict(/*idle=*/true);
  leases_.AcquireExpired(
      [this](const std::string& source) { return ingest_.ActivePeer(source) != nullptr; });
}

absl::Status Engine::UpdateFleetClusters() {
  if (fleet_.IsLoading()) return absl::OkStatus();  // Any source may be part of any cluster.
  for (const std::string& source : leases_.TakeAcquired()) {
    pools_.InvalidateSource(source);
    catalog_.InvalidateSource(source);
  }
  InvalidateDependents();
  const absl::Time now = clock_.Now();
  std::vector<LogEntry> entries = catalog_.Update(now);
  if (entries.empty()) return absl::OkStatus();
  const absl::Duration began = clock_.Elapsed();
  const absl::Status status = store_.Append(now, entries, {});
  RecordCommitStats(status, entries, began);
  if (status.ok()) return ApplyCommitted(entries, {});
  std::set<std::string> sources;
  for (const LogEntry& entry : entries) sources.insert(entry.source);
  for (const std::string& source : sources) catalog_.InvalidateSource(source);
  return replication_.HasPeers() && !IsFenced(status) ? status : absl::OkStatus();
}

absl::Status Engine::EvaluatePools() {
  if (fleet_.IsLoading()) return absl::OkStatus();
  InvalidateDependents();
  const absl::Time now = clock_.Now();
  const std::vector<LogEntry> entries = pools_.EvaluateDue(now);
  for (auto first = entries.begin(), last = first; first != entries.end(); first = last) {
    // One pool's entries stay in one commit.
    last += std::min<ptrdiff_t>(kMaxEntriesPerCommit, entries.end() - first);
    while (last != entries.end() && last->record == std::prev(last)->record) ++last;
    RETURN_IF_ERROR(StorePoolEntries({first, last}, now));
  }
  return absl::OkStatus();
}

absl::Status Engine::AdvanceWaits() {
  InvalidateDependents();  // Waits also read the pool states that were just stored.
  AdvanceRounds();         // Times out overdue rounds, so that the waits see it.
  until_wait_timer_ = waits_.Advance();
  RETURN_IF_ERROR(StartRequestedRounds());
  maintenance_.RecordWrite(wait_log_.Flush(store_, revision_, statistics_), 0);
  return absl::OkStatus();
}

void Engine::MaintainStorage() {
  fleet_.Evict(/*idle=*/false);
  until_maintenance_ = maintenance_.Step();
}

void Engine::BecomeUnavailable(const absl::Status& cause) {
  availability_ = absl::UnavailableError("the replica's database is unavailable");
  if (absl::IsDataLoss(cause)) data_loss_error_ = cause;
  maintenance_.RecordWrite(cause, 0);
  ingest_.CloseAll(availability_);
  waits_.EndAll(availability_);
  wait_log_.Abandon(availability_);
  forwarder_.Reset();
  PollSoon();
}

absl::Duration Engine::TimeUntilNextStep() const {
  if (fleet_.IsLoading() || pools_.HasWork()) return absl::ZeroDuration();
  // A timer stays overdue while its source's clock is behind, and must not make the loop spin.
  const absl::Duration until_pool_timer =
      std::max(pools_.NextTimer() - clock_.Now(), absl::Milliseconds(2));
  return std::min({until_wait_timer_, until_maintenance_, until_pool_timer, kTick});
}

absl::Status Engine::CatchUp() {
  next_poll_ = clock_.Elapsed() + kTick;
  for (bool more = true; more;) {
    ASSIGN_OR_RETURN(Replication::Updates updates, replication_.Poll());
    RETURN_IF_ERROR(CheckNewNamesAreUnused(fleet_, updates.sources));
    ApplyRenames(updates.sources);  // First, since the entries already have the new names.
    ApplyAll(updates.entries);
    RETURN_IF_ERROR(CheckForgottenAreEmpty(fleet_, updates.sources));
    ApplyStates(std::move(updates.sources));
    for (Replication::PeerMessage& message : updates.messages)
      forwarder_.Receive(std::move(message));
    fleet_.Evict(/*idle=*/false);
    more = updates.more;
  }

  return absl::OkStatus();
}

absl::Status Engine::ApplyCommitted(const std::vector<LogEntry>& entries,
                                    std::vector<NamedSourceState> sources) {
  if (!replication_.AppendedInSequence()) return CatchUp();
  ApplyAll(entries);
  ApplyStates(std::move(sources));
  return absl::OkStatus();
}

void Engine::AdvanceRounds() {
  rounds_.Advance([this](const std::string& source) {
    const Ingest::Peer local = ingest_.ActivePeer(source);
    return local != nullptr ? local : forwarder_.PeerFor(source);
  });
}

absl::Status Engine::StartRequestedRounds() {
  RETURN_IF_ERROR(forwarder_.Advance());  // Adds the peers' requests, and sends answers to them.
  AdvanceRounds();
  return forwarder_.Advance();  // Sends the requests for sources that are connected to a peer.
}

absl::Status Engine::Forget(const std::string& source) {
  Step();
  RETURN_IF_ERROR(ingest_.Forget(source));
  Step();
  if (fleet_.FindSource(source) == nullptr) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat("the store failed: ", health().message()));
}

absl::Status Engine::Rename(const std::string& source, const std::string& new_name) {
  RETURN_IF_ERROR(CheckSourceName(new_name));
  PollSoon();
  Step();
  RETURN_IF_ERROR(ingest_.AcquireIdle(source));
  if (fleet_.FindSource(new_name) != nullptr)
    return absl::AlreadyExistsError(
        absl::StrCat("there is a source named ", new_name, " already; forget it first"));
  std::vector<NamedSourceState> states = {{source}, {new_name, fleet_.FindSource(source)->state()}};
  states[0].state.set_forgotten(true);
  states[1].state.add_former_names(source);
  if (const absl::Status status = store_.RenameSource(states[0], states[1]); !status.ok())
    return absl::UnavailableError(absl::StrCat("the store failed: ", status.message()));
  // A replica reads its own rename back, as its peers do.
  if (!replication_.HasPeers()) {
    ApplyRenames(states);
    ApplyStates(std::move(states));
  }
  PollSoon();
  Step();
  return absl::OkStatus();
}

void Engine::ApplyRenames(const std::vector<NamedSourceState>& sources) {
  for (const auto& [name, state] : sources) {
    const Source* renamed = fleet_.FindSource(name);
    if (renamed != nullptr && renamed->state().former_names_size() >= state.former_names_size())
      continue;
    const auto former = std::find_if(
        state.former_names().rbegin(), state.former_names().rend(),
        [this](const std::string& each) { return fleet_.FindSource(each) != nullptr; });
    if (former == state.former_names().rend()) continue;
    for (const LogEntry& entry : MoveObjects(*fleet_.FindSource(*former), name)) Apply(entry);
  }
}

void Engine::ApplyStates(std::vector<NamedSourceState> sources) {
  for (NamedSourceState& source : sources) {
    const std::string name = source.name;
    const Source* before = fleet_.FindSource(name);
    const bool starts = source.state.coverage().discovered() &&
                        (before == nullptr || !before->state().coverage().discovered());
    fleet_.SetState(std::move(source), clock_.Now());
    catalog_.NoteState(name);
    if (!starts) continue;
    if (const auto others = fleet_.DuplicatesOf(*fleet_.FindSource(name)); !others.empty())
      spdlog::warn("source {} watches the same cluster as {}", name, JoinNames(others));
  }
}

void Engine::Apply(const LogEntry& entry) {
  fleet_.Apply(entry);
  catalog_.Apply(entry);
  pools_.Apply(fleet_, entry);
  revision_ = std::max(revision_, entry.revision);
}

void Engine::ApplyAll(const std::vector<LogEntry>& entries) {
  // A wait that is timing `stable_for` must see the state after each delta, since any of them may
  // be a relapse that a later one in the same commit undoes.
  int samples = 0;
  for (const LogEntry& entry : entries) {
    if (entry.IsDelta() && waits_.IsTimingStability()) {
      InvalidateDependents();
      samples += waits_.SampleStability(/*evaluate=*/samples < kMaxSamplesPerCommit);
    }
    pools_.SampleBefore(entry);
    Apply(entry);
  }
}

void Engine::RecordCommitStats(const absl::Status& outcome, const std::vector<LogEntry>& entries,
                               absl::Duration began) {
  maintenance_.RecordWrite(outcome, entries.size());
  ++(outcome.ok() ? statistics_.commits : statistics_.failed_commits);
  statistics_.commit_time += clock_.Elapsed() - began;
  if (!outcome.ok()) return;
  for (const LogEntry& entry : entries) {
    statistics_.deltas += entry.IsDelta() && !IsFleetCluster(entry) ? 1 : 0;
    if (entry.type != LogEntry::Type::kRolloutEnded) continue;
    if (const v1::Rollout& rollout = entry.pool_entry->rollout();
        !rollout.start_unobserved() && entry.record->category() == v1::Record::CATEGORY_POOL) {
      statistics_.rollouts[{rollout.kind(), rollout.outcome()}].Add(
          FromProto(rollout.end_time()) - FromProto(rollout.start_time()));
    }
  }
}

void Engine::InvalidateDependents() {
  const absl::flat_hash_set<Key> changes = fleet_.TakeChanges();
  if (changes.contains(keys::Links())) catalog_.NoteLinks();
  pools_.Invalidate(changes);
  waits_.Invalidate(changes);
}

absl::Status Engine::StorePoolEntries(std::vector<LogEntry> entries, absl::Time now) {
  const absl::Duration began = clock_.Elapsed();
  const absl::Status status = store_.Append(now, entries, {});
  RecordCommitStats(status, entries, began);
  if (!status.ok()) {
    for (const LogEntry& entry : entries)
      pools_.Retry(entry, IsFenced(status) ? now : now + absl::Seconds(1));
    return replication_.HasPeers() && !IsFenced(status) ? status : absl::OkStatus();
  }
  return ApplyCommitted(entries, {});
}

absl::StatusOr<v1::ListPoolsResponse> Engine::ListPools(const v1::ListPoolsRequest& request,
                                                        const AccessScope& access) const {
  RETURN_IF_ERROR(availability_);
  return rollcall::ListPools(pools_, request, access, clock_.Now());
}

absl::StatusOr<v1::ListLagResponse> Engine::ListLag(const v1::ListLagRequest& request,
                                                    const AccessScope& access) const {
  RETURN_IF_ERROR(availability_);
  return rollcall::ListLag(pools_, request, access, clock_.Now());
}

absl::StatusOr<v1::ListCapacityResponse> Engine::ListCapacity(
    const v1::ListCapacityRequest& request, const AccessScope& access) const {
  RETURN_IF_ERROR(availability_);
  return rollcall::ListCapacity(pools_, request, access, clock_.Now());
}

absl::StatusOr<v1::ListFleetClustersResponse> Engine::ListFleetClusters(
    const v1::ListFleetClustersRequest& request, const AccessScope& access) const {
  RETURN_IF_ERROR(availability_);
  return rollcall::ListFleetClusters(fleet_, pools_, providers_, support_dates_, request, access,
                                     clock_.Now());
}

absl::StatusOr<v1::ListSourcesResponse> Engine::ListSources(const v1::ListSourcesRequest& request,
                                                            const AccessScope& access) const {
  RETURN_IF_ERROR(availability_);
  return rollcall::ListSources(fleet_, pools_, ingest_, providers_, request, access, clock_.Now());
}

}  // namespace rollcall
