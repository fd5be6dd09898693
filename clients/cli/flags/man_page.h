#pragma once

#include <string>

#include "clients/cli/flags/command.h"

namespace rollcall::cli {

// rollcall(1), in roff.
std::string ManPage(const Command& program);

}  // namespace rollcall::cli
