#include "services/engine/verdicts/pools.h"

#include <absl/algorithm/container.h>

#include "services/engine/lists/paging.h"
#include "services/engine/rollouts/soak.h"
#include "services/engine/verdicts/evaluate.h"

namespace rollcall {
namespace {

// Pools with at least this many machines are rate-limited. After an evaluation that took T, the
// next waits kThrottleFactor * T, so a burst of deltas is evaluated once and ingest keeps up. Waits
// are unaffected, because they run their own evaluations.
constexpr size_t kLargePoolMachines = 500;
constexpr int kThrottleFactor = 2;
// A cluster's verdict repeats the work of its pools. While clusters in mid-rollout would take more
// than a tenth of the time, after a burst, each is evaluated only at an interval, which grows
// with their number.
constexpr int kClusterTimeDivisor = 10;
constexpr absl::Duration kClusterBurst = absl::Seconds(5);
constexpr absl::Duration kIntervalPerCluster = absl::Milliseconds(10);
constexpr absl::Duration kMinClusterInterval = absl::Seconds(5);
constexpr absl::Duration kMaxClusterInterval = absl::Seconds(30);

// After a restart, or when every source becomes silent, the whole fleet is due. A step yields to
// callers once it has exceeded both of these limits.
constexpr size_t kMachinesPerStep = 1'000;
constexpr absl::Duration kStepBudget = absl::Milliseconds(10);
// Each delta of a step raises its machine limit by this much, so that pools are evaluated before
// their records are evicted. A machine is evaluated for its pool, cluster and fleet cluster.
constexpr size_t kMachinesPerDelta = 4;

// About a quarter of a second. Past it, a state that cannot be checked restarts the soak.
constexpr size_t kMaxMachinesSampledPerStep = 250'000;

constexpr size_t kMaxLossesWithVerdict = 5;

bool IsClusterInRollout(const Object& object) {
  return object->category() != v1::Record::CATEGORY_POOL &&
         HasOutdatedMachines(StoredEntryOf(object).memory().soak());
}

bool HaveSameConditions(const v1::SoakHistory& a, const v1::SoakHistory& b) {
  return absl::c_equal(a.conditions(), b.conditions(), [](const auto& first, const auto& second) {
    return first.SerializeAsString() == second.SerializeAsString();
  });
}

// What a notification can be about: the state, its cause, and which machines have failed.
size_t EventFingerprint(const v1::Verdict& verdict) {
  size_t hash = absl::HashOf(verdict.state(), verdict.counts().failed());
  if (verdict.state() > v1::PROGRESSING && !verdict.reasons().empty())
    hash = absl::HashOf(hash, verdict.reasons(0).code());
  for (const v1::Reason& reason : verdict.reasons()) {
    if (reason.code() != codes::kMachineFailed.name) continue;
    for (const v1::ObjectRef& machine : reason.objects()) hash = absl::HashOf(hash, machine.uid());
  }
  return hash;
}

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

void Pools::SampleBefore(const LogEntry& entry) {
  if (!entry.IsDelta()) return;
  const Key object = keys::InSource(entry.source, keys::Uid(entry.record->uid()));
  if (const auto last = changed_at_.find(object); last != changed_at_.end()) {
    const auto sample = [&](TrackedPool* pool) {
      if (pool->deltas_seen < last->second) Sample(*pool);
    };
    dependencies_.ForEachReader(object, sample);
    for (const Key key : keys::Of(*entry.record))
      dependencies_.ForEachReader(keys::InSource(entry.source, key), sample);
  }
  ++deltas_;
  if (entry.IsDeletion()) {
    changed_at_.erase(object);
  } else {
    changed_at_[object] = deltas_;
  }
}

void Pools::Sample(TrackedPool& pool) {
  pool.deltas_seen = deltas_;
  const v1::SoakHistory& before =
      pool.unstored_soak ? *pool.unstored_soak : StoredEntryOf(*pool.object).memory().soak();
  if (before.conditions().empty() || HasOutdatedMachines(before)) return;
  const absl::Time now = pool.source->ClockAt(clock_.Now());
  v1::SoakHistory after;
  if (machines_sampled_ < kMaxMachinesSampledPerStep) {
    const Evaluation evaluation = Evaluate(providers_, View(*pool.source, now), *pool.object,
                                           Requirements(), Detail::kStored, &before);
    machines_sampled_ += 1 + evaluation.machines.size();
    after = evaluation.pool_state.soak();
  } else {
    after = before;
    InterruptSoak("more changes arrived at once than could be checked", now, after);
  }
  if (HaveSameConditions(before, after)) return;
  pool.unstored_soak = std::make_unique<v1::SoakHistory>(std::move(after));
  MarkDirty(pool);
}

void Pools::Apply(const Fleet& fleet, const LogEntry& entry) {
  if (!entry.IsDelta() && !entry.IsPoolEntry()) return;
  const Source* source = fleet.FindSource(entry.source);
  const std::pair id(source, keys::Uid(entry.record->uid()));
  const auto known = by_object_.find(id);
  if (entry.IsPoolEntry()) {
    if (known != by_object_.end()) known->second->second.unstored_soak.reset();
    return;
  }
  baselines_.Apply(entry);
  const bool is_pool = !entry.IsDeletion() && HasStoredVerdict(*entry.record);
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
    SetThrottled(pool, false);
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
  // A wait must not read a soak that a sample has shown to be interrupted, so those come first.
  if (std::exchange(machines_sampled_, 0) > 0)
    absl::c_stable_partition(
        dirty_, [](const TrackedPool* pool) { return pool->unstored_soak != nullptr; });
  std::vector<LogEntry> entries;
  const absl::Duration step_deadline = clock_.Elapsed() + kStepBudget;
  const size_t min_machines =
      kMachinesPerStep +
      kMachinesPerDelta * (deltas_ - std::exchange(deltas_before_step_, deltas_));
  for (size_t machines = 0;
       !dirty_.empty() && (machines < min_machines || clock_.Elapsed() < step_deadline ||
                           dirty_.front()->unstored_soak);
       dirty_.pop_front()) {
    TrackedPool& pool = *dirty_.front();
    pool.dirty = false;
    machines += 1 + EvaluateOne(pool, pool.source->ClockAt(now), entries);
  }
  if (dirty_.empty()) baselines_.MarkEvaluated();
  if (dirty_.empty() && throttled_ == 0) changed_at_.clear();

  // Sort, so that the same input gives the same history, with each cluster after its pools.
  absl::c_stable_sort(entries, [](const LogEntry& a, const LogEntry& b) {
    const auto rank = [](const LogEntry& entry) {
      return std::tuple(IsFleetCluster(entry), -entry.record->category(),
                        absl::string_view(entry.source), absl::string_view(entry.record->uid()));
    };
    return rank(a) < rank(b);
  });
  return entries;
}

void Pools::MarkDirty(TrackedPool& pool) {
  if (!std::exchange(pool.dirty, true)) dirty_.push_back(&pool);
}

void Pools::SetThrottled(TrackedPool& pool, bool is_throttled) {
  if (std::exchange(pool.is_throttled, is_throttled) == is_throttled) return;
  throttled_ = is_throttled ? throttled_ + 1 : throttled_ - 1;
}

absl::Duration Pools::ThrottledUntil(const TrackedPool& pool, absl::Duration now) const {
  const bool is_limited = now < clusters_limited_until_ && IsClusterInRollout(*pool.object) &&
                          !pool.source->IsReplayingBacklog();
  if (!is_limited) return pool.throttled_until;
  const absl::Duration interval =
      std::clamp(kIntervalPerCluster * throttled_, kMinClusterInterval, kMaxClusterInterval);
  return std::max(pool.throttled_until, pool.evaluated_at + interval);
}

size_t Pools::EvaluateOne(TrackedPool& pool, absl::Time now, std::vector<LogEntry>& entries) {
  SetThrottled(pool, false);
  if (!leases_.IsHeld(pool.source->name())) {
    dependencies_.Remove(&pool);
    pool.machine_list = {};
    pool.unstored_soak.reset();
    SetTimer(pool, absl::InfiniteFuture());
    return 0;
  }
  const absl::Duration began = clock_.Elapsed();
  if (const absl::Duration until = ThrottledUntil(pool, began);
      began < until && !pool.unstored_soak) {
    SetThrottled(pool, true);
    SetTimer(pool, now + (until - began));
    return 0;
  }
  pool.deltas_seen = deltas_;
  Evaluation evaluation = Evaluate(providers_, View(*pool.source, now), *pool.object,
                                   Requirements(), Detail::kStored, pool.unstored_soak.get());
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
  pool.evaluated_at = began;
  if (IsClusterInRollout(*pool.object)) {
    const absl::Duration cost = kClusterTimeDivisor * (clock_.Elapsed() - began);
    clusters_limited_until_ =
        std::clamp(clusters_limited_until_, began - kClusterBurst, began + kClusterBurst) + cost;
  }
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
  // A fleet cluster's machines and rollouts are in the history of its pools already.
  const bool is_fleet_cluster = IsFleetCluster(pool.object->record());
  if (is_fleet_cluster) evaluation.rollouts.clear();
  if (std::optional<MachineListDelta> machine_list =
          is_fleet_cluster ? std::nullopt
                           : pool.machine_list.Update(evaluation.machines, evaluation.pool_state))
    *add(LogEntry::Type::kMachineList).mutable_roster() = *std::move(machine_list);
  std::vector<v1::Loss> losses;
  for (v1::Rollout& rollout : evaluation.rollouts) {
    // A cluster's losses are those of its pools.
    if (rollout.has_end_time() && pool.object->record().category() == v1::Record::CATEGORY_POOL)
      losses.assign(rollout.losses().begin(), rollout.losses().end());
    const auto type =
        rollout.has_end_time() ? LogEntry::Type::kRolloutEnded : LogEntry::Type::kRollout;
    *add(type).mutable_rollout() = std::move(rollout);
  }

  const PoolEntry* before = pool.object->pool_entry().get();
  const bool same_verdict = before != nullptr && losses.empty() &&
                            Fingerprint(before->verdict()) == Fingerprint(evaluation.verdict) &&
                            // Its soak at a past time is read from its verdicts.
                            (!is_fleet_cluster || HaveSameConditions(before->memory().soak(),
                                                                     evaluation.pool_state.soak()));
  if (same_verdict &&
      before->memory().SerializeAsString() == evaluation.pool_state.SerializeAsString()) {
    pool.unstored_soak.reset();
    return;
  }
  PoolEntry& pool_entry = add(same_verdict ? LogEntry::Type::kPoolState : LogEntry::Type::kVerdict);
  if (!same_verdict) {
    pool_entry.set_is_event(before == nullptr || EventFingerprint(before->verdict()) !=
                                                     EventFingerprint(evaluation.verdict));
    losses.resize(std::min(losses.size(), kMaxLossesWithVerdict));
    pool_entry.mutable_losses()->Add(losses.begin(), losses.end());
    *pool_entry.mutable_verdict() = std::move(evaluation.verdict);
  }
  *pool_entry.mutable_memory() = std::move(evaluation.pool_state);
}

void Pools::Retry(const LogEntry& entry, absl::Time when) {
  const auto found = by_position_.find(PositionOf(entry.source, *entry.record));
  if (found != by_position_.end()) SetTimer(found->second, when);
}

void Pools::ForEachAfter(const std::string& position, const Visit& visit) const {
  for (auto next = by_position_.upper_bound(position); next != by_position_.end(); ++next) {
    const TrackedPool& pool = next->second;
    if (pool.object->pool_entry() != nullptr && IsPool(pool.object->record()) &&
        !visit(next->first, *pool.source, *pool.object))
      return;
  }
}

void Pools::SetTimer(TrackedPool& pool, absl::Time when) {
  timers_.erase({pool.recheck_at, &pool});
  pool.recheck_at = when;
  if (when != absl::InfiniteFuture()) timers_.emplace(when, &pool);
}

}  // namespace rollcall
