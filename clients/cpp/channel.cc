#include "clients/cpp/channel.h"

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <grpc/support/log.h>
#include <grpcpp/client_context.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include "services/access/certificates.h"
#include "services/common/files.h"
#include "services/common/status_macros.h"

namespace rollcall {

absl::StatusOr<Endpoint> Endpoint::From(const ClientOptions& options) {
  using Transport = ClientOptions::Transport;
  Endpoint endpoint;
  endpoint.options_ = options;
  ASSIGN_OR_RETURN(endpoint.address_, Address::Parse(options.server));
  const bool has_tls_option = !options.ca_file.empty() || !options.server_name.empty() ||
                              !options.certificate_file.empty() || !options.key_file.empty();
  if (options.transport == Transport::kPlaintext && has_tls_option)
    return Invalid("--plaintext takes no TLS options; drop one or the other");
  endpoint.tls_ =
      options.transport == Transport::kTls || has_tls_option ||
      (options.transport == Transport::kAutomatic && !IsLoopback(endpoint.address_.host));
  RETURN_IF_ERROR(endpoint.ReadCertificates());
  RETURN_IF_ERROR(endpoint.ReadToken());
  return endpoint;
}

absl::Status Endpoint::ReadCertificates() {
  ASSIGN_OR_RETURN(TlsMaterial material,
                   LoadTls({options_.certificate_file, options_.key_file, options_.ca_file}));
  authorities_ = std::move(material.authorities);
  certificate_ = std::move(material.certificate);
  key_ = std::move(material.key);
  return absl::OkStatus();
}

absl::Status Endpoint::ReadToken() {
  const std::string& file = options_.token_file;
  // The name of the file is left out: it may be a token that was given in its place.
  const absl::StatusOr<std::string> text = file.empty() ? options_.token : ReadTextFile(file);
  RETURN_IF_ERROR(Within("cannot read the token's file", text.status()));
  std::string token(absl::StripAsciiWhitespace(*text));
  if ((token.empty() && !file.empty()) || token.size() > 1000 ||
      !absl::c_all_of(token, absl::ascii_isgraph))
    return Invalid("the token must be one word, as 'rollcall token create' printed it");
  options_.token = std::move(token);
  return absl::OkStatus();
}

std::shared_ptr<grpc::ChannelInterface> Endpoint::OpenChannel() {
  ReadCertificates().IgnoreError();
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, IsLoopback(address_.host) ? 0 : 1);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 15'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 15'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 10'000);  // The time allowed to connect.
  arguments.SetMaxReceiveMessageSize(256 << 20);
  if (!options_.server_name.empty()) arguments.SetSslTargetNameOverride(options_.server_name);
  return grpc::CreateCustomChannel("dns:///" + address_.ToString(),
                                   tls_ ? grpc::SslCredentials({authorities_, key_, certificate_})
                                        : grpc::InsecureChannelCredentials(),
                                   arguments);
}

void Endpoint::Sign(grpc::ClientContext& context) {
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
    return {code, service + " does not know this call; is it Rollcall, and new enough?"};
  if (code != absl::StatusCode::kUnavailable) return {code, message};
  const auto says = [&message](const char* text) { return absl::StrContains(message, text); };
  std::string cause = message;
  if (says("failed to connect")) {
    cause = tls_ ? "the TLS handshake failed; check --tls-ca and any client certificate, or give "
                   "--plaintext if it has no TLS"
                 : "it closed the connection; if it has TLS, give --tls or --tls-ca";
  }
  if (says("Peer name"))
    cause = "its certificate is for another name; use that name, or give --tls-server-name";
  if (says("Failed to connect to remote host") || says("No route") || says("unreachable"))
    cause = message.substr(message.rfind(": ") + 2);
  if (says("Connection refused")) cause = "connection refused";
  if (says("DNS resolution failed")) cause = "its name does not resolve";
  return {code, absl::StrCat("cannot reach ", service, ": ", cause)};
}

void SilenceGrpcLog() {
  if (Environment("GRPC_VERBOSITY").empty())
    gpr_set_log_function([](gpr_log_func_args* /*message*/) {});
}

}  // namespace rollcall
