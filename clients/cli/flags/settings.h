#pragma once

#include <set>
#include <string>

#include "clients/cli/flags/command.h"

namespace rollcall::cli {

// Fills in each setting of `command` whose long name is not in `given`. For example, --max-waits
// comes from ROLLCALL_MAX_WAITS, or else from `max-waits` in the --config file. Returns
// INVALID_ARGUMENT if a required setting is missing or the file is invalid. Errors never quote a
// value, since it may contain a password.
absl::Status ApplySettings(const Command& command, const std::set<std::string>& given);

}  // namespace rollcall::cli
