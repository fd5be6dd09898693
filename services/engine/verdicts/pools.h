#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "rollcall/clock.h"
#include "services/engine/replication/source_leases.h"
#include "services/engine/rollouts/machine_list.h"
#include "services/engine/rollouts/workload_baselines.h"
#include "services/fleet/dependencies.h"
#include "services/fleet/fleet.h"
#include "services/providers/common/providers.h"

namespace rollcall {

struct Evaluation;

// Keeps every pool's cached verdict and PoolState current. A pool is re-evaluated only when one of
// its inputs changes or its timer is due, and only on the replica that holds its source's lease.
class Pools {
 public:
  Pools(const Providers& providers, const SourceLeases& leases, const Clock& clock)
      : providers_(providers), leases_(leases), clock_(clock), baselines_(providers) {}

  // Must be called for each new entry, right before it is applied to the fleet. If it replaces a
  // state of its object that no evaluation has seen, checks that state for a relapse.
  void SampleBefore(const LogEntry& entry);
  // Must be called for each entry, right after it is applied to `fleet`.
  void Apply(const Fleet& fleet, const LogEntry& entry);
  void Invalidate(const absl::flat_hash_set<Key>& changes);
  void InvalidateSource(const std::string& source);
  bool HasWork() const { return !dirty_.empty(); }
  // The earliest time at which a pool must be re-evaluated even if nothing changes.
  absl::Time NextTimer() const {
    return timers_.empty() ? absl::InfiniteFuture() : timers_.begin()->first;
  }

  // Evaluates the pools that are due, longest-waiting first, within a time budget. Returns log
  // entries for the machine lists, verdicts, pool states and rollouts that changed.
  std::vector<LogEntry> EvaluateDue(absl::Time now);
  // Schedules the pool of `entry` for re-evaluation, because the entry could not be stored.
  void Retry(const LogEntry& entry, absl::Time when);

  // Visits the pools whose position is after `position`, in order, until `visit` returns false.
  using Visit = std::function<bool(const std::string& position, const Source&, const Object&)>;
  // Fleet clusters are left out.
  void ForEachAfter(const std::string& position, const Visit& visit) const;

 private:
  struct TrackedPool {
    const Source* source = nullptr;
    const Object* object = nullptr;
    absl::Time recheck_at = absl::InfiniteFuture();
    MachineListWriter machine_list;
    bool dirty = false;
    absl::Duration throttled_until = -absl::InfiniteDuration();  // A reading of Clock::Elapsed().
    absl::Duration evaluated_at = -absl::InfiniteDuration();
    bool is_throttled = false;  // It was due, and has been put off.
    int64_t deltas_seen = 0;    // The value of `deltas_` at its last evaluation or sample.
    // Set if a sample has changed the soak, until that is stored.
    std::unique_ptr<v1::SoakHistory> unstored_soak;
  };

  void Sample(TrackedPool& pool);
  void MarkDirty(TrackedPool& pool);
  void SetThrottled(TrackedPool& pool, bool is_throttled);
  // The earliest time at which the pool may be evaluated, as a reading of Clock::Elapsed().
  absl::Duration ThrottledUntil(const TrackedPool& pool, absl::Duration now) const;
  // Returns the number of machines evaluated.
  size_t EvaluateOne(TrackedPool& pool, absl::Time now, std::vector<LogEntry>& entries);
  static void AppendEntries(TrackedPool& pool, Evaluation& evaluation, absl::Time now,
                            std::vector<LogEntry>& entries);
  void SetTimer(TrackedPool& pool, absl::Time when);

  const Providers& providers_;
  const SourceLeases& leases_;
  const Clock& clock_;
  WorkloadBaselines baselines_;
  std::map<std::string, TrackedPool> by_position_;
  // By source and uid.
  absl::flat_hash_map<std::pair<const Source*, Key>, std::map<std::string, TrackedPool>::iterator>
      by_object_;
  Dependencies<TrackedPool*> dependencies_;
  std::deque<TrackedPool*> dirty_;
  std::set<std::pair<absl::Time, TrackedPool*>> timers_;
  size_t throttled_ = 0;
  // Until then, clusters in mid-rollout have used up their share of the time.
  absl::Duration clusters_limited_until_ = -absl::InfiniteDuration();
  int64_t deltas_ = 0;
  int64_t deltas_before_step_ = 0;
  // The value of `deltas_` after each object's last change, while some pool may not have seen it.
  absl::flat_hash_map<Key, int64_t> changed_at_;
  size_t machines_sampled_ = 0;  // In this step.
};

}  // namespace rollcall
