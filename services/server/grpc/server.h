#pragma once

#include <memory>

#include "services/common/address.h"
#include "services/common/tls_files.h"
#include "services/engine/service.h"
#include "services/server/auth/authorizer.h"

namespace rollcall {

struct ServerOptions {
  Address address;  // Port 0 picks a free one.
  TlsFiles tls;     // Its CA verifies client certificates.
  bool require_client_certificate = false;
  // Allows listening on a non-loopback address without TLS or without access control.
  bool insecure = false;
  size_t max_watches = 10'000;
  size_t max_requests_per_second = Authorizer::kDefaultRequestsPerSecond;  // For each grant.
};

// Serves FleetService, CollectorService, health and reflection. An open call does not occupy a
// thread.
class Server {
 public:
  // `service` must outlive the server. With no `grants`, there is no access control.
  static absl::StatusOr<std::unique_ptr<Server>> Start(
      Service& service, const ServerOptions& options, std::unique_ptr<GrantStore> grants = nullptr);

  // Ends every call with UNAVAILABLE, so that clients retry.
  virtual ~Server() = default;

  virtual const Address& address() const = 0;
  virtual Authorizer& authorizer() = 0;
};

// Rejects a non-loopback `address` without access control, unless `options.insecure` is set.
absl::Status CheckExposure(const Address& address, const ServerOptions& options,
                           bool has_access_control);

// Runs the checks of Server::Start that need only `options`, so that they can fail before anything
// is opened.
absl::Status CheckServerOptions(const ServerOptions& options);

}  // namespace rollcall
