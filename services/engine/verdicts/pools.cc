#include "services/engine/verdicts/pools.h"

#include <absl/algorithm/container.h>

#include "services/engine/lists/paging.h"
#include "services/engine/verdicts/evaluate.h"

namespace rollcall {
namespace {

// Pools with at least this many machines are rate-limited. After an evaluation that took T, the
// next waits kThrottleFactor * T, so a burst of deltas is evaluated once and ingest keeps up. Waits
// are unaffected, because they run their own evaluations.
constexpr size_t kLargePoolMachines = 500;
constexpr int kThrottleFactor = 2;
// After a restart, or when every source becomes silent, the whole fleet is due. A step yields to
// callers once it has exceeded both of these limits.
constexpr size_t kMachinesPerStep = 5'000;
constexpr absl::Duration kStepBudget = absl::Milliseconds(20);

// None for a pool in a management cluster, whose workloads do not run on it.
std::vector<std::string> SourcesOfWorkloads(const Evaluation& evaluation) {
  const auto has_node = [](const MachineFinding& m) { return m.node_object != nullptr; };
  std::vector<std::string> sources;
  if (!evaluation.machines.empty() && absl::c_none_of(evaluation.machines, has_node))
    return sources;
  for (const auto& [source, scopes] : evaluation.scopes) sources.push_back(source);
  return sources;
}

}  // namespace

void Pools::Apply(const Fleet& fleet, const LogEntry& entry) {
  if (!entry.IsDelta()) return;
  baselines_.Apply(entry);
  const Source* source = fleet.FindSource(entry.source);
  const std::pair id(source, keys::Uid(entry.record->uid()));
  const auto known = by_object_.find(id);
  const bool is_pool = !entry.IsDeletion() && IsPool(*entry.record);
  if (known == by_object_.end() && is_pool) {
    const Object* object = source->FindByUid(entry.record->uid());
    const auto added =
        by_position_.emplace(PositionOf(entry.source, *entry.record), TrackedPool{source, object})
            .first;
    by_object_.emplace(id, added);
    MarkDirty(added->second);
  } else if (known != by_object_.end() && !is_pool) {
    TrackedPool& pool = known->second->second;
    dependencies_.Remove(&pool);
    if (pool.dirty) std::erase(dirty_, &pool);
    SetTimer(pool, absl::InfiniteFuture());
    by_position_.erase(known->second);
    by_object_.erase(known);
  }
}

void Pools::Invalidate(const absl::flat_hash_set<Key>& changes) {
  for (const Key key : changes) {
    dependencies_.ForEachReader(key, [this](TrackedPool* pool) { MarkDirty(*pool); });
  }
}

void Pools::InvalidateSource(const std::string& source) {
  for (auto next = by_position_.lower_bound(source + " ");
       next != by_position_.end() && next->second.source->name() == source; ++next)
    MarkDirty(next->second);
}

std::vector<LogEntry> Pools::EvaluateDue(absl::Time now) {
  while (NextTimer() <= now) {
    TrackedPool& pool = *timers_.begin()->second;
    SetTimer(pool, absl::InfiniteFuture());
    MarkDirty(pool);
  }
  std::vector<LogEntry> entries;
  const absl::Duration step_deadline = clock_.Elapsed() + kStepBudget;
  for (size_t machines = 0;
       !dirty_.empty() && (machines < kMachinesPerStep || clock_.Elapsed() < step_deadline);
       dirty_.pop_front()) {
    TrackedPool& pool = *dirty_.front();
    pool.dirty = false;
    machines += 1 + EvaluateOne(pool, pool.source->ClockAt(now), entries);
  }
  if (dirty_.empty()) baselines_.MarkEvaluated();

  // Sort, so that the same input gives the same history, with each cluster after its pools.
  absl::c_stable_sort(entries, [](const LogEntry& a, const LogEntry& b) {
    return std::forward_as_tuple(b.record->category(), a.source, a.record->uid()) <
           std::forward_as_tuple(a.record->category(), b.source, b.record->uid());
  });
  return entries;
}

void Pools::MarkDirty(TrackedPool& pool) {
  if (!std::exchange(pool.dirty, true)) dirty_.push_back(&pool);
}

size_t Pools::EvaluateOne(TrackedPool& pool, absl::Time now, std::vector<LogEntry>& entries) {
  if (!leases_.IsHeld(pool.source->name())) {
    dependencies_.Remove(&pool);
    pool.machine_list = {};
    SetTimer(pool, absl::InfiniteFuture());
    return 0;
  }
  const absl::Duration began = clock_.Elapsed();
  if (began < pool.throttled_until) {
    SetTimer(pool, now + (pool.throttled_until - began));
    return 0;
  }
  Evaluation evaluation =
      Evaluate(providers_, View(*pool.source, now), *pool.object, Requirements(), Detail::kStored);
  dependencies_.Set(&pool, std::move(evaluation.keys));
  SetTimer(pool, evaluation.recheck_at);

  // Do not store the transient verdict between a snapshot and its heartbeat. Queries still report
  // NOT_LISTED, because they are always evaluated directly.
  if (IsStillListing(evaluation.verdict)) return evaluation.machines.size();

  const PoolEntry* before = pool.object->pool_entry().get();
  baselines_.Update(SourcesOfWorkloads(evaluation),
                    before != nullptr ? before->memory() : PoolState::default_instance(), now,
                    evaluation.pool_state);
  AppendEntries(pool, evaluation, now, entries);
  if (evaluation.machines.size() >= kLargePoolMachines && !pool.source->IsReplayingBacklog())
    pool.throttled_until = began + (1 + kThrottleFactor) * (clock_.Elapsed() - began);
  return evaluation.machines.size();
}

void Pools::AppendEntries(TrackedPool& pool, Evaluation& evaluation, absl::Time now,
                          std::vector<LogEntry>& entries) {
  const auto add = [&](LogEntry::Type type) -> PoolEntry& {
    auto pool_entry = std::make_shared<PoolEntry>();
    entries.push_back({.type = type,
                       .source = pool.source->name(),
                       .observed = now,
                       .record = pool.object->shared_record(),
                       .pool_entry = pool_entry});
    return *pool_entry;
  };
  if (std::optional<MachineListDelta> machine_list =
          pool.machine_list.Update(evaluation.machines, evaluation.pool_state))
    *add(LogEntry::Type::kMachineList).mutable_roster() = *std::move(machine_list);
  for (v1::Rollout& rollout : evaluation.rollouts) {
    const auto type =
        rollout.has_end_time() ? LogEntry::Type::kRolloutEnded : LogEntry::Type::kRollout;
    *add(type).mutable_rollout() = std::move(rollout);
  }

  const PoolEntry* before = pool.object->pool_entry().get();
  const bool same_verdict =
      before != nullptr && Fingerprint(before->verdict()) == Fingerprint(evaluation.verdict);
  if (same_verdict &&
      before->memory().SerializeAsString() == evaluation.pool_state.SerializeAsString())
    return;
  PoolEntry& pool_entry = add(same_verdict ? LogEntry::Type::kPoolState : LogEntry::Type::kVerdict);
  if (!same_verdict) *pool_entry.mutable_verdict() = std::move(evaluation.verdict);
  *pool_entry.mutable_memory() = std::move(evaluation.pool_state);
}

void Pools::Retry(const LogEntry& entry, absl::Time when) {
  const auto found = by_position_.find(PositionOf(entry.source, *entry.record));
  if (found != by_position_.end()) SetTimer(found->second, when);
}

void Pools::ForEachAfter(const std::string& position, const Visit& visit) const {
  for (auto next = by_position_.upper_bound(position); next != by_position_.end(); ++next) {
    const TrackedPool& pool = next->second;
    if (pool.object->pool_entry() != nullptr && !visit(next->first, *pool.source, *pool.object))
      return;
  }
}

void Pools::SetTimer(TrackedPool& pool, absl::Time when) {
  timers_.erase({pool.recheck_at, &pool});
  pool.recheck_at = when;
  if (when != absl::InfiniteFuture()) timers_.emplace(when, &pool);
}

}  // namespace rollcall
