#pragma once

#include <string>
#include <vector>

#include "clients/cli/flags/command.h"

namespace rollcall::cli {

// Returns the completions of the last of `words`, in the format that kubectl expects from a plugin.
// Each candidate has a line, with a tab before its description. The last line is a directive: ":0"
// also completes file names, ":4" does not, and ":6" does not and adds no trailing space. Never
// contacts a cluster.
std::string Complete(const Command& program, std::vector<std::string> words);

}  // namespace rollcall::cli
