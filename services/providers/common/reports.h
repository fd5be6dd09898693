#pragma once

// Findings that have the same wording for every provider.

#include <string>

#include "services/providers/common/findings.h"

namespace rollcall {

// Reports that the object is being deleted, if it is.
void ReportDeletion(const v1::Record& record, Findings& findings);

// Reports that the object's controller has only observed generation `observed` (0 for none).
void ReportGenerationNotObserved(const v1::Record& record, int64_t observed, Findings& findings,
                                 absl::string_view also_check = "");

// Reports that the file has no objects of `kind`, with `command` as the hint for saving them. This
// gives UNKNOWN, unless another finding already blocks, in which case it is a warning.
void ReportMissingFromFile(const v1::Record& record, Kind kind, std::string command,
                           Findings& findings);

// Declares `finding` an effect of any problem with the pool's machines or their number. This is for
// a finding that comes from a summary in a status.
Finding& ExplainedByMachines(Finding& finding);

// Reports a difference between the desired size and the number of machines not being deleted.
void ReportSize(const v1::Record& pool, Findings& findings);

// For a preflight check, warns if a pool of `size` machines has reached its autoscaler's `max`,
// which is 0 if there is none.
void CheckRoomToSurge(const v1::Record& pool, int size, int max, Findings& findings);

}  // namespace rollcall
