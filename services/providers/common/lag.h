#pragma once

#include <optional>
#include <string>

#include "services/fleet/view.h"
#include "services/providers/common/findings.h"

namespace rollcall {

// What a rule knows about a pool's lag, in addition to the versions in its findings.
struct LagEvidence {
  std::string pool_version;  // Considered together with the versions of its machines.
  // The pool reports the new version but its machines may not run it yet, so the lag continues.
  bool catching_up = false;
  // When the lag began, according to the provider. Unless `exact` is set, it may have begun
  // earlier.
  std::optional<absl::Time> since;
  bool exact = false;
  // How many minor versions a pool may be behind.
  int max_skew = 3;
};

// Returns the oldest of `pool_version` and the versions in `findings`.
std::string OldestVersion(const std::string& pool_version, const Findings& findings);

// Compares the pool's oldest version with `findings.versions.control_plane` and updates
// `findings.lag_state`. If the pool is behind, sets `findings.lag`, except for its cause, which the
// rule sets. A lag lasts until the pool catches up, even if either side is upgraded in between.
void ObserveLag(View& view, const Object& pool, const LagEvidence& evidence, Findings& findings);

// Returns "1 minor version", "a patch" or "a build", for example.
std::string FormatLagSize(const v1::Lag& lag);
// Returns text such as "the last 3 catch-ups took 2 days to 3 days". Empty if no earlier catch-up
// has a known duration.
std::string FormatEarlierCatchUps(const v1::Lag& lag);

}  // namespace rollcall
