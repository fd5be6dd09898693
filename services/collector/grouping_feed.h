#pragma once

#include <memory>
#include <string>

#include "services/collector/feed.h"
#include "services/providers/common/providers.h"

namespace rollcall {

// Passes on what `feed` sees, and adds the node groups. No API has those: one exists for as long as
// a Node carries its name in `pool_label`, or else in one of the providers' labels.
std::unique_ptr<Feed> WithNodeGroups(std::unique_ptr<Feed> feed, const Providers& providers,
                                     const std::string& pool_label = "");

}  // namespace rollcall
