#pragma once

#include <string>

#include <absl/status/statusor.h>

namespace rollcall {

struct Address {
  std::string host;  // An IPv6 address keeps its brackets.
  int port = 0;

  // "HOST:PORT" or "[IPV6]:PORT".
  static absl::StatusOr<Address> Parse(absl::string_view text);
  std::string ToString() const;
};

// Whether `host` is "localhost" or a loopback IP address. Does no DNS lookup.
bool IsLoopback(absl::string_view host);

}  // namespace rollcall
