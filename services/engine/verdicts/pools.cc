#include "services/engine/verdicts/pools.h"

#include <absl/algorithm/container.h>

#include "services/engine/lists/paging.h"
#include "services/engine/verdicts/evaluate.h"

namespace rollcall {
namespace {

// A pool this large rests after each judging, so that its next deltas share one and ingest keeps
// up. Waits do not depend on it: each judges for itself.
constexpr size_t kLargePool = 500;
constexpr int kThrottleFactor = 2;
// After a restart, or when every source falls silent, the whole fleet is due. Callers get a turn
// once both of these are passed.
constexpr size_t kMachinesPerStep = 5'000;
constexpr absl::Duration kStepBudget = absl::Milliseconds(20);

}  // namespace

void Pools::Apply(const Fleet& fleet, const LogEntry& entry) {
  if (!entry.IsDelta()) return;
  const Source* source = fleet.FindSource(entry.source);
  const std::pair id(source, keys::Uid(entry.record->uid()));
  const auto known = by_object_.find(id);
  const bool is_pool = !entry.IsDeletion() && IsPool(*entry.record);
  if (known == by_object_.end() && is_pool) {
    const Object* object = source->FindByUid(entry.record->uid());
    const auto added =
        by_position_.emplace(PositionOf(entry.source, *entry.record), Tracked{source, object})
            .first;
    by_object_.emplace(id, added);
    MarkDirty(added->second);
  } else if (known != by_object_.end() && !is_pool) {
    Tracked& pool = known->second->second;
    dependencies_.Remove(&pool);
    if (pool.dirty) std::erase(dirty_, &pool);
    SetTimer(pool, absl::InfiniteFuture());
    by_position_.erase(known->second);
    by_object_.erase(known);
  }
}

void Pools::Invalidate(const absl::flat_hash_set<Key>& changes) {
  for (const Key key : changes) {
    dependencies_.ForEachReader(key, [this](Tracked* pool) { MarkDirty(*pool); });
  }
}

void Pools::InvalidateSource(const std::string& source) {
  for (auto next = by_position_.lower_bound(source + " ");
       next != by_position_.end() && next->second.source->name() == source; ++next)
    MarkDirty(next->second);
}

std::vector<LogEntry> Pools::EvaluateDue(absl::Time now) {
  while (NextTimer() <= now) {
    Tracked& pool = *timers_.begin()->second;
    SetTimer(pool, absl::InfiniteFuture());
    MarkDirty(pool);
  }
  std::vector<LogEntry> entries;
  const absl::Duration step_deadline = clock_.Elapsed() + kStepBudget;
  for (size_t machines = 0;
       !dirty_.empty() && (machines < kMachinesPerStep || clock_.Elapsed() < step_deadline);
       dirty_.pop_front()) {
    Tracked& pool = *dirty_.front();
    pool.dirty = false;
    machines += 1 + EvaluateOne(pool, pool.source->ClockAt(now), entries);
  }
  // So that the same input gives the same history, with a cluster after its pools.
  absl::c_stable_sort(entries, [](const LogEntry& a, const LogEntry& b) {
    return std::forward_as_tuple(b.record->category(), a.source, a.record->uid()) <
           std::forward_as_tuple(a.record->category(), b.source, b.record->uid());
  });
  return entries;
}

void Pools::MarkDirty(Tracked& pool) {
  if (!std::exchange(pool.dirty, true)) dirty_.push_back(&pool);
}

size_t Pools::EvaluateOne(Tracked& pool, absl::Time now, std::vector<LogEntry>& entries) {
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

  // The moment between a snapshot and its heartbeat is not a verdict worth keeping. Whoever asks is
  // still told NOT_LISTED, since a question is always judged afresh.
  if (IsStillListing(evaluation.verdict)) return evaluation.machines.size();

  Log(pool, evaluation, now, entries);
  if (evaluation.machines.size() >= kLargePool && !pool.source->IsCatchingUp())
    pool.throttled_until = began + (1 + kThrottleFactor) * (clock_.Elapsed() - began);
  return evaluation.machines.size();
}

void Pools::Log(Tracked& pool, Evaluation& evaluation, absl::Time now,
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
          pool.machine_list.Update(evaluation.machines, evaluation.memory))
    *add(LogEntry::Type::kMachineList).mutable_roster() = *std::move(machine_list);
  for (v1::Rollout& rollout : evaluation.rollouts) {
    const auto type =
        rollout.has_end_time() ? LogEntry::Type::kRolloutEnded : LogEntry::Type::kRollout;
    *add(type).mutable_rollout() = std::move(rollout);
  }

  const PoolEntry* before = pool.object->pool_entry().get();
  const bool same_verdict =
      before != nullptr && Fingerprint(before->verdict()) == Fingerprint(evaluation.verdict);
  if (same_verdict && before->memory().SerializeAsString() == evaluation.memory.SerializeAsString())
    return;
  PoolEntry& pool_entry = add(same_verdict ? LogEntry::Type::kPoolState : LogEntry::Type::kVerdict);
  if (!same_verdict) *pool_entry.mutable_verdict() = std::move(evaluation.verdict);
  *pool_entry.mutable_memory() = std::move(evaluation.memory);
}

void Pools::Retry(const LogEntry& entry, absl::Time when) {
  const auto found = by_position_.find(PositionOf(entry.source, *entry.record));
  if (found != by_position_.end()) SetTimer(found->second, when);
}

void Pools::ForEachAfter(const std::string& position, const Visit& visit) const {
  for (auto next = by_position_.upper_bound(position); next != by_position_.end(); ++next) {
    const Tracked& pool = next->second;
    if (pool.object->pool_entry() != nullptr && !visit(next->first, *pool.source, *pool.object))
      return;
  }
}

void Pools::SetTimer(Tracked& pool, absl::Time when) {
  timers_.erase({pool.recheck_at, &pool});
  pool.recheck_at = when;
  if (when != absl::InfiniteFuture()) timers_.emplace(when, &pool);
}

}  // namespace rollcall
