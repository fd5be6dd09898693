#pragma once

#include <optional>
#include <string>

#include "services/common/http/server.h"

namespace rollcall {

// Returns the embedded file from page/ at `path`, or index.html if `path` is a view's route.
std::optional<WebReply> FindAsset(const std::string& path);

}  // namespace rollcall
