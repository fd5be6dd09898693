#include "clients/cpp/channel.h"

#include <map>
#include <set>

#include <absl/algorithm/container.h>
#include <absl/hash/hash.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <grpc/support/log.h>
#include <grpcpp/client_context.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <netdb.h>

#include "services/common/files.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/tls_files.h"

namespace rollcall {
namespace {

std::string DnsTarget(const Address& address) { return "dns:///" + address.ToString(); }

// Returns one gRPC target for each IP address of the host. Given a name, gRPC would always use its
// first address, and wait a long time if that one is unresponsive. A proxy needs the name, though.
std::vector<std::string> TargetsOf(const Address& address) {
  const bool has_proxy =
      absl::c_any_of(std::array{"grpc_proxy", "https_proxy", "http_proxy"},
                     [](const char* variable) { return !Environment(variable).empty(); });
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (has_proxy || IsLoopback(address.host) ||
      getaddrinfo(address.host.c_str(), nullptr, &hints, &found) != 0)
    return {DnsTarget(address)};
  // One IPv4 and one IPv6 address count as a single replica, and gRPC picks the family that works.
  std::map<int, std::set<std::string>> families;
  for (const addrinfo* next = found; next != nullptr; next = next->ai_next) {
    std::array<char, NI_MAXHOST> host{};
    if (getnameinfo(next->ai_addr, next->ai_addrlen, host.data(), host.size(), nullptr, 0,
                    NI_NUMERICHOST) != 0)
      continue;
    const bool v6 = next->ai_family == AF_INET6;
    families[next->ai_family].insert(
        absl::StrCat(v6 ? "ipv6:[" : "ipv4:", host.data(), v6 ? "]:" : ":", address.port));
  }
  // The resolver sorts first the address family that this host can best reach.
  const std::set<std::string>& targets = families[found->ai_family];
  freeaddrinfo(found);
  if (targets.size() < 2) return {DnsTarget(address)};
  return {targets.begin(), targets.end()};
}

}  // namespace

absl::StatusOr<Endpoint> Endpoint::From(const ClientOptions& options) {
  using Transport = ClientOptions::Transport;
  Endpoint endpoint;
  endpoint.options_ = options;
  endpoint.seed_ = RandomId();
  for (const absl::string_view address : absl::StrSplit(options.server, ',')) {
    ASSIGN_OR_RETURN(endpoint.addresses_.emplace_back(),
                     Address::Parse(absl::StripAsciiWhitespace(address)));
  }
  const bool on_loopback =
      absl::c_all_of(endpoint.addresses_, [](const Address& a) { return IsLoopback(a.host); });
  const bool has_tls_option = !options.ca_file.empty() || !options.server_name.empty() ||
                              !options.certificate_file.empty() || !options.key_file.empty();
  if (options.transport == Transport::kPlaintext && has_tls_option)
    return InvalidArgument(
        "--plaintext cannot be combined with TLS options; remove one or the other");
  endpoint.tls_ = options.transport == Transport::kTls || has_tls_option ||
                  (options.transport == Transport::kAutomatic && !on_loopback);
  RETURN_IF_ERROR(endpoint.ReadCertificates());
  RETURN_IF_ERROR(endpoint.ReadToken());
  return endpoint;
}

absl::Status Endpoint::ReadCertificates() {
  ASSIGN_OR_RETURN(TlsMaterial material,
                   LoadTls({options_.certificate_file, options_.key_file, options_.ca_file}));
  ca_ = std::move(material.ca);
  certificate_ = std::move(material.certificate);
  key_ = std::move(material.key);
  return absl::OkStatus();
}

absl::Status Endpoint::ReadToken() {
  const std::string& file = options_.token_file;
  // The error omits the path, which may be a token that was passed by mistake.
  const absl::StatusOr<std::string> text = file.empty() ? options_.token : ReadTextFile(file);
  RETURN_IF_ERROR(Annotate("cannot read the token file", text.status()));
  std::string token(absl::StripAsciiWhitespace(*text));
  if ((token.empty() && !file.empty()) || token.size() > 1000 ||
      !absl::c_all_of(token, absl::ascii_isgraph))
    return InvalidArgument("the token must be one word, as 'rollcall token create' printed it");
  options_.token = std::move(token);
  return absl::OkStatus();
}

// The order is random per endpoint but stable across calls, so that consecutive attempts cover
// every address.
void Endpoint::Resolve() {
  routes_.clear();
  for (const Address& address : addresses_) {
    for (std::string& target : TargetsOf(address)) routes_.push_back({address, std::move(target)});
  }
  absl::c_sort(routes_, [this](const Route& a, const Route& b) {
    return absl::HashOf(seed_, a.target) < absl::HashOf(seed_, b.target);
  });
  next_route_ = 0;
}

std::shared_ptr<grpc::ChannelInterface> Endpoint::OpenChannel(bool for_upload) {
  ReadCertificates().IgnoreError();
  if (next_route_ == routes_.size()) Resolve();
  const Route& route = routes_[next_route_++];
  address_ = route.address;
  const bool can_fail_over = routes_.size() > 1;
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, IsLoopback(address_.host) ? 0 : 1);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, can_fail_over ? 2'000 : 15'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, can_fail_over && !for_upload ? 2'500 : 13'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // gRPC uses this as the connect timeout.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, can_fail_over ? 3'000 : 10'000);
  arguments.SetMaxReceiveMessageSize(256 << 20);
  if (!options_.server_name.empty()) {
    arguments.SetSslTargetNameOverride(options_.server_name);
  } else if (route.target != DnsTarget(address_)) {
    arguments.SetSslTargetNameOverride(address_.host);
    arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, address_.ToString());
  }
  return grpc::CreateCustomChannel(
      route.target,
      tls_ ? grpc::SslCredentials({ca_, key_, certificate_}) : grpc::InsecureChannelCredentials(),
      arguments);
}

