#pragma once

#include <string>

#include "services/common/http/credentials.h"
#include "services/common/json.h"

namespace rollcall::gke {

// Returns the way to get access tokens that a Google credentials file describes. If `endpoint` is
// not empty, it replaces the file's token endpoint. Any failure is INVALID_ARGUMENT.
absl::StatusOr<TokenCache::Flow> ReadCredentialsFile(const Json& file, const std::string& endpoint);

}  // namespace rollcall::gke
