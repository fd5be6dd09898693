#pragma once

#include <string>
#include <vector>

#include "services/common/json.h"

namespace rollcall {

// For the small YAML or JSON files that people write for Rollcall itself. Errors are
// INVALID_ARGUMENT, and quote neither the path nor a value.

// The file's one document, which does not exist if the file has only comments.
absl::StatusOr<Json> ReadYamlFile(const std::string& path, JsonParser& parser);

// A key that is misspelt must not pass for one that was left out.
absl::Status CheckKeys(const Json& object, const std::vector<std::string>& known);

// A list's items, or a lone value.
std::vector<std::string> TextsOf(const Json& value);

// `path` as it is meant in `file`: if relative, then to that file's folder.
std::string ResolveRelativeTo(const std::string& file, const std::string& path);

}  // namespace rollcall
