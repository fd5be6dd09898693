#pragma once

#include <memory>

#include "services/collector/feed.h"
#include "services/providers/common/cloud.h"

namespace rollcall {

// Polls a cloud's API every `interval`, and for each confirmation round. With an infinite interval
// it polls only for rounds. It contacts nothing until it is started.
std::unique_ptr<Feed> NewPollingFeed(CloudApis apis, absl::Duration interval, const Clock& clock);

}  // namespace rollcall
