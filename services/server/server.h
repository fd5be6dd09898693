#pragma once

#include <memory>

#include "services/common/address.h"
#include "services/engine/service.h"

namespace rollcall {

// Serves FleetService, CollectorService, health and reflection. No call holds a thread.
class Server {
 public:
  // Port 0 picks a free one. An address that is not loopback is refused, since calls are neither
  // encrypted nor authenticated. `service` must outlive the server.
  static absl::StatusOr<std::unique_ptr<Server>> Start(Service& service, const Address& address);

  // Ends every call with UNAVAILABLE, so that clients try again.
  virtual ~Server() = default;

  virtual const Address& address() const = 0;
};

// What Server::Start would say of `address`, before anything has been opened.
absl::Status CheckListenAddress(const Address& address);

}  // namespace rollcall
