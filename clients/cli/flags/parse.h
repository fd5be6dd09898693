#pragma once

#include <string>
#include <vector>

#include "clients/cli/flags/command.h"

namespace rollcall::cli {

// What a command line asks for: a command to run, or else text to print, such as help.
struct Invocation {
  const Command* command = nullptr;
  std::string text;
};

// Fills in the options of the command in `program` that `arguments` name. They come without the
// program's name, which help shows as `program_name`. Any failure is INVALID_ARGUMENT.
absl::StatusOr<Invocation> ParseCommandLine(const Command& program,
                                            std::vector<std::string> arguments,
                                            const std::string& program_name = "rollcall");

}  // namespace rollcall::cli
