#pragma once

// Chooses a proxy as Go programs such as kubectl do. libcurl's rules differ: it obeys ALL_PROXY,
// and does not understand ports or "*." in NO_PROXY.

#include <string>

#include "services/common/http/client.h"

namespace rollcall {

// The proxy for `url` according to HTTPS_PROXY, HTTP_PROXY and NO_PROXY, in upper or else lower
// case, spelled for libcurl. Empty means none.
std::string ProxyFromEnvironment(const Url& url);

// Whether `url` bypasses the proxy, given this value of NO_PROXY. Loopback always does.
bool BypassesProxy(const Url& url, absl::string_view no_proxy);

}  // namespace rollcall
