#pragma once

// Findings that read the same whichever provider makes them.

#include <string>

#include "services/providers/common/findings.h"

namespace rollcall {

// Adds nothing unless the object is being deleted.
void ReportDeletion(const v1::Record& record, Findings& findings);

// Its controller has seen only generation `observed`; 0 if none.
void ReportUnobserved(const v1::Record& record, int64_t observed, Findings& findings);

// The file lacks `kind`, which `command` would save. That gives UNKNOWN, unless the findings so far
// show that the work is unfinished.
void ReportMissingFromFile(const v1::Record& record, Kind kind, std::string command,
                           Findings& findings);

// Reports a difference between the machines that are staying and the number wanted.
void ReportSize(const v1::Record& pool, Findings& findings);

}  // namespace rollcall
