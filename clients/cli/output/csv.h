#pragma once

// RFC 4180, with a row of headings. Times are UTC, and durations are seconds. A cell that a
// spreadsheet would take for a formula begins with an apostrophe.

#include <string>

#include "rollcall/v1/past.pb.h"

namespace rollcall::cli {

std::string RolloutsAsCsv(const v1::ListRolloutsResponse& response);
std::string WaitsAsCsv(const v1::ListWaitsResponse& response);

}  // namespace rollcall::cli
