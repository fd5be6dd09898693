#pragma once

#include <absl/time/time.h>

#include "karpenter/payload.pb.h"

namespace rollcall::karpenter {

// How many of a pool's Nodes its disruption budgets allow to be disrupted or unready at once.
struct Allowance {
  const Budget* tightest = nullptr;  // The most restrictive active budget; null if none is active.
  int nodes = 0;
  absl::Time until = absl::InfiniteFuture();        // When `tightest` ends, if it does.
  absl::Time next_change = absl::InfiniteFuture();  // When any budget next starts or ends.
};

// `nodes` is the number of initialized Nodes in the pool. As in Karpenter, a budget that does not
// parse allows no disruption.
Allowance AllowanceOf(const NodePool& pool, int nodes, absl::Time now);

}  // namespace rollcall::karpenter
