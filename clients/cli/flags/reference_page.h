#pragma once

#include <string>

#include "clients/cli/flags/command.h"

namespace rollcall::cli {

// docs/reference/commands.md, in Markdown.
std::string ReferencePage(const Command& program);

}  // namespace rollcall::cli
