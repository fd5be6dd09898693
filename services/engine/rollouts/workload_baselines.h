#pragma once

#include <map>
#include <string>
#include <vector>

#include <absl/container/flat_hash_set.h>

#include "rollcall/store.h"
#include "services/providers/common/providers.h"

namespace rollcall {

// How long after its end an upgrade or template change is still a pool's "last rollout".
inline constexpr absl::Duration kBaselineLifetime = absl::Hours(24);

// Notes in a pool's state which workloads were unavailable when its rollout began. It keeps its own
// list of them, so that no pool needs to be evaluated when a workload changes.
class WorkloadBaselines {
 public:
  explicit WorkloadBaselines(const Providers& providers) : providers_(providers) {}

  // Must be called for each delta.
  void Apply(const LogEntry& entry);
  // Call when every pool has been evaluated. Only then is it known that the deltas so far came
  // before any rollout that is still to be seen.
  void MarkEvaluated();

  // `before` and `after` are a pool's state around one evaluation, which read `sources`.
  void Update(const std::vector<std::string>& sources, const PoolState& before, absl::Time now,
              PoolState& after) const;

 private:
  const Providers& providers_;
  // The hashes of the unavailable workloads' uids, for each source that has any workload.
  std::map<std::string, absl::flat_hash_set<uint64_t>> unavailable_;
  absl::flat_hash_set<uint64_t> since_evaluation_;
};

}  // namespace rollcall
