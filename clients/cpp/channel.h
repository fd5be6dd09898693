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

// The addresses, TLS settings and token of a service. Certificate and token files are reread on
// each use. If one is invalid, as during a renewal, its last valid contents are used. Not
// thread-safe.
class Endpoint {
 public:
  // INVALID_ARGUMENT if the options conflict, or a file is unreadable or malformed.
  static absl::StatusOr<Endpoint> From(const ClientOptions& options);

  // Opens a channel to the next address, in random order. The channel shares no state with earlier
  // ones, so it connects without backoff. Keepalive pings detect an unresponsive service within 30
  // seconds, or within 5 if there is another address to try. `for_upload` raises the 5 to 15,
  // because a ping queues behind outgoing data.
  std::shared_ptr<grpc::ChannelInterface> OpenChannel(bool for_upload = false);

  // The number of addresses, as of the last DNS resolution.
  size_t size() const { return std::max(routes_.size(), addresses_.size()); }

  // Adds the bearer token, if there is one, to the call's metadata.
  void AddToken(grpc::ClientContext& context);

  // Converts the status of a call, and rewrites gRPC's connection errors to name the cause.
  absl::Status FromGrpc(const grpc::Status& status) const;

 private:
  absl::Status ReadToken();
  absl::Status ReadCertificates();

  struct Route {
    Address address;  // As configured, before DNS resolution.
    std::string target;
  };

  void Resolve();

  ClientOptions options_;
  std::vector<Address> addresses_;
  std::vector<Route> routes_;
  std::string seed_;
  size_t next_route_ = 0;
  Address address_;  // The address of the latest channel.
  bool tls_ = false;
  std::string ca_;
  std::string certificate_;
  std::string key_;
};

// Disables gRPC's logging unless GRPC_VERBOSITY is set. Its errors are still returned as statuses.
void SilenceGrpcLog();

}  // namespace rollcall