void Endpoint::AddToken(grpc::ClientContext& context) {
  ReadToken().IgnoreError();
  if (!options_.token.empty()) context.AddMetadata("authorization", "Bearer " + options_.token);
}

absl::Status Endpoint::FromGrpc(const grpc::Status& status) const {
  const auto code = static_cast<absl::StatusCode>(status.error_code());
  const std::string message = status.error_message();
  const std::string service = "the service at " + address_.ToString();
  if (code == absl::StatusCode::kDeadlineExceeded)
    return absl::UnavailableError(service + " did not answer");
  if (code == absl::StatusCode::kUnimplemented)
    return {code,
            service + " does not implement this RPC; check the address, or upgrade the service"};
  const auto mentions = [&message](const char* text) { return absl::StrContains(message, text); };
  // gRPC's words for a stream that a proxy has reset, or answered with an HTTP error.
  if ((code == absl::StatusCode::kInternal || code == absl::StatusCode::kUnknown) &&
      (mentions("RST_STREAM") || mentions("Stream removed") || mentions("http2 header")))
    return absl::UnavailableError(
        absl::StrCat("a proxy ended the call to ", service, ": ", message));
  if (code != absl::StatusCode::kUnavailable) return {code, message};
  std::string cause = message;
  if (mentions("failed to connect")) {
    cause = tls_ ? "the TLS handshake failed; check --tls-ca and any client certificate, or give "
                   "--plaintext if it has no TLS"
                 : "it closed the connection; if it has TLS, give --tls or --tls-ca";
  }
  if (mentions("Peer name"))
    cause = "its certificate is for another name; use that name, or give --tls-server-name";
  if (mentions("Failed to connect to remote host") || mentions("No route") ||
      mentions("unreachable"))
    cause = message.substr(message.rfind(": ") + 2);
  // gRPC drops every address if it has no CA to verify them with.
  if (tls_ && ca_.empty() && mentions("empty address list"))
    cause = "this system has no CA certificates; install them, or give --tls-ca";
  if (mentions("Connection refused")) cause = "connection refused";
  if (mentions("DNS resolution failed")) cause = "its name does not resolve";
  return {code, absl::StrCat("cannot reach ", service, ": ", cause)};
}

void SilenceGrpcLog() {
  if (Environment("GRPC_VERBOSITY").empty())
    gpr_set_log_function([](gpr_log_func_args* /*message*/) {});
}

}  // namespace rollcall
