#pragma once

#include "services/providers/common/providers.h"

namespace rollcall {

// Adds a cause of UNKNOWN if what `scope` holds cannot be relied on, and returns how well it is
// seen. A kind that is not installed, or not in the file, is reliably empty.
Freshness CheckScope(const Source& source, const Scope& scope, const Providers& providers,
                     absl::Time now, Findings& findings);

// Adds a cause of UNKNOWN if a cloud zone in `location`, or any if that is empty, did not answer.
void CheckLocation(const Source& source, const std::string& location, Findings& findings);

// Warns callers of a service whose source is a file.
void WarnIfRecorded(const Source& source, Findings& findings);

// Does what CheckScope() does for everything that a rule has read, and returns the time of the
// oldest evidence. Where evidence is absent, not merely old, the rule's own findings mean nothing
// and are dropped.
absl::Time CheckEvidence(const View& view, const Providers& providers, Findings& findings);

}  // namespace rollcall
