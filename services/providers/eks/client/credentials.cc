#include "services/providers/eks/client/credentials.h"

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <unistd.h>

#include "services/common/files.h"
#include "services/common/json.h"
#include "services/common/status_macros.h"
#include "services/common/subprocess.h"
#include "services/common/text.h"
#include "services/common/times.h"

namespace rollcall::eks {
namespace {

using Flow = KeyCache::Flow;
using Fetched = absl::StatusOr<Expiring<Keys>>;

constexpr absl::Duration kLocalTimeout = absl::Seconds(3);

absl::Status FailureOf(absl::string_view what, int http_status, const std::string& message = "") {
  return {IsTransient(http_status) ? absl::StatusCode::kUnavailable
                                   : absl::StatusCode::kUnauthenticated,
          absl::StrCat(what, " answered ", http_status, message.empty() ? "" : ": ", message)};
}

Fetched WithExpiry(absl::string_view what, Keys keys, const std::string& expiry, absl::Time now) {
  if (keys.id.empty() || keys.secret.empty())
    return absl::UnauthenticatedError(absl::StrCat(what, " gave no AWS keys"));
  const std::optional<absl::Time> time = ParseRfc3339(expiry);
  return Expiring<Keys>{std::move(keys), time ? *time - now : kAssumedLifetime};
}

// A container endpoint and a metadata server say "Token", and a command says "SessionToken".
Fetched ReadJsonKeys(absl::string_view what, const std::string& text, absl::Time now) {
  JsonParser parser;
  const Json json = parser.Parse(text).value_or(Json());
  const Json token = json["Token"].exists() ? json["Token"] : json["SessionToken"];
  return WithExpiry(
      what, {json["AccessKeyId"].String(), json["SecretAccessKey"].String(), token.String()},
      json["Expiration"].String(), now);
}

// The elements that STS's replies are read for are unique, and contain only text.
std::string ElementOf(const std::string& xml, const std::string& name) {
  const size_t tag = xml.find("<" + name + ">");
  if (tag == std::string::npos) return "";
  const size_t start = tag + name.size() + 2;
  return std::string(absl::StripAsciiWhitespace(xml.substr(start, xml.find('<', start) - start)));
}

// Signs the request if there are `keys`. A refusal of valid keys is PERMISSION_DENIED.
absl::StatusOr<std::string> AskSts(HttpClient& http, const Endpoint& sts, Form form,
                                   const Keys* keys, absl::Time now) {
  std::vector<std::string> secrets = {keys != nullptr ? keys->session_token : form.back().second};
  form.emplace_back("Version", "2011-06-15");
  HttpRequest request{.url = sts.url + "/", .body = EncodeForm(form), .timeout = absl::Seconds(20)};
  if (keys != nullptr) {
    RequestToSign to_sign = RequestTo(request.url);
    to_sign.method = "POST";
    to_sign.headers = {{"Content-Type", "application/x-www-form-urlencoded"}};
    to_sign.body = *request.body;
    request.headers = Sign(to_sign, *keys, sts.region, "sts", now);
  }
  ASSIGN_OR_RETURN(const HttpResponse response, http.Send(request, sts.connection));
  const std::string& xml = response.body;
  if (response.status != 200) {
    const std::string code = ElementOf(xml, "Code");
    const absl::Status failure = FailureOf(
        "STS", response.status, WithoutSecrets(code + " " + ElementOf(xml, "Message"), secrets));
    const bool transient = code == "Throttling" || code == "IDPCommunicationError";
    if (keys != nullptr && code == "AccessDenied")
      return absl::PermissionDeniedError(failure.message());
    return transient ? absl::UnavailableError(failure.message()) : failure;
  }
  return xml;
}

Fetched ReadStsKeys(const absl::StatusOr<std::string>& reply, absl::Time now) {
  ASSIGN_OR_RETURN(const std::string xml, reply);
  return WithExpiry("STS",
                    {ElementOf(xml, "AccessKeyId"), ElementOf(xml, "SecretAccessKey"),
                     ElementOf(xml, "SessionToken")},
                    ElementOf(xml, "Expiration"), now);
}

Flow FromWebIdentity(const CredentialSearch& search, const Endpoint& sts) {
  return [search, sts](HttpClient& http, absl::Time now) -> Fetched {
    ASSIGN_OR_RETURN(const std::string token, ReadTokenFile(search.web_identity_file));
    const Form form = {{"Action", "AssumeRoleWithWebIdentity"},
                       {"RoleArn", search.web_identity_role},
                       {"RoleSessionName", search.session_name},
                       {"WebIdentityToken", token}};
    return ReadStsKeys(AskSts(http, sts, form, nullptr, now), now);
  };
}

absl::StatusOr<std::string> AskLocally(HttpClient& http, absl::string_view what,
                                       HttpRequest request) {
  request.timeout = kLocalTimeout;
  ASSIGN_OR_RETURN(const HttpResponse response, http.Send(request, {.proxy = ""}));
  if (response.status != 200) return FailureOf(what, response.status);
  return response.body;
}

absl::StatusOr<Flow> FromContainer(const CredentialSearch& search) {
  // The agents of ECS and of Pod Identity have no TLS.
  static constexpr absl::string_view kAgents[] = {"169.254.170.2", "169.254.170.23",
                                                  "[fd00:ec2::23]"};
  if (!absl::c_linear_search(kAgents, Url::Parse(search.container_url).value_or(Url()).host))
    RETURN_IF_ERROR(
        CheckSecureEndpoint("AWS_CONTAINER_CREDENTIALS_FULL_URI", search.container_url));
  return [search](HttpClient& http, absl::Time now) -> Fetched {
    constexpr absl::string_view kWhat = "the container's credentials endpoint";
    ASSIGN_OR_RETURN(const std::string token,
                     search.container_token_file.empty()
                         ? absl::StatusOr<std::string>(search.container_token)
                         : ReadTokenFile(search.container_token_file));
    HttpRequest request{.url = search.container_url};
    if (!token.empty()) request.headers = {"Authorization: " + token};
    ASSIGN_OR_RETURN(const std::string text, AskLocally(http, kWhat, std::move(request)));
    return ReadJsonKeys(kWhat, text, now);
  };
}

Flow FromMetadataServer(const std::string& host) {
  return [base = "http://" + host + "/latest/"](HttpClient& http, absl::Time now) -> Fetched {
    constexpr absl::string_view kWhat = "the metadata server";
    const HttpRequest session{.url = base + "api/token",
                              .headers = {"x-aws-ec2-metadata-token-ttl-seconds: 60"},
                              .body = "",
                              .method = "PUT"};
    ASSIGN_OR_RETURN(const std::string token, AskLocally(http, kWhat, session));
    HttpRequest request{.url = base + "meta-data/iam/security-credentials/",
                        .headers = {"x-aws-ec2-metadata-token: " + token}};
    ASSIGN_OR_RETURN(const std::string role, AskLocally(http, kWhat, request));
    request.url += UrlEscape(absl::StripAsciiWhitespace(role));
    ASSIGN_OR_RETURN(const std::string text, AskLocally(http, kWhat, request));
    return ReadJsonKeys(kWhat, text, now);
  };
}

absl::StatusOr<Flow> FromCommandLine() {
  if (!IsInPath("aws"))
    return InvalidArgument(
        "an AWS profile needs version 2 of the 'aws' command; install it, or "
        "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  return [](HttpClient& /*http*/, absl::Time now) -> Fetched {
    constexpr absl::string_view kWhat = "'aws configure export-credentials'";
    const absl::StatusOr<std::string> output =
        RunCommand({.arguments = {"aws", "configure", "export-credentials", "--format", "process"},
                    .environment = {"AWS_EC2_METADATA_DISABLED=true"},
                    .timeout = absl::Seconds(30)});
    RETURN_IF_ERROR(Annotate(kWhat, output.status()));
    return ReadJsonKeys(kWhat, *output, now);
  };
}

bool HasFile(const char* variable, const char* default_name) {
  std::string path = Environment(variable);
  if (path.empty()) path = Environment("HOME") + "/.aws/" + default_name;
  return access(path.c_str(), F_OK) == 0;
}

}  // namespace

CredentialSearch CredentialSearch::FromEnvironment() {
  const std::string relative = Environment("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
  CredentialSearch search{
      .keys = {Environment("AWS_ACCESS_KEY_ID"), Environment("AWS_SECRET_ACCESS_KEY"),
               Environment("AWS_SESSION_TOKEN")},
      .web_identity_file = Environment("AWS_WEB_IDENTITY_TOKEN_FILE"),
      .web_identity_role = Environment("AWS_ROLE_ARN"),
      .names_profile = !Environment("AWS_PROFILE").empty(),
      .container_url = relative.empty() ? Environment("AWS_CONTAINER_CREDENTIALS_FULL_URI")
                                        : "http://169.254.170.2" + relative,
      .container_token = Environment("AWS_CONTAINER_AUTHORIZATION_TOKEN"),
      .container_token_file = Environment("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
      .has_config_files = HasFile("AWS_CONFIG_FILE", "config") ||
                          HasFile("AWS_SHARED_CREDENTIALS_FILE", "credentials")};
  if (std::string name = Environment("AWS_ROLE_SESSION_NAME"); !name.empty())
    search.session_name = std::move(name);
  return search;
}

absl::StatusOr<Flow> FindCredentials(const CredentialSearch& search, const Endpoint& sts) {
  if (!search.metadata_server.empty()) return FromMetadataServer(search.metadata_server);
  if (!search.keys.id.empty() || !search.keys.secret.empty()) {
    if (search.keys.id.empty() || search.keys.secret.empty())
      return InvalidArgument("set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither");
    return [keys = search.keys](HttpClient&, absl::Time) { return Fetched(Expiring<Keys>{keys}); };
  }
  if (!search.web_identity_file.empty()) {
    if (search.web_identity_role.empty())
      return InvalidArgument("AWS_WEB_IDENTITY_TOKEN_FILE is set, so set AWS_ROLE_ARN too");
    return FromWebIdentity(search, sts);
  }
  if (search.names_profile) return FromCommandLine();
  if (!search.container_url.empty()) return FromContainer(search);
  if (search.has_config_files) return FromCommandLine();
  return InvalidArgument(
      "there are no AWS credentials; set AWS_PROFILE, or AWS_ACCESS_KEY_ID and "
      "AWS_SECRET_ACCESS_KEY, or on EC2 pass --eks-metadata-server 169.254.169.254");
}

absl::StatusOr<std::string> AccountOf(HttpClient& http, KeyCache& keys, const Endpoint& sts,
                                      absl::Time now) {
  ASSIGN_OR_RETURN(const Keys current, keys.Get(http));
  ASSIGN_OR_RETURN(const std::string xml,
                   AskSts(http, sts, {{"Action", "GetCallerIdentity"}}, &current, now));
  return Excerpt(ElementOf(xml, "Account"), 20);
}

Flow AssumeRole(std::shared_ptr<KeyCache> source, const std::string& role,
                const std::string& session_name, const Endpoint& sts) {
  const Form form = {
      {"Action", "AssumeRole"}, {"RoleArn", role}, {"RoleSessionName", session_name}};
  return
      [source = std::move(source), form, role, sts](HttpClient& http, absl::Time now) -> Fetched {
        ASSIGN_OR_RETURN(const Keys keys, source->Get(http));
        Fetched assumed = ReadStsKeys(AskSts(http, sts, form, &keys, now), now);
        if (assumed.ok()) return assumed;
        if (absl::IsUnauthenticated(assumed.status())) source->Invalidate();
        const std::string message =
            absl::StrCat("cannot assume ", role, ": ", assumed.status().message());
        return absl::IsUnavailable(assumed.status()) ? absl::UnavailableError(message)
                                                     : absl::UnauthenticatedError(message);
      };
}

}  // namespace rollcall::eks
