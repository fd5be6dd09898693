#pragma once

#include <memory>

#include "services/common/address.h"

namespace grpc {
class ChannelInterface;
class Status;
}  // namespace grpc

namespace rollcall {

// A channel of its own, so that a new one tries to connect at once, whatever became of the last. It
// pings, so that a dead service is noticed within half a minute.
std::shared_ptr<grpc::ChannelInterface> OpenChannel(const Address& server);

// The status of a call, with gRPC's account of a failed connection put in plain words.
absl::Status FromGrpc(const grpc::Status& status, const Address& server);

// Stops gRPC's own logging, unless GRPC_VERBOSITY asks for it. Its errors come back as statuses.
void SilenceGrpcLog();

}  // namespace rollcall
