#pragma once

#include <string>
#include <vector>

#include "clients/cli/flags/command.h"

namespace rollcall::cli {

// What the last of `words` could become, in the form that kubectl expects of a plugin: a line for
// each candidate, with a tab before its description, and then a line that says what else to do:
// ":0" offer files, ":4" nothing, ":6" nothing, and add no space. It reads no cluster.
std::string Complete(const Command& program, std::vector<std::string> words);

}  // namespace rollcall::cli
