#pragma once

#include <optional>
#include <string>

#include "services/common/http/server.h"

namespace rollcall {

// One of the files in page/, or for the path of a view, the page itself.
std::optional<WebReply> FindAsset(const std::string& path);

}  // namespace rollcall
