#pragma once

// The GKE rules, which docs/providers/gke.md describes.

#include <string>

#include "gke/payload.pb.h"
#include "services/fleet/view.h"
#include "services/providers/common/findings.h"
#include "services/providers/gke/codes.h"
#include "services/providers/gke/kinds.h"

namespace rollcall::gke {

// Whether the rule for some pool reads this Node.
bool IsPoolNode(View& view, const Object& node);

Findings JudgeCluster(View& view, const Object& cluster);
Findings JudgeNodePool(View& view, const Object& pool);

// ---- lag_cause.cc

// The command that upgrades the pool to its control plane's version now; empty on Autopilot.
std::string UpgradeCommand(const Object& cluster, const Object& pool);

// Whether the maintenance policy keeps GKE from upgrading nodes at this time.
bool PolicyForbids(const Cluster& cluster, bool minor_upgrade, absl::Time now);

// Reports why a lagging pool is not being upgraded, and the earliest time that it may be. Requires
// `findings.lag` to be set.
void ExplainLag(const Object& cluster, const Object& pool, absl::Time now, Findings& findings);

// For a preflight check, reports the exclusions that forbid an upgrade to `version` at this time.
// An empty `version` stands for any.
void CheckExclusions(const Object& cluster, const std::string& version, absl::Time now,
                     Findings& findings);

}  // namespace rollcall::gke
