#include "services/providers/aks/client/credentials.h"

#include <absl/strings/strip.h>

#include "services/common/files.h"
#include "services/common/json.h"
#include "services/common/status_macros.h"
#include "services/common/subprocess.h"

namespace rollcall::aks {
namespace {

using Flow = TokenCache::Flow;

absl::StatusOr<Flow> FromEntra(const CredentialSearch& search, const std::string& scope) {
  if (search.tenant.empty() || search.client_id.empty()) {
    return InvalidArgument(
        search.client_secret.empty() ? "AZURE_FEDERATED_TOKEN_FILE" : "AZURE_CLIENT_SECRET",
        " is set, so set AZURE_TENANT_ID and AZURE_CLIENT_ID too");
  }
  RETURN_IF_ERROR(CheckSecureEndpoint("AZURE_AUTHORITY_HOST", search.authority));
  const std::string url = absl::StrCat(absl::StripSuffix(search.authority, "/"), "/",
                                       UrlEscape(search.tenant), "/oauth2/v2.0/token");
  return [search, scope, url](HttpClient& http, absl::Time /*now*/) -> absl::StatusOr<AccessToken> {
    Form form = {
        {"grant_type", "client_credentials"}, {"client_id", search.client_id}, {"scope", scope}};
    if (search.client_secret.empty()) {
      ASSIGN_OR_RETURN(std::string assertion, ReadTokenFile(search.federated_token_file));
      form.emplace_back("client_assertion", std::move(assertion));
      form.emplace_back("client_assertion_type",
                        "urn:ietf:params:oauth:client-assertion-type:jwt-bearer");
    } else {
      form.emplace_back("client_secret", search.client_secret);
    }
    return RequestToken(http, url, form);
  };
}

Flow FromMetadataServer(const CredentialSearch& search, const std::string& resource) {
  Form query = {{"api-version", "2018-02-01"}, {"resource", resource}};
  if (!search.client_id.empty()) query.emplace_back("client_id", search.client_id);
  const HttpRequest request{
      .url = absl::StrCat("http://", search.metadata_server, "/metadata/identity/oauth2/token?",
                          EncodeForm(query)),
      .headers = {"Metadata: true"},
      .timeout = absl::Seconds(10)};
  return [request](HttpClient& http, absl::Time /*now*/) -> absl::StatusOr<AccessToken> {
    ASSIGN_OR_RETURN(const HttpResponse response, http.Send(request, {.proxy = ""}));
    return ReadTokenReply(response);
  };
}

// Naming the subscription makes `az` choose its tenant.
Flow FromCommandLine(const std::string& scope, const std::string& subscription) {
  const Command command{.arguments = {"az", "account", "get-access-token", "--output", "json",
                                      "--scope", scope, "--subscription", subscription}};
  return [command](HttpClient& /*http*/, absl::Time now) -> absl::StatusOr<AccessToken> {
    const absl::StatusOr<std::string> output = RunCommand(command);
    RETURN_IF_ERROR(Annotate("'az account get-access-token'", output.status()));
    JsonParser parser;
    const Json reply = parser.Parse(*output).value_or(Json());
    AccessToken token{reply["accessToken"].String()};
    if (token.value.empty()) return absl::UnauthenticatedError("az printed no access token");
    // An older `az` gives only a local time without a zone.
    absl::Time expiry = absl::FromUnixSeconds(reply["expires_on"].Int());
    if (reply["expires_on"].exists() ||
        absl::ParseTime("%Y-%m-%d %H:%M:%E*S", reply["expiresOn"].String(), absl::LocalTimeZone(),
                        &expiry, nullptr))
      token.lifetime = expiry - now;
    return token;
  };
}

}  // namespace

CredentialSearch CredentialSearch::FromEnvironment() {
  CredentialSearch search{.client_secret = Environment("AZURE_CLIENT_SECRET"),
                          .federated_token_file = Environment("AZURE_FEDERATED_TOKEN_FILE"),
                          .tenant = Environment("AZURE_TENANT_ID"),
                          .client_id = Environment("AZURE_CLIENT_ID")};
  if (std::string host = Environment("AZURE_AUTHORITY_HOST"); !host.empty())
    search.authority = std::move(host);
  return search;
}

absl::StatusOr<Flow> FindCredentials(const CredentialSearch& search, const std::string& resource,
                                     const std::string& subscription) {
  const std::string scope = resource + "/.default";
  if (!search.metadata_server.empty()) return FromMetadataServer(search, resource);
  if (!search.client_secret.empty() || !search.federated_token_file.empty())
    return FromEntra(search, scope);
  if (IsInPath("az")) return FromCommandLine(scope, subscription);
  return InvalidArgument(
      "there are no Azure credentials; install 'az' and log in, set AZURE_TENANT_ID, "
      "AZURE_CLIENT_ID and AZURE_CLIENT_SECRET (Terraform's ARM_ variables are not read), or on a "
      "virtual machine pass --aks-metadata-server 169.254.169.254");
}

}  // namespace rollcall::aks
