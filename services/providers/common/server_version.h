#pragma once

// The API server's release is no object, and is made into one so that it is watched, confirmed and
// recorded like the rest.

#include <string>

#include "services/fleet/records.h"

namespace rollcall::nodes {

// Its payload is a nodes::ServerVersion.
inline constexpr Kind kServerVersion{"rollcall", "ServerVersion"};

v1::Record ServerVersionRecord(const std::string& version);
// The same as JSON, for a recording.
std::string ServerVersionObject(const std::string& version);

}  // namespace rollcall::nodes
