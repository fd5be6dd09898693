#include "services/engine/engine.h"

#include "services/common/status_macros.h"
#include "services/common/times.h"
#include "services/engine/lists/capacity.h"

namespace rollcall {
namespace {

// How finely silence, staleness, stalls and overdue rounds are timed.
constexpr absl::Duration kTick = absl::Milliseconds(200);
// Replicas commit one at a time, so a larger commit would keep the others waiting.
constexpr size_t kFullCommit = 5'000;
// A replica that has not read the log for this long has missed what passed in between.
constexpr absl::Duration kBelated = absl::Seconds(1);

}  // namespace

Engine::Engine(Store& store, const Providers& providers, const Clock& clock, EngineOptions options)
    : store_(store),
      providers_(providers),
      clock_(clock),
      replication_(options.replication),
      fleet_(std::move(options.links)),
      holds_(replication_),
      ingest_(fleet_, store, holds_, clock, options.most_sources),
      pools_(providers, holds_, clock),
      rounds_(clock, options.confirmation_patience),
      waits_(providers, fleet_, rounds_, ledger_, clock, options.most_waits),
      upkeep_(store, clock, options.retention) {
  if (replication_ != nullptr) relay_.emplace(*replication_, rounds_);
}

absl::StatusOr<std::unique_ptr<Engine>> Engine::Open(Store& store, const Providers& providers,
                                                     const Clock& clock, EngineOptions options) {
  std::unique_ptr<Engine> engine(new Engine(store, providers, clock, std::move(options)));
  std::vector<NamedSourceState> sources;
  const auto on_source = [&sources](NamedSourceState source) {
    sources.push_back(std::move(source));
  };
  const auto on_entry = [&engine](const LogEntry& entry) {
    engine->Apply(entry);
    engine->fleet_.PackAll();
  };
  ASSIGN_OR_RETURN(engine->revision_, store.Load(on_source, on_entry));
  // After the entries, since the last deletions of a forgotten source bring it back.
  for (NamedSourceState& source : sources) engine->fleet_.SetState(std::move(source), clock.Now());
  engine->Step();
  return engine;
}

absl::Duration Engine::Step() {
  const absl::StatusOr<absl::Duration> idle = divergence_.ok() ? Work() : divergence_;
  away_ = idle.ok() ? absl::OkStatus() : absl::UnavailableError("its database is away");
  if (idle.ok()) return *idle;

  // What this replica knows may be old, so everyone is sent to try another.
  if (absl::IsDataLoss(idle.status())) divergence_ = idle.status();
  upkeep_.Note(idle.status(), 0);
  ingest_.CloseAll(away_);
  waits_.EndAll(away_);
  ledger_.Abandon(away_);
  relay_->Reset();
  ExpectNews();
  return kTick;
}

absl::StatusOr<absl::Duration> Engine::Work() {
  if (replication_ != nullptr && clock_.Elapsed() >= next_reading_) RETURN_IF_ERROR(CatchUp());
  const absl::Duration began = clock_.Elapsed();
  Ingest::Committed committed = ingest_.Commit();
  if (!committed.sources.empty() || !committed.outcome.ok())
    Tally(committed.outcome, committed.entries, began);
  if (replication_ != nullptr) RETURN_IF_ERROR(committed.outcome);
  if (!committed.sources.empty())
    RETURN_IF_ERROR(Absorb(committed.entries, std::move(committed.sources)));
  for (const auto& [source, confirmation] : committed.confirmations)
    rounds_.Finish(source, confirmation);
  if (const absl::Time now = clock_.Now(); absl::AbsDuration(now - freshness_checked_) >= kTick) {
    fleet_.CheckFreshness(now);
    fleet_.Tidy(/*at_leisure=*/true);
    holds_.Review(
        [this](const std::string& source) { return ingest_.ActivePeer(source) != nullptr; });
    freshness_checked_ = now;
  }

  for (const std::string& source : holds_.TakeGains()) pools_.WakeAllOf(source);
  SpreadChanges();
  RETURN_IF_ERROR(JudgePools());
  SpreadChanges();
  // Before the waits, for rounds that are overdue; after them, for the rounds that they ask for.
  AdvanceRounds();
  const absl::Duration idle = waits_.Advance();
  if (relay_) RETURN_IF_ERROR(relay_->Advance());
  AdvanceRounds();
  if (relay_) RETURN_IF_ERROR(relay_->Advance());
  upkeep_.Note(ledger_.Settle(store_, revision_, statistics_), 0);
  fleet_.Tidy(/*at_leisure=*/false);
  const absl::Duration until_upkeep = upkeep_.Step();
  // A timer can be overdue for long while the past of a recording arrives.
  const absl::Duration until_timer =
      std::max(pools_.NextTimer() - clock_.Now(), absl::Milliseconds(2));
  return pools_.HasWork() ? absl::ZeroDuration()
                          : std::min({idle, until_upkeep, until_timer, kTick});
}

absl::Status Engine::CatchUp() {
  next_reading_ = clock_.Elapsed() + kTick;
  for (bool more = true; more;) {
    ASSIGN_OR_RETURN(Replication::News news, replication_->Follow());
    for (const LogEntry& entry : news.entries) Apply(entry);
    for (NamedSourceState& source : news.sources) fleet_.SetState(std::move(source), clock_.Now());
    for (Replication::Letter& letter : news.letters) relay_->Receive(std::move(letter));
    fleet_.Tidy(/*at_leisure=*/false);
    more = news.more;
  }
  belated_ |= clock_.Elapsed() - last_reading_ > kBelated;
  last_reading_ = clock_.Elapsed();
  return absl::OkStatus();
}

// Takes in what this engine has just stored, behind whatever other replicas stored before it.
absl::Status Engine::Absorb(const std::vector<LogEntry>& entries,
                            std::vector<NamedSourceState> sources) {
  if (replication_ != nullptr && !replication_->AppendedInSequence()) return CatchUp();
  for (const LogEntry& entry : entries) Apply(entry);
  for (NamedSourceState& source : sources) fleet_.SetState(std::move(source), clock_.Now());
  return absl::OkStatus();
}

void Engine::AdvanceRounds() {
  rounds_.Advance([this](const std::string& source) {
    const Ingest::Peer here = ingest_.ActivePeer(source);
    return here != nullptr || !relay_ ? here : relay_->PeerFor(source);
  });
}

absl::Status Engine::Forget(const std::string& source) {
  Step();
  RETURN_IF_ERROR(ingest_.Forget(source));
  Step();
  if (fleet_.FindSource(source) == nullptr) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat("the store failed: ", health().message()));
}

