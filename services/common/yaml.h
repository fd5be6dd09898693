#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

namespace rollcall {

// The most values in one list, and the most documents in one file.
inline constexpr size_t kMaxListLength = 2'000'000;

struct YamlDocument {
  std::string json;
  int line = 0;  // The line on which the document starts, counting from 1.
  // The lines of the objects in a top-level list, or in the list under the top-level key `items`.
  std::vector<int> item_lines;
};

// Converts each non-empty document of `yaml` to JSON, so that one reader handles both formats. Only
// plain integers, `true` and `false` become numbers and booleans: 1.30, 03:00 and 12e45678 stay
// strings. Aliases and merge keys are expanded, up to a size limit. With `split_appended`, a
// top-level map that repeats its first key starts a new document, as when two outputs of
// `kubectl get -o yaml` share a file.
absl::StatusOr<std::vector<YamlDocument>> YamlToJson(const std::string& yaml,
                                                     bool split_appended = false);

}  // namespace rollcall
