#include "services/common/address.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <arpa/inet.h>

#include "services/common/status_macros.h"

namespace rollcall {

absl::StatusOr<Address> Address::Parse(absl::string_view text) {
  const size_t colon = text.rfind(':');
  Address address{.host = std::string(text.substr(0, colon))};
  const std::string& host = address.host;
  const bool bracketed = absl::StartsWith(host, "[") && absl::EndsWith(host, "]");
  const bool named = !host.empty() && std::all_of(host.begin(), host.end(), [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '_';
  });
  if (colon == absl::string_view::npos || !(bracketed || named) ||
      !absl::SimpleAtoi(text.substr(colon + 1), &address.port) || address.port < 0 ||
      address.port > 65535) {
    return InvalidArgument("'", text, "' is not an address; write HOST:PORT, like 127.0.0.1:7655");
  }
  return address;
}

std::string Address::ToString() const { return absl::StrCat(host, ":", port); }

bool IsLoopback(absl::string_view host) {
  const std::string bare(absl::StripSuffix(absl::StripPrefix(host, "["), "]"));
  in_addr v4{};
  in6_addr v6{};
  if (inet_pton(AF_INET, bare.c_str(), &v4) == 1) return ntohl(v4.s_addr) >> 24U == 127;
  if (inet_pton(AF_INET6, bare.c_str(), &v6) == 1) return IN6_IS_ADDR_LOOPBACK(&v6);
  return absl::EqualsIgnoreCase(bare, "localhost");
}

}  // namespace rollcall
