#pragma once

#include <optional>
#include <string>

#include "services/fleet/view.h"
#include "services/providers/common/findings.h"

namespace rollcall {

// What a rule knows of a pool's lag, beyond the versions that are already in its findings.
struct LagEvidence {
  std::string pool_version;  // Counts beside those of its machines.
  // The pool claims the new version while its machines may not have it, so a lag does not end yet.
  bool catching_up = false;
  // When the provider's own records say that the lag began; or, if not `exact`, had begun.
  std::optional<absl::Time> since;
  bool exact = false;
  // How many minor versions a pool may be behind.
  int max_skew = 3;
};

// The lowest of the pool's own version and those in its findings.
std::string OldestVersion(const std::string& pool_version, const Findings& findings);

// Compares the pool's oldest version with `findings.control_plane_version`, moves its lag clock,
// and sets `findings.lag` if it is behind, leaving the cause to the rule. The clock runs until the
// pool is level, however often either side is upgraded meanwhile.
void ObserveLag(View& view, const Object& pool, const LagEvidence& evidence, Findings& findings);

// "1 minor version", "a patch", "a build".
std::string SizeOf(const v1::Lag& lag);
// "the last 3 catch-ups took 2 days to 3 days"; empty without earlier ones of known length.
std::string EarlierCatchUps(const v1::Lag& lag);

}  // namespace rollcall
