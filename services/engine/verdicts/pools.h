#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "rollcall/clock.h"
#include "services/engine/replication/source_leases.h"
#include "services/engine/rollouts/machine_list.h"
#include "services/fleet/dependencies.h"
#include "services/fleet/fleet.h"
#include "services/providers/common/providers.h"

namespace rollcall {

struct Evaluation;

// Keeps the verdict and memory of every pool current, judging a pool again only when something
// that it read has changed or its timer is due. Only the replica that holds a source judges its
// pools.
class Pools {
 public:
  Pools(const Providers& providers, const SourceLeases& leases, const Clock& clock)
      : providers_(providers), leases_(leases), clock_(clock) {}

  // Must see each entry just after `fleet` has.
  void Apply(const Fleet& fleet, const LogEntry& entry);
  void Invalidate(const absl::flat_hash_set<Key>& changes);
  void InvalidateSource(const std::string& source);
  bool HasWork() const { return !dirty_.empty(); }
  // When a pool must next be judged although nothing has changed.
  absl::Time NextTimer() const {
    return timers_.empty() ? absl::InfiniteFuture() : timers_.begin()->first;
  }

  // Judges the pools that need it, or if they are many those that have waited longest. Returns
  // entries for what that changes: machines, verdicts, memories and rollouts.
  std::vector<LogEntry> EvaluateDue(absl::Time now);
  // Tries the pool of `entry` again later, because the entry could not be stored.
  void Retry(const LogEntry& entry, absl::Time when);

  // Visits the pools whose position is after `position`, in order, until `visit` returns false.
  using Visit = std::function<bool(const std::string& position, const Source&, const Object&)>;
  void ForEachAfter(const std::string& position, const Visit& visit) const;

 private:
  struct Tracked {
    const Source* source = nullptr;
    const Object* object = nullptr;
    absl::Time recheck_at = absl::InfiniteFuture();
    MachineListWriter machine_list;
    bool dirty = false;
    absl::Duration throttled_until = -absl::InfiniteDuration();  // By Clock::Elapsed().
  };

  void MarkDirty(Tracked& pool);
  // Returns how many machines it has looked at.
  size_t EvaluateOne(Tracked& pool, absl::Time now, std::vector<LogEntry>& entries);
  static void Log(Tracked& pool, Evaluation& evaluation, absl::Time now,
                  std::vector<LogEntry>& entries);
  void SetTimer(Tracked& pool, absl::Time when);

  const Providers& providers_;
  const SourceLeases& leases_;
  const Clock& clock_;
  std::map<std::string, Tracked> by_position_;
  // By source and uid.
  absl::flat_hash_map<std::pair<const Source*, Key>, std::map<std::string, Tracked>::iterator>
      by_object_;
  Dependencies<Tracked*> dependencies_;
  std::deque<Tracked*> dirty_;
  std::set<std::pair<absl::Time, Tracked*>> timers_;
};

}  // namespace rollcall
