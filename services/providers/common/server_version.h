#pragma once

// The API server's version is not a Kubernetes object. Rollcall wraps it in a synthetic one, so
// that it is watched, confirmed and recorded like any other.

#include <string>

#include "services/fleet/view.h"

namespace rollcall::nodes {

// Its payload is a nodes::ServerVersion.
inline constexpr Kind kServerVersion{"rollcall", "ServerVersion"};

v1::Record ServerVersionRecord(const std::string& version);
// The API server's version, as evidence that is checked for freshness. Empty if it is unavailable.
std::string ServerVersionOf(View& view);
// The API server's version, for explanations and lag. Empty if it is not known.
std::string PeekServerVersion(View& view);

// Returns the synthetic object as JSON, for a recording.
std::string ServerVersionObject(const std::string& version);

}  // namespace rollcall::nodes
