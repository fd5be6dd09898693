#include "services/common/http/proxy.h"

#include <array>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <arpa/inet.h>

#include "services/common/address.h"
#include "services/common/files.h"

namespace rollcall {
namespace {

// The 4 or 16 bytes of an IP address, or an empty string if `text` is not one.
std::string ParseIp(absl::string_view text) {
  const std::string bare(absl::StripSuffix(absl::StripPrefix(text, "["), "]"));
  std::array<char, 16> bytes{};
  if (inet_pton(AF_INET, bare.c_str(), bytes.data()) == 1) return {bytes.data(), 4};
  return {bytes.data(), inet_pton(AF_INET6, bare.c_str(), bytes.data()) == 1 ? bytes.size() : 0};
}

bool IsInNetwork(const std::string& ip, absl::string_view cidr) {
  const std::pair<absl::string_view, absl::string_view> parts = absl::StrSplit(cidr, '/');
  const std::string network = ParseIp(parts.first);
  size_t bits = 0;
  if (ip.empty() || network.size() != ip.size() || !absl::SimpleAtoi(parts.second, &bits) ||
      bits > 8 * ip.size())
    return false;
  for (size_t bit = 0; bit < bits; ++bit) {
    if (((ip[bit / 8] ^ network[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

bool Matches(absl::string_view entry, const Url& url) {
  const std::string host = absl::AsciiStrToLower(url.host);
  const std::string ip = ParseIp(host);
  if (entry == "*") return true;
  if (absl::StrContains(entry, '/')) return IsInNetwork(ip, entry);
  if (const size_t colon = entry.rfind(':');
      colon != absl::string_view::npos && ParseIp(entry).empty()) {
    if (entry.substr(colon + 1) != url.port) return false;
    entry = entry.substr(0, colon);
  }
  if (!ip.empty() || entry.empty()) return !ip.empty() && ParseIp(entry) == ip;
  if (absl::StartsWith(entry, "*.")) entry.remove_prefix(1);
  return absl::StartsWith(entry, ".")
             ? absl::EndsWith(host, entry)
             : host == entry || absl::EndsWith(host, absl::StrCat(".", entry));
}

std::string InEitherCase(const std::string& name) {
  const std::string value = Environment(name.c_str());
  return value.empty() ? Environment(absl::AsciiStrToLower(name).c_str()) : value;
}

}  // namespace

bool BypassesProxy(const Url& url, absl::string_view no_proxy) {
  const std::vector<std::string> entries = absl::StrSplit(absl::AsciiStrToLower(no_proxy), ',');
  return IsLoopback(url.host) || absl::c_any_of(entries, [&url](const std::string& entry) {
           return Matches(absl::StripAsciiWhitespace(entry), url);
         });
}

std::string ProxyFromEnvironment(const Url& url) {
  std::string proxy = InEitherCase(url.scheme == "https" ? "HTTPS_PROXY" : "HTTP_PROXY");
  if (proxy.empty() || BypassesProxy(url, InEitherCase("NO_PROXY"))) return "";
  // Go lets a SOCKS proxy resolve names.
  if (absl::StartsWith(proxy, "socks5://")) proxy.insert(6, "h");
  return absl::StrContains(proxy, "://") ? proxy : "http://" + proxy;
}

}  // namespace rollcall
