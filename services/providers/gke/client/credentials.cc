#include "services/providers/gke/client/credentials.h"

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <unistd.h>

#include "services/common/files.h"
#include "services/common/json.h"
#include "services/common/status_macros.h"
#include "services/common/subprocess.h"
#include "services/common/times.h"
#include "services/providers/gke/client/credentials_file.h"

namespace rollcall::gke {
namespace {

using Flow = TokenCache::Flow;

Flow FromCommand(const std::string& command) {
  return [command](HttpClient& /*http*/, absl::Time now) -> absl::StatusOr<AccessToken> {
    const absl::StatusOr<std::string> output =
        RunCommand({.arguments = {"sh", "-c", command}, .timeout = absl::Seconds(30)});
    RETURN_IF_ERROR(Annotate("the token command", output.status()));
    AccessToken token{std::string(absl::StripAsciiWhitespace(*output)), kAssumedLifetime};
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
  return [host](HttpClient& http, absl::Time /*now*/) -> absl::StatusOr<AccessToken> {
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

absl::StatusOr<Flow> FromFile(const std::string& path, const std::string& endpoint,
                              std::string& quota_project) {
  ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path));
  JsonParser parser;
  ASSIGN_OR_RETURN(const Json file, parser.Parse(text));
  if (quota_project.empty()) quota_project = file["quota_project_id"].String();
  return ReadCredentialsFile(file, endpoint);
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
  ASSIGN_OR_RETURN(const std::string token, token_->Get(http));
  std::vector<std::string> headers = {"Authorization: Bearer " + token};
  if (!quota_project_.empty()) headers.push_back("x-goog-user-project: " + quota_project_);
  return headers;
}

}  // namespace rollcall::gke
