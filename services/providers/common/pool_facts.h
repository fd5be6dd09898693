#pragma once

// The facts that a rule reports about a pool, apart from its findings and machines.

#include <optional>
#include <string>
#include <vector>

#include "services/fleet/object.h"

namespace rollcall {

struct VersionFacts {
  std::vector<std::string> desired;  // The version that each pool specifies.
  // Running versions that come from a status or a Node, and not from a machine.
  std::vector<std::string> reported;
  std::string control_plane;
  // Some part has no machines and reports no version, so only its spec says what it runs.
  bool unverified = false;
  // How many minor versions its machines may be behind the control plane.
  int max_skew = 3;
  // For a preflight check of a control plane, the versions of its cluster's other machines.
  std::vector<std::string> elsewhere;
  // For a fleet cluster whose distribution has versions of its own, the release that it has
  // completed and the one that it asks for.
  std::string release;
  std::string desired_release;
};

// What one pool adds to its cluster's capacity. Merging findings does not merge these.
struct CapacityFacts {
  std::vector<std::string> zones;  // The zones that the pool is configured for.
  std::string size;                // The instance type.
  std::optional<v1::Bounds> autoscaling;
  // The capacity in each zone, for a pool where it cannot be computed from its machines.
  std::optional<std::vector<v1::Share>> shares;
};

// The inputs of the stall timer and of rollout tracking.
struct TimingFacts {
  // A number that changes when the spec is edited, and at no other time.
  int64_t spec_revision = 0;
  // A number that changes when the provider reports progress that the machines do not show.
  int64_t progress_marker = 0;
  // When the pool last made progress, for a pool with no desired size to measure progress against.
  // A rule that sets this must count failed joins itself.
  std::optional<absl::Time> progressed_at;
  // The operation in progress, for a provider that reports one. KIND_UNSPECIFIED means that none is
  // in progress, even if work remains.
  std::optional<v1::Rollout::Kind> operation;
  // Set for a pool that has no spec, to a hash of each image that its machines run. Nothing says
  // why a machine of such a pool comes or goes, so only a change of image or version is a rollout.
  std::optional<std::vector<uint64_t>> images;
  // The controller has not yet acted on a spec change. No object records the time of that change.
  bool awaiting_controller = false;
  // The pool is queued behind this object, and counts as progressing while that object does.
  const Object* waits_for = nullptr;
  // The stall timeout, for a provider whose steps can take longer than the default allows.
  std::optional<absl::Duration> stall_after;
  // How long a requested change can take to appear in any object.
  absl::Duration settle_time;
  // Such a change would show only by comparison with an earlier state, which has not been seen.
  bool lacks_history = false;
  // When to evaluate again, because the findings will change even if no object does.
  absl::Time recheck_at = absl::InfiniteFuture();
};

}  // namespace rollcall
