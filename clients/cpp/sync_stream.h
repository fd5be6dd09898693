#pragma once

#include <memory>

#include "clients/cpp/channel.h"
#include "services/collector/sync_client.h"

namespace rollcall {

// Opens a Sync stream to the service. If the connection fails, the stream ends and Finish() returns
// the error. `server` must outlive the stream.
std::unique_ptr<SyncStream> DialSync(Endpoint& server);

}  // namespace rollcall
