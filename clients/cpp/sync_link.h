#pragma once

#include <memory>

#include "services/collector/uplink.h"
#include "services/common/address.h"

namespace rollcall {

// Opens a Sync stream to the service. A failure to connect shows as a stream that has ended.
std::unique_ptr<Link> DialSync(const Address& server);

}  // namespace rollcall
