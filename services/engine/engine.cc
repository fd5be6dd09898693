#include "services/engine/engine.h"

#include <spdlog/spdlog.h>

#include "services/common/status_macros.h"
#include "services/engine/capacity.h"

namespace rollcall {
namespace {

// How finely silence, staleness, stalls and overdue rounds are timed.
constexpr absl::Duration kTick = absl::Milliseconds(200);

}  // namespace

Engine::Engine(Store& store, const Providers& providers, const Clock& clock, EngineOptions options)
    : store_(store),
      providers_(providers),
      clock_(clock),
      fleet_(std::move(options.links)),
      ingest_(fleet_, store, clock),
      pools_(providers),
      rounds_(clock, options.confirmation_patience),
      waits_(providers, fleet_, rounds_, clock) {}

absl::StatusOr<std::unique_ptr<Engine>> Engine::Open(Store& store, const Providers& providers,
                                                     const Clock& clock, EngineOptions options) {
  std::unique_ptr<Engine> engine(new Engine(store, providers, clock, std::move(options)));
  const auto on_source = [&](NamedSourceState source) {
    engine->fleet_.SetState(std::move(source), clock.Now());
  };
  const auto on_entry = [&engine](const LogEntry& entry) {
    engine->Apply(entry);
    engine->fleet_.TakeChanges();  // Nobody depends on anything yet.
  };
  ASSIGN_OR_RETURN(engine->revision_, store.Load(on_source, on_entry));
  engine->Step();
  return engine;
}

absl::Duration Engine::Step() {
  Ingest::Committed committed = ingest_.Commit();
  const absl::Time now = clock_.Now();
  for (const LogEntry& entry : committed.entries) Apply(entry);
  for (NamedSourceState& source : committed.sources) fleet_.SetState(std::move(source), now);
  for (const auto& [source, confirmation] : committed.confirmations)
    rounds_.Finish(source, confirmation);
  if (absl::AbsDuration(now - freshness_checked_) >= kTick) {
    fleet_.CheckFreshness(now);
    freshness_checked_ = now;
  }

  SpreadChanges();
  JudgePools();
  SpreadChanges();
  // Before the waits, for rounds that are overdue; after them, for the rounds that they ask for.
  rounds_.Advance(ingest_);
  const absl::Duration idle = waits_.Advance();
  rounds_.Advance(ingest_);
  return pools_.HasWork() ? absl::ZeroDuration() : std::min(idle, kTick);
}

void Engine::Apply(const LogEntry& entry) {
  fleet_.Apply(entry);
  pools_.Notice(fleet_, entry);
  revision_ = std::max(revision_, entry.revision);
}

void Engine::SpreadChanges() {
  const absl::flat_hash_set<Key> changes = fleet_.TakeChanges();
  pools_.Wake(changes);
  waits_.Wake(changes);
}

void Engine::JudgePools() {
  const absl::Time now = clock_.Now();
  std::vector<LogEntry> entries = pools_.JudgeDue(now);
  if (entries.empty()) return;
  if (const absl::Status status = store_.Append(now, entries, {}); !status.ok()) {
    spdlog::error("cannot store verdicts: {}", status.ToString());
    for (const LogEntry& entry : entries) pools_.Retry(entry, now + absl::Seconds(1));
    return;
  }
  for (const LogEntry& entry : entries) Apply(entry);
}

absl::StatusOr<v1::ListPoolsResponse> Engine::ListPools(const v1::ListPoolsRequest& request) const {
  return rollcall::ListPools(pools_, request, clock_.Now());
}

absl::StatusOr<v1::ListLagResponse> Engine::ListLag(const v1::ListLagRequest& request) const {
  return rollcall::ListLag(pools_, request, clock_.Now());
}

absl::StatusOr<v1::ListCapacityResponse> Engine::ListCapacity(
    const v1::ListCapacityRequest& request) const {
  return rollcall::ListCapacity(pools_, request, clock_.Now());
}

absl::StatusOr<v1::ListSourcesResponse> Engine::ListSources(
    const v1::ListSourcesRequest& request) const {
  return rollcall::ListSources(fleet_, ingest_, providers_, request, clock_.Now());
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
