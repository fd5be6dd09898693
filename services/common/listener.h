#pragma once

#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "services/common/address.h"

namespace rollcall {

// Accepts TCP connections on a thread of its own. While the process is short of file descriptors it
// refuses new connections and logs why, and it recovers when some are freed. The listeners of gRPC
// and httplib stop for good instead.
class Listener {
 public:
  // Takes ownership of a connected, non-blocking socket. Must not block.
  using Handler = std::function<void(int socket)>;

  // Binds every IP address of `address.host`. `flag` is named in the error.
  static absl::StatusOr<std::unique_ptr<Listener>> Bind(Address address, absl::string_view flag);
  ~Listener();

  // Has the port that was chosen, if 0 was requested.
  const Address& address() const { return address_; }

  // Connections never take the last `reserved_descriptors` that the process may open.
  void Start(int reserved_descriptors, Handler handler);

 private:
  explicit Listener(Address address) : address_(std::move(address)) {}
  void Run(int reserved_descriptors, const Handler& handler) const;

  Address address_;
  std::vector<int> sockets_;
  std::thread thread_;
};

// Raises the soft limit on open files to the hard limit.
void RaiseDescriptorLimit();

}  // namespace rollcall
