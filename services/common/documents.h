#pragma once

#include <functional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

namespace rollcall {

// One top-level value of a file.
struct Document {
  std::string file;
  int64_t line = 0;
  std::string json;
  std::vector<int> item_lines;  // As in YamlDocument. Empty if the file is JSON.

  // These return "file:line", for errors.
  std::string Origin() const;
  std::string OriginOfItem(size_t index) const;
  std::string OriginOfSyntaxError() const;
};

// Splits `text` into consecutive JSON values or YAML documents. Skips the warnings that kubectl
// prints above its output. Fails if there is no value, if one is truncated, or if kubectl printed
// an error.
absl::StatusOr<std::vector<Document>> SplitDocuments(const std::string& name,
                                                     absl::string_view text);

// The same for files, in order; "-" is standard input. Any failure is INVALID_ARGUMENT.
absl::StatusOr<std::vector<Document>> ReadDocuments(const std::vector<std::string>& paths);

// Shifts every RFC 3339 time in the document, so that a recording can be played as if it were live.
void ShiftTimes(Document& document, const std::function<absl::Time(absl::Time)>& shift);

}  // namespace rollcall
