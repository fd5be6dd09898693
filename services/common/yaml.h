#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

namespace rollcall {

struct YamlDocument {
  std::string json;
  int line = 0;  // The line on which the document starts, counting from 1.
};

// Converts each non-empty document of `yaml` to JSON, so that one reader handles both formats. Only
// plain integers, `true` and `false` become numbers and booleans: 1.30, 03:00 and 12e45678 stay
// strings. Aliases and merge keys are expanded, up to a size limit.
absl::StatusOr<std::vector<YamlDocument>> YamlToJson(const std::string& yaml);

}  // namespace rollcall
