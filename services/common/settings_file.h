#pragma once

#include <string>
#include <vector>

#include "services/common/json.h"

namespace rollcall {

// Helpers for Rollcall's own YAML or JSON settings files. Errors are INVALID_ARGUMENT, and quote
// neither the path nor any value.

// Reads the file's single document. If the file has only comments, exists() is false on the result.
absl::StatusOr<Json> ReadYamlFile(const std::string& path, JsonParser& parser);

// Fails on any key that is not in `known`, so that a misspelt key is not silently ignored.
absl::Status CheckKeys(const Json& object, const std::vector<std::string>& known);

// The non-empty strings in a list. A single value is treated as a list of one.
std::vector<std::string> AsStringList(const Json& value);

// Resolves a relative `path` against the directory that contains `file`.
std::string ResolveRelativeTo(const std::string& file, const std::string& path);

}  // namespace rollcall
