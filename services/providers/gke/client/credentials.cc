#include "services/providers/gke/client/credentials.h"

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <unistd.h>

#include "services/common/files.h"
#include "services/common/json.h"
#include "services/common/status_macros.h"
#include "services/common/subprocess.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/providers/gke/client/jwt.h"

namespace rollcall::gke {
namespace {

using Token = Credentials::Token;
using Flow = Credentials::Flow;

constexpr const char* kGoogleTokenEndpoint = "https://oauth2.googleapis.com/token";
constexpr absl::Duration kRenewEarly = absl::Seconds(225);
// Used when a token has no stated expiry. It is short because a command may print a cached token.
constexpr absl::Duration kAssumedLifetime = absl::Minutes(5);

absl::StatusOr<Token> ReadTokenReply(const HttpResponse& response) {
  JsonParser parser;
  const Json reply = parser.Parse(response.body).value_or(Json());
  Token token{reply["access_token"].String(), absl::Seconds(reply["expires_in"].Int())};
  if (token.lifetime <= absl::ZeroDuration()) token.lifetime = kAssumedLifetime;
  if (response.status == 200 && !token.value.empty()) return token;

  const std::string error = reply["error"].String();
  const bool transient = response.status >= 500 || response.status == 429 ||
                         response.status == 408 || error == "internal_failure" ||
                         error == "server_error" || error == "temporarily_unavailable";
  return absl::Status(
      transient ? absl::StatusCode::kUnavailable : absl::StatusCode::kUnauthenticated,
      Excerpt(absl::StrCat("the access token request failed: HTTP ", response.status, " ", error,
                           " ", reply["error_description"].String())));
}

absl::StatusOr<Token> PostForm(HttpClient& http, const std::string& url, std::string form) {
  ASSIGN_OR_RETURN(
      const HttpResponse response,
      http.Send({.url = url, .body = std::move(form), .timeout = absl::Seconds(20)}, {}));
  return ReadTokenReply(response);
}

Flow FromCommand(const std::string& command) {
  return [command](HttpClient& /*http*/, absl::Time now) -> absl::StatusOr<Token> {
    const absl::StatusOr<std::string> output =
        RunCommand({.arguments = {"sh", "-c", command}, .timeout = absl::Seconds(30)});
    RETURN_IF_ERROR(Annotate("the token command", output.status()));
    Token token{std::string(absl::StripAsciiWhitespace(*output)), kAssumedLifetime};
    if (JsonParser parser; absl::StartsWith(token.value, "{")) {
      const Json credential = parser.Parse(*output).value_or(Json())["credential"];
      token.value = credential["access_token"].String();
      if (const auto expiry = TimeIfKnown(credential["token_expiry"].Seconds()))
        token.lifetime = *expiry - now;
    }
    if (!token.value.empty() && absl::c_all_of(token.value, absl::ascii_isgraph)) return token;
    return absl::UnauthenticatedError(
        "the token command must print an access token, and nothing else");
  };
}

Flow FromMetadataServer(const std::string& host) {
  return [host](HttpClient& http, absl::Time /*now*/) -> absl::StatusOr<Token> {
    const HttpRequest request{
        .url = "http://" + host + "/computeMetadata/v1/instance/service-accounts/default/token",
        .headers = {"Metadata-Flavor: Google"},
        .timeout = absl::Seconds(3)};
    ASSIGN_OR_RETURN(HttpResponse response, http.Send(request, {.proxy = ""}));
    if (response.status == 200 && response.headers["metadata-flavor"] != "Google") {
      return absl::UnauthenticatedError(host + " is not Google's metadata server");
    }
    return ReadTokenReply(response);
  };
}

absl::StatusOr<Flow> FromServiceAccount(const Json& file, const std::string& endpoint) {
  const std::string email = file["client_email"].String();
  const auto sign = [email, key_id = file["private_key_id"].String(),
                     key = file["private_key"].String()](absl::Time now) {
    // The audience is always Google's token endpoint, even if the request goes to another.
    const int64_t seconds = absl::ToUnixSeconds(now);
    return SignJwt(
        absl::StrCat(R"({"iss":)", JsonQuote(email),
                     R"(,"scope":"https://www.googleapis.com/auth/cloud-platform","aud":")",
                     kGoogleTokenEndpoint, R"(","iat":)", seconds, R"(,"exp":)", seconds + 3600,
                     "}"),
        key_id, key);
  };
  if (email.empty()) return InvalidArgument("it has no client_email");
  RETURN_IF_ERROR(sign(absl::UnixEpoch()).status());
  return [sign, endpoint](HttpClient& http, absl::Time now) -> absl::StatusOr<Token> {
    ASSIGN_OR_RETURN(const std::string jwt, sign(now));
    return PostForm(http, endpoint,
                    "grant_type=" + UrlEscape("urn:ietf:params:oauth:grant-type:jwt-bearer") +
                        "&assertion=" + jwt);
  };
}

absl::StatusOr<Flow> FromUser(const Json& file, const std::string& endpoint) {
  std::string form = "grant_type=refresh_token";
  for (const char* field : {"client_id", "client_secret", "refresh_token"}) {
    if (file[field].String().empty())
      return InvalidArgument("it has no ", field, "; run 'gcloud auth application-default login'");
    absl::StrAppend(&form, "&", field, "=", UrlEscape(file[field].String()));
  }
  return [form, endpoint](HttpClient& http, absl::Time /*now*/) {
    return PostForm(http, endpoint, form);
  };
}

absl::StatusOr<Flow> FromFile(const std::string& path, std::string endpoint,
                              std::string& quota_project) {
  ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path));
  JsonParser parser;
  ASSIGN_OR_RETURN(const Json file, parser.Parse(text));
  if (quota_project.empty()) quota_project = file["quota_project_id"].String();
  if (endpoint.empty())
    endpoint = file["token_uri"].exists() ? file["token_uri"].String() : kGoogleTokenEndpoint;
  RETURN_IF_ERROR(CheckSecureEndpoint("the token endpoint", endpoint));
  const std::string type = file["type"].String();
  if (type == "service_account") return FromServiceAccount(file, endpoint);
  if (type == "authorized_user") return FromUser(file, endpoint);
  return InvalidArgument(
      "the type '", Excerpt(type, 60),
      "' is not supported; use --gke-token-command 'gcloud auth print-access-token'");
}

}  // namespace

