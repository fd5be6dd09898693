#pragma once

// The GKE rules. docs/providers/gke.md says the same in words.

#include <string>

#include "gke/payload.pb.h"
#include "services/fleet/view.h"
#include "services/providers/common/findings.h"
#include "services/providers/gke/codes.h"
#include "services/providers/gke/kinds.h"

namespace rollcall::gke {

// Whether the rule for some pool reads this Node.
bool CountsNode(View& view, const Object& node);

Findings JudgeCluster(View& view, const Object& cluster);
Findings JudgeNodePool(View& view, const Object& pool);

// ---- lag_cause.cc

// "gkenodepool/CLUSTER/POOL".
std::string NameOf(const Object& pool);

// The command that upgrades the pool to its control plane's version now; empty on Autopilot.
std::string UpgradeCommand(const Object& cluster, const Object& pool);

// Whether the maintenance policy keeps GKE from upgrading nodes at this time.
bool PolicyForbids(const Cluster& cluster, bool minor_upgrade, absl::Time now);

// Says why a pool that has `findings.lag`, and is not being upgraded, has not moved, and when it
// may.
void ExplainLag(const Object& cluster, const Object& pool, absl::Time now, Findings& findings);

}  // namespace rollcall::gke
