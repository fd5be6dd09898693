#pragma once

#include <memory>
#include <string>

#include "services/collector/feed.h"
#include "services/providers/common/providers.h"

namespace rollcall {

// Wraps `feed` and adds node groups, which no API serves. A group exists as long as some Node has
// its name in `pool_label`, or otherwise in one of the providers' pool labels.
std::unique_ptr<Feed> WithNodeGroups(std::unique_ptr<Feed> feed, const Providers& providers,
                                     const std::string& pool_label = "");

}  // namespace rollcall
