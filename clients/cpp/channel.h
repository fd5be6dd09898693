#pragma once

#include <memory>
#include <vector>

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

  // A channel to the next of its addresses, in a random order. It is a channel of its own, and so
  // tries to connect at once, whatever became of the last. It pings, so that a service that has
  // gone quiet is noticed: within half a minute, or where there is another to try, within 5
  // seconds. A ping queues behind what is being sent, so one that `uploads` allows 15.
  std::shared_ptr<grpc::ChannelInterface> OpenChannel(bool uploads = false);

  // How many addresses it has, with its names as they last resolved.
  size_t size() const { return std::max(routes_.size(), addresses_.size()); }

  // Adds the token, if there is one.
  void Sign(grpc::ClientContext& context);

  // The status of a call, with gRPC's account of a failed connection put in plain words.
  absl::Status FromGrpc(const grpc::Status& status) const;

 private:
  absl::Status ReadToken();
  absl::Status ReadCertificates();

  struct Route {
    Address address;  // As given.
    std::string target;
  };

  void Resolve();

  ClientOptions options_;
  std::vector<Address> addresses_;
  std::vector<Route> routes_;
  std::string seed_;
  size_t next_route_ = 0;
  Address address_;  // That of the last channel.
  bool tls_ = false;
  std::string ca_;
  std::string certificate_;
  std::string key_;
};

// Stops gRPC's own logging, unless GRPC_VERBOSITY asks for it. Its errors come back as statuses.
void SilenceGrpcLog();

}  // namespace rollcall
