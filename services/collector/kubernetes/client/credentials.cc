#include "services/collector/kubernetes/client/credentials.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <unistd.h>

#include "services/common/files.h"
#include "services/common/json.h"
#include "services/common/status_macros.h"
#include "services/common/subprocess.h"
#include "services/common/times.h"

namespace rollcall::kube {
namespace {

constexpr absl::Duration kRereadFilesAfter = absl::Minutes(1);
// A plugin's failure is cached for this long, so that each watch does not run it again.
constexpr absl::Duration kRetryPluginAfter = absl::Seconds(5);

// A plugin may wait for a person to log in with a browser, even without a terminal.
constexpr absl::Duration kLoginTimeout = absl::Minutes(15);

std::string ExecInfo(const Config& config, const ExecPlugin& plugin, bool interactive) {
  std::string spec = absl::StrCat(R"("interactive":)", interactive ? "true" : "false");
  if (plugin.provide_cluster_info) {
    const ConnectionOptions& connection = config.connection;
    absl::StrAppend(&spec, R"(,"cluster":{"server":)", JsonQuote(config.server));
    const auto add = [&spec](absl::string_view key, bool present, const std::string& json) {
      if (present) absl::StrAppend(&spec, ",", JsonQuote(key), ":", json);
    };
    add("certificate-authority-data", !connection.ca.empty(),
        JsonQuote(absl::Base64Escape(connection.ca)));
    add("tls-server-name", !connection.server_name.empty(), JsonQuote(connection.server_name));
    add("insecure-skip-tls-verify", connection.skip_verification, "true");
    add("proxy-url", connection.proxy.has_value(),
        JsonQuote(
            absl::StrReplaceAll(connection.proxy.value_or(""), {{"socks5h://", "socks5://"}})));
    add("config", !plugin.cluster_config.empty(), plugin.cluster_config);
    spec += "}";
  }
  return absl::StrCat(R"(KUBERNETES_EXEC_INFO={"apiVersion":)", JsonQuote(plugin.api_version),
                      R"(,"kind":"ExecCredential","spec":{)", spec, "}}");
}

// Keeps the previous contents if the file is unreadable or empty, as it can be during rotation.
void Reread(const std::string& path, std::string& contents) {
  if (path.empty()) return;
  const std::string text = ReadTextFile(path).value_or("");
  if (const absl::string_view stripped = absl::StripAsciiWhitespace(text); !stripped.empty()) {
    contents = std::string(stripped);
  }
}

}  // namespace

absl::StatusOr<Credentials::RequestAuth> Credentials::Get() {
  absl::MutexLock lock(&mutex_);
  // As with kubectl, nothing secret goes to a server without TLS.
  if (absl::StartsWith(config_.server, "http://"))
    return RequestAuth{config_.impersonation, config_.connection};
  if (clock_.Now() >= expires_) {
    ++generation_;
    status_ = Refresh();
    if (!status_.ok()) expires_ = clock_.Now() + kRetryPluginAfter;
  }
  RETURN_IF_ERROR(status_);
  RequestAuth auth{config_.impersonation, connection_, generation_};
  if (!token_.empty()) {
    auth.headers.push_back("Authorization: Bearer " + token_);
  } else if (!config_.basic_auth.empty()) {
    auth.headers.push_back("Authorization: Basic " + absl::Base64Escape(config_.basic_auth));
  }
  return auth;
}

void Credentials::Reject(const RequestAuth& auth) {
  absl::MutexLock lock(&mutex_);
  if (auth.generation == generation_) expires_ = absl::InfinitePast();
}

absl::Status Credentials::Refresh() {
  if (config_.exec) return RunPlugin(*config_.exec);
  Reread(config_.token_file, token_);
  if (config_.reread_token) token_ = config_.reread_token().value_or(token_);
  Reread(config_.client_certificate_file, connection_.client_certificate);
  Reread(config_.client_key_file, connection_.client_key);
  expires_ = clock_.Now() + kRereadFilesAfter;
  return absl::OkStatus();
}

absl::Status Credentials::RunPlugin(const ExecPlugin& plugin) {
  const std::string& name = plugin.arguments[0];
  const bool interactive = plugin.interactive_mode != "Never" && isatty(STDIN_FILENO) == 1;
  if (plugin.interactive_mode == "Always" && !interactive) {
    return absl::UnauthenticatedError(name + " needs a terminal to log in, and there is none");
  }
  Command command{.arguments = plugin.arguments,
                  .environment = plugin.environment,
                  .timeout = kLoginTimeout,
                  .interactive = interactive,
                  .shows_errors = true,
                  .cancelled = &cancelled_};
  command.environment.push_back(ExecInfo(config_, plugin, interactive));
  const absl::StatusOr<std::string> output = RunCommand(command);
  if (absl::IsNotFound(output.status()) && !plugin.install_hint.empty()) {
    return absl::NotFoundError(absl::StrCat(
        output.status().message(), "; ", absl::StrReplaceAll(plugin.install_hint, {{"\n", " "}})));
  }
  RETURN_IF_ERROR(output.status());

  JsonParser parser;
  const Json reply = parser.Parse(*output).value_or(Json());
  const Json status = reply["status"];
  std::string token = status["token"].String();
  std::string certificate = status["clientCertificateData"].String();
  std::string key = status["clientKeyData"].String();
  const int64_t expiry = status["expirationTimestamp"].Seconds();
  if (reply["apiVersion"].String() != plugin.api_version || !parser.TakeMismatch().empty() ||
      certificate.empty() != key.empty() || (token.empty() && key.empty())) {
    return absl::UnauthenticatedError(absl::StrCat(name, " did not print an ExecCredential of ",
                                                   plugin.api_version,
                                                   " with a token, or a certificate and key"));
  }
  token_ = std::move(token);
  connection_.client_certificate = std::move(certificate);
  connection_.client_key = std::move(key);
  expires_ = TimeIfKnown(expiry).value_or(absl::InfiniteFuture());
  return absl::OkStatus();
}

}  // namespace rollcall::kube
