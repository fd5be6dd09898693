#pragma once

#include <string>

#include "services/dashboard/survey.h"
#include "services/web/web_server.h"

namespace rollcall {

// What the fleet page shows, as JSON: totals, sources, and one page of pools with those that need
// attention first. The request may have `q`, `state`, `source`, `show` and `page`.
std::string Overview(const Survey& survey, const WebRequest& request);

}  // namespace rollcall
