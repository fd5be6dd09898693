#pragma once

#include <set>
#include <string>

#include "clients/cli/flags/command.h"

namespace rollcall::cli {

// Fills in each setting of `command` whose long name is not among those `given`: --max-waits from
// ROLLCALL_MAX_WAITS, or else from `max-waits` in the file that --config names. INVALID_ARGUMENT
// for a required one that is nowhere, and for any fault in the file. No error quotes a value, which
// may hold a password.
absl::Status ApplySettings(const Command& command, const std::set<std::string>& given);

}  // namespace rollcall::cli
