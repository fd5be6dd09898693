#include "clients/cpp/channel.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <grpc/support/log.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include "services/common/files.h"

namespace rollcall {

std::shared_ptr<grpc::ChannelInterface> OpenChannel(const Address& server) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, IsLoopback(server.host) ? 0 : 1);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 15'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 15'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 10'000);  // The time allowed to connect.
  arguments.SetMaxReceiveMessageSize(256 << 20);
  return grpc::CreateCustomChannel("dns:///" + server.ToString(),
                                   grpc::InsecureChannelCredentials(), arguments);
}

absl::Status FromGrpc(const grpc::Status& status, const Address& server) {
  const auto code = static_cast<absl::StatusCode>(status.error_code());
  const std::string message = status.error_message();
  const std::string service = "the service at " + server.ToString();
  if (code == absl::StatusCode::kDeadlineExceeded)
    return absl::UnavailableError(service + " did not answer");
  if (code == absl::StatusCode::kUnimplemented) {
    return {code, service + " does not know this call; is it Rollcall, and new enough?"};
  }
  if (code != absl::StatusCode::kUnavailable) return {code, message};
  std::string cause = message;
  if (absl::StrContains(message, "Connection refused")) cause = "connection refused";
  if (absl::StrContains(message, "DNS resolution failed")) cause = "its name does not resolve";
  return {code, absl::StrCat("cannot reach ", service, ": ", cause)};
}

void SilenceGrpcLog() {
  if (Environment("GRPC_VERBOSITY").empty())
    gpr_set_log_function([](gpr_log_func_args* /*message*/) {});
}

}  // namespace rollcall
