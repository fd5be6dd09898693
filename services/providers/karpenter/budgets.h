#pragma once

#include <absl/time/time.h>

#include "karpenter/payload.pb.h"

namespace rollcall::karpenter {

// How many of a pool's Nodes its budgets let be disrupted or unready at once.
struct Allowance {
  const Budget* tightest = nullptr;  // Null if none is active.
  int nodes = 0;
  absl::Time until = absl::InfiniteFuture();        // When the tightest ends, if it does.
  absl::Time next_change = absl::InfiniteFuture();  // When any begins or ends.
};

// `nodes` is how many initialized Nodes the pool has. A budget that does not parse allows none, as
// in Karpenter.
Allowance AllowanceOf(const NodePool& pool, int nodes, absl::Time now);

}  // namespace rollcall::karpenter
