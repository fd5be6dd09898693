#pragma once

#include <memory>

#include "rollcall/client.h"
#include "services/common/address.h"

namespace grpc {
class ChannelInterface;
class ClientContext;
class Status;
}  // namespace grpc

namespace rollcall {

// The way to a service. Its files are read at each use; one that has stopped making sense, as in
// the middle of a renewal, counts as it last did. For one thread at a time.
class Endpoint {
 public:
  // INVALID_ARGUMENT if the options contradict each other, or a file is not what it should be.
  static absl::StatusOr<Endpoint> From(const ClientOptions& options);

  // A channel of its own, so that a new one tries to connect at once, whatever became of the last.
  // It pings, so that a dead service is noticed within half a minute.
  std::shared_ptr<grpc::ChannelInterface> OpenChannel();

  // Adds the token, if there is one.
  void Sign(grpc::ClientContext& context);

  // The status of a call, with gRPC's account of a failed connection put in plain words.
  absl::Status FromGrpc(const grpc::Status& status) const;

 private:
  absl::Status ReadToken();
  absl::Status ReadCertificates();

  ClientOptions options_;
  Address address_;
  bool tls_ = false;
  std::string authorities_;
  std::string certificate_;
  std::string key_;
};

// Stops gRPC's own logging, unless GRPC_VERBOSITY asks for it. Its errors come back as statuses.
void SilenceGrpcLog();

}  // namespace rollcall
