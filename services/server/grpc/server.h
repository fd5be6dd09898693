#pragma once

#include <memory>

#include "services/common/address.h"
#include "services/common/tls_files.h"
#include "services/engine/service.h"
#include "services/server/auth/authorizer.h"

namespace rollcall {

struct ServerOptions {
  Address address;  // Port 0 picks a free one.
  TlsFiles tls;     // Its authorities are those of client certificates.
  bool require_client_certificate = false;
  // Allows an address that is not loopback without both TLS and access control.
  bool insecure = false;
  size_t max_watches = 10'000;
};

// Serves FleetService, CollectorService, health and reflection. No call holds a thread.
class Server {
 public:
  // `service` must outlive the server. With no `grants`, there is no access control.
  static absl::StatusOr<std::unique_ptr<Server>> Start(
      Service& service, const ServerOptions& options, std::unique_ptr<GrantStore> grants = nullptr);

  // Ends every call with UNAVAILABLE, so that clients try again.
  virtual ~Server() = default;

  virtual const Address& address() const = 0;
  virtual Authorizer& authorizer() = 0;
};

// Whether a service may listen on `address`, which is not so for the network without access
// control.
absl::Status CheckExposure(const Address& address, const ServerOptions& options, bool guarded);

// What Server::Start would refuse in `options` alone, before anything has been opened.
absl::Status CheckServerOptions(const ServerOptions& options);

}  // namespace rollcall