CredentialSearch CredentialSearch::FromEnvironment() {
  const std::string directory = Environment("CLOUDSDK_CONFIG");
  return {.explicit_file = Environment("GOOGLE_APPLICATION_CREDENTIALS"),
          .gcloud_file = (directory.empty() ? Environment("HOME") + "/.config/gcloud" : directory) +
                         "/application_default_credentials.json",
          .fallback_metadata_server = Environment("GCE_METADATA_HOST"),
          .quota_project = Environment("GOOGLE_CLOUD_QUOTA_PROJECT")};
}

absl::StatusOr<Credentials> Credentials::Find(const CredentialSearch& search, const Clock& clock) {
  std::string quota_project = search.quota_project;
  if (!search.token_command.empty())
    return Credentials(FromCommand(search.token_command), quota_project, clock);
  const bool has_file =
      !search.explicit_file.empty() || access(search.gcloud_file.c_str(), F_OK) == 0;
  if (has_file && search.metadata_server.empty()) {
    const std::string& path =
        search.explicit_file.empty() ? search.gcloud_file : search.explicit_file;
    absl::StatusOr<Flow> flow = FromFile(path, search.token_endpoint, quota_project);
    RETURN_IF_ERROR(Annotate("Google credentials " + path, flow.status()));
    return Credentials(*std::move(flow), quota_project, clock);
  }
  const std::string& host =
      search.metadata_server.empty() ? search.fallback_metadata_server : search.metadata_server;
  if (!host.empty()) return Credentials(FromMetadataServer(host), quota_project, clock);
  return InvalidArgument(
      "there are no Google credentials; run 'gcloud auth application-default login', set "
      "GOOGLE_APPLICATION_CREDENTIALS, ",
      "or pass --gke-token-command, or on Google Cloud --gke-metadata-server "
      "metadata.google.internal");
}

absl::StatusOr<std::vector<std::string>> Credentials::Headers(HttpClient& http) {
  if (const absl::Duration elapsed = clock_->Elapsed(); elapsed >= renew_at_) {
    ASSIGN_OR_RETURN(Token token, flow_(http, clock_->Now()));
    token_ = std::move(token.value);
    renew_at_ = elapsed + std::max(token.lifetime - kRenewEarly, token.lifetime / 2);
  }
  std::vector<std::string> headers = {"Authorization: Bearer " + token_};
  if (!quota_project_.empty()) headers.push_back("x-goog-user-project: " + quota_project_);
  return headers;
}

}  // namespace rollcall::gke
