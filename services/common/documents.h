#pragma once

#include <functional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

namespace rollcall {

// One top-level value of a file.
struct Document {
  std::string origin;  // "file:line", for errors.
  std::string json;
};

// Splits `text` into consecutive JSON values or YAML documents. Skips the warnings that kubectl
// prints above its output. Fails if there is no value, or one is truncated.
absl::StatusOr<std::vector<Document>> SplitDocuments(const std::string& name,
                                                     absl::string_view text);

// The same for files, in order; "-" is standard input. Any failure is INVALID_ARGUMENT.
absl::StatusOr<std::vector<Document>> ReadDocuments(const std::vector<std::string>& paths);

// Shifts every RFC 3339 time in the document, so that a recording can be played as if it were live.
void ShiftTimes(Document& document, const std::function<absl::Time(absl::Time)>& shift);

}  // namespace rollcall
