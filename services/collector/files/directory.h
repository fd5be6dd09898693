#pragma once

#include <map>
#include <string>
#include <vector>

#include "services/common/documents.h"
#include "services/providers/common/providers.h"

namespace rollcall {

// The paths of the files that were not read, by the reason.
using SkippedFiles = std::map<std::string, std::vector<std::string>>;

// Reads files, and the YAML and JSON files under directories such as a must-gather. Within a
// directory, a file that has nothing for any provider is added to `skipped`. One that may have, but
// is damaged, is an error.
absl::StatusOr<std::vector<Document>> ReadInput(const std::vector<std::string>& paths,
                                                const Providers& providers, SkippedFiles& skipped);

// One line for each reason.
std::vector<std::string> DescribeSkippedFiles(const SkippedFiles& skipped);

}  // namespace rollcall