void Engine::Apply(const LogEntry& entry) {
  fleet_.Apply(entry);
  pools_.Notice(fleet_, entry);
  revision_ = std::max(revision_, entry.revision);
}

void Engine::Tally(const absl::Status& outcome, const std::vector<LogEntry>& entries,
                   absl::Duration began) {
  upkeep_.Note(outcome, entries.size());
  ++(outcome.ok() ? statistics_.commits : statistics_.failed_commits);
  statistics_.committing += clock_.Elapsed() - began;
  if (!outcome.ok()) return;
  for (const LogEntry& entry : entries) {
    statistics_.deltas += entry.IsDelta() ? 1 : 0;
    if (entry.type != LogEntry::Type::kRolloutEnded) continue;
    if (const v1::Rollout& rollout = entry.judgement->rollout();
        !rollout.start_unobserved() && entry.record->category() == v1::Record::CATEGORY_POOL) {
      statistics_.rollouts[{rollout.kind(), rollout.outcome()}].Add(
          FromProto(rollout.end_time()) - FromProto(rollout.start_time()));
    }
  }
}

void Engine::SpreadChanges() {
  const absl::flat_hash_set<Key> changes = fleet_.TakeChanges();
  pools_.Wake(changes);
  waits_.Wake(changes, std::exchange(belated_, false));
}

absl::Status Engine::JudgePools() {
  const absl::Time now = clock_.Now();
  const std::vector<LogEntry> entries = pools_.JudgeDue(now);
  for (auto first = entries.begin(), last = first; first != entries.end(); first = last) {
    // One pool's entries stay in one commit.
    last += std::min<ptrdiff_t>(kFullCommit, entries.end() - first);
    while (last != entries.end() && last->record == std::prev(last)->record) ++last;
    RETURN_IF_ERROR(StoreJudgements({first, last}, now));
  }
  return absl::OkStatus();
}

absl::Status Engine::StoreJudgements(std::vector<LogEntry> entries, absl::Time now) {
  const absl::Duration began = clock_.Elapsed();
  const absl::Status status = store_.Append(now, entries, {});
  Tally(status, entries, began);
  if (!status.ok()) {
    for (const LogEntry& entry : entries)
      pools_.Retry(entry, absl::IsAborted(status) ? now : now + absl::Seconds(1));
    // Only the fence is no failure of a shared store.
    return replication_ == nullptr || absl::IsAborted(status) ? absl::OkStatus() : status;
  }
  return Absorb(entries, {});
}

absl::StatusOr<v1::ListPoolsResponse> Engine::ListPools(const v1::ListPoolsRequest& request,
                                                        const Clearance& clearance) const {
  RETURN_IF_ERROR(away_);
  return rollcall::ListPools(pools_, request, clearance, clock_.Now());
}

absl::StatusOr<v1::ListLagResponse> Engine::ListLag(const v1::ListLagRequest& request,
                                                    const Clearance& clearance) const {
  RETURN_IF_ERROR(away_);
  return rollcall::ListLag(pools_, request, clearance, clock_.Now());
}

absl::StatusOr<v1::ListCapacityResponse> Engine::ListCapacity(
    const v1::ListCapacityRequest& request, const Clearance& clearance) const {
  RETURN_IF_ERROR(away_);
  return rollcall::ListCapacity(pools_, request, clearance, clock_.Now());
}

absl::StatusOr<v1::ListSourcesResponse> Engine::ListSources(const v1::ListSourcesRequest& request,
                                                            const Clearance& clearance) const {
  RETURN_IF_ERROR(away_);
  return rollcall::ListSources(fleet_, ingest_, providers_, request, clearance, clock_.Now());
}

v1::WaitForReadyRequest AsSingleLook(const v1::GetVerdictRequest& request) {
  v1::WaitForReadyRequest wait;
  *wait.mutable_targets() = request.targets();
  *wait.mutable_requirements() = request.requirements();
  wait.mutable_timeout();
  return wait;
}

absl::StatusOr<v1::GetVerdictResponse> AsVerdict(
    absl::StatusOr<v1::WaitForReadyResponse> response) {
  if (!response.ok()) return response.status();
  v1::GetVerdictResponse verdict;
  *verdict.mutable_time() = response->time();
  verdict.set_state(response->state());
  verdict.mutable_verdicts()->Swap(response->mutable_verdicts());
  verdict.mutable_reasons()->Swap(response->mutable_reasons());
  return verdict;
}

}  // namespace rollcall
