#pragma once

#include "clients/cli/output/document.h"

namespace rollcall::cli {

Document PostMortemDocument(const v1::PostMortem& report);

}  // namespace rollcall::cli
