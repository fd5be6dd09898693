#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

namespace rollcall {

struct YamlDocument {
  std::string json;
  int line = 0;  // Where it begins, from 1.
};

// Each non-empty document of `yaml` as JSON, so that one reader serves both formats. Only plain
// integers and `true` and `false` lose their quotes: 1.30, 03:00 and 12e45678 stay as written.
// Aliases and merge keys are expanded, up to a limit.
absl::StatusOr<std::vector<YamlDocument>> YamlToJson(const std::string& yaml);

}  // namespace rollcall
