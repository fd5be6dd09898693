#pragma once

#include "services/providers/common/providers.h"

namespace rollcall {

// Adds an UNKNOWN finding if the objects in `scope` cannot be relied on, and returns the scope's
// freshness. A kind that is not installed, or not in the file, is reliably empty.
Freshness CheckScope(const Source& source, const Scope& scope, const Providers& providers,
                     absl::Time now, Findings& findings);

// Adds an UNKNOWN finding if `location` is not watched, and one for each unreachable cloud zone in
// it. An empty `location` matches every zone.
void CheckLocation(const Source& source, const Scope& scope, const std::string& location,
                   Findings& findings);

// Adds an UNKNOWN finding if a cloud failed to describe `scope.cluster`, or its pool `pool`. An
// empty name matches any.
void CheckUnread(const Source& source, const Scope& scope, const std::string& pool,
                 Findings& findings);

// For a cloud's cluster or pool, runs CheckLocation() and CheckUnread().
void CheckCloudEvidence(const Source& source, const v1::Record& record, Findings& findings);

// Completes a finding that says that the source's collector was not heard. If the service itself is
// the cause, says so; `otherwise` is the hint if not.
Finding& ExplainNoContact(const Source& source, const char* otherwise, Finding& finding);

// Adds a warning if the service's source is replayed from a file.
void WarnIfRecorded(const Source& source, Findings& findings);

// Runs CheckScope() on everything that a rule has read, and returns the time of the oldest
// evidence. If evidence is missing, and not merely old, the rule's own findings are meaningless and
// are dropped.
absl::Time CheckEvidence(const View& view, const Providers& providers, Findings& findings);

// Warns of the evidence that the collector which wrote `record` did not read.
void WarnIfFromOlderCollector(const v1::Record& record, const Providers& providers,
                              Findings& findings);

}  // namespace rollcall
