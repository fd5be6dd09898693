#pragma once

#include <map>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>

namespace rollcall::fuzz {

// Takes any bytes, and returns whether they were accepted. Aborts if an invariant is violated.
using Target = bool (*)(absl::string_view input);

const std::map<std::string, Target>& Targets();

// Inputs that the target accepts, to start from.
std::vector<std::string> SeedsOf(const std::string& target);

}  // namespace rollcall::fuzz
