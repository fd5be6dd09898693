#pragma once

#include <memory>

#include "clients/cpp/channel.h"
#include "services/collector/sync_client.h"

namespace rollcall {

// Opens a Sync stream to the service. A failure to connect shows as a stream that has ended.
// `server` must outlive it.
std::unique_ptr<SyncStream> DialSync(Endpoint& server);

}  // namespace rollcall
