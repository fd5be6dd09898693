#include "services/providers/gke/client/credentials_file.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/providers/gke/client/jwt.h"

namespace rollcall::gke {
namespace {

using Flow = TokenCache::Flow;

constexpr const char* kScope = "https://www.googleapis.com/auth/cloud-platform";
constexpr const char* kOAuthEndpoint = "https://oauth2.googleapis.com/token";
constexpr const char* kStsEndpoint = "https://sts.googleapis.com/v1/token";
constexpr const char* kUseCommand = "use --gke-token-command 'gcloud auth print-access-token'";
constexpr absl::Duration kTimeout = absl::Seconds(20);

absl::StatusOr<Flow> FromServiceAccount(const Json& file, const std::string& endpoint) {
  const std::string email = file["client_email"].String();
  const auto sign = [email, key_id = file["private_key_id"].String(),
                     key = file["private_key"].String()](absl::Time now) {
    // The audience is always Google's token endpoint, even if the request goes to another.
    const int64_t seconds = absl::ToUnixSeconds(now);
    return SignJwt(
        absl::StrCat(R"({"iss":)", JsonQuote(email), R"(,"scope":")", kScope, R"(","aud":")",
                     kOAuthEndpoint, R"(","iat":)", seconds, R"(,"exp":)", seconds + 3600, "}"),
        key_id, key);
  };
  if (email.empty()) return InvalidArgument("it has no client_email");
  RETURN_IF_ERROR(sign(absl::UnixEpoch()).status());
  return [sign, endpoint](HttpClient& http, absl::Time now) -> absl::StatusOr<AccessToken> {
    ASSIGN_OR_RETURN(const std::string jwt, sign(now));
    return RequestToken(
        http, endpoint,
        {{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"}, {"assertion", jwt}});
  };
}

absl::StatusOr<Flow> FromUser(const Json& file, const std::string& endpoint) {
  Form form = {{"grant_type", "refresh_token"}};
  for (const char* field : {"client_id", "client_secret", "refresh_token"}) {
    if (file[field].String().empty())
      return InvalidArgument("it has no ", field, "; run 'gcloud auth application-default login'");
    form.emplace_back(field, file[field].String());
  }
  return [form, endpoint](HttpClient& http, absl::Time /*now*/) {
    return RequestToken(http, endpoint, form);
  };
}

// Where a pipeline's own proof of identity is. It is read at each renewal, since it is rotated.
class SubjectToken {
 public:
  static absl::StatusOr<SubjectToken> From(const Json& source) {
    SubjectToken subject;
    subject.path_ = source["file"].String();
    subject.request_ = {.url = source["url"].String(), .timeout = kTimeout};
    for (const auto& [name, value] : source["headers"].Fields())
      subject.request_.headers.push_back(absl::StrCat(name, ": ", value.String()));
    if (source["format"]["type"].String() == "json")
      subject.field_ = source["format"]["subject_token_field_name"].String();
    if (source["environment_id"].exists() ||
        (subject.path_.empty() && subject.request_.url.empty()))
      return InvalidArgument("an external_account needs a credential_source with a file or a url; ",
                             "for any other, ", kUseCommand);
    if (subject.path_.empty())
      RETURN_IF_ERROR(CheckSecureEndpoint("credential_source.url", subject.request_.url));
    return subject;
  }

  absl::StatusOr<std::string> Read(HttpClient& http) const {
    ASSIGN_OR_RETURN(std::string text, path_.empty() ? Fetch(http) : ReadTokenFile(path_));
    if (JsonParser parser; !field_.empty())
      text = parser.Parse(text).value_or(Json())[field_].String();
    if (!text.empty()) return text;
    return absl::UnauthenticatedError("the credential_source gave no token");
  }

 private:
  absl::StatusOr<std::string> Fetch(HttpClient& http) const {
    ASSIGN_OR_RETURN(const HttpResponse response, http.Send(request_, {}));
    if (response.status == 200) return std::string(absl::StripAsciiWhitespace(response.body));
    return absl::Status(IsTransient(response.status) ? absl::StatusCode::kUnavailable
                                                     : absl::StatusCode::kUnauthenticated,
                        absl::StrCat("credential_source.url answered ", response.status));
  }

  std::string path_;
  HttpRequest request_;
  std::string field_;  // Empty if the whole text is the token.
};

absl::StatusOr<Flow> FromExternalAccount(const Json& file, const std::string& endpoint) {
  ASSIGN_OR_RETURN(const SubjectToken subject, SubjectToken::From(file["credential_source"]));
  Form form = {{"grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"},
               {"requested_token_type", "urn:ietf:params:oauth:token-type:access_token"},
               {"audience", file["audience"].String()},
               {"subject_token_type", file["subject_token_type"].String()},
               {"scope", kScope}};
  std::vector<std::string> headers;
  if (const std::string client = file["client_id"].String(); !client.empty()) {
    headers.push_back("Authorization: Basic " +
                      absl::Base64Escape(client + ":" + file["client_secret"].String()));
  } else if (const Json project = file["workforce_pool_user_project"]; project.exists()) {
    form.emplace_back("options", R"({"userProject":)" + JsonQuote(project.String()) + "}");
  }
  return [=](HttpClient& http, absl::Time /*now*/) -> absl::StatusOr<AccessToken> {
    Form with_token = form;
    ASSIGN_OR_RETURN(std::string token, subject.Read(http));
    with_token.emplace_back("subject_token", std::move(token));
    return RequestToken(http, endpoint, with_token, headers);
  };
}

// Exchanges the tokens of `source` for those of the service account that the file names.
absl::StatusOr<Flow> Impersonating(const Json& file, const Flow& source) {
  const std::string url = file["service_account_impersonation_url"].String();
  RETURN_IF_ERROR(CheckSecureEndpoint("service_account_impersonation_url", url));
  const std::string body =
      absl::StrCat(R"({"scope":[")", kScope, R"("],"delegates":)",
                   file["delegates"].IsArray() ? file["delegates"].Serialize() : "[]", "}");
  return [=](HttpClient& http, absl::Time now) -> absl::StatusOr<AccessToken> {
    ASSIGN_OR_RETURN(const AccessToken own, source(http, now));
    const HttpRequest request{
        .url = url,
        .headers = {"Authorization: Bearer " + own.value, "Content-Type: application/json"},
        .body = body,
        .timeout = kTimeout};
    ASSIGN_OR_RETURN(const HttpResponse response, http.Send(request, {}));
    JsonParser parser;
    const Json reply = parser.Parse(response.body).value_or(Json());
    AccessToken token{reply["accessToken"].String()};
    if (const auto expiry = TimeIfKnown(reply["expireTime"].Seconds()))
      token.lifetime = *expiry - now;
    if (response.status == 200 && !token.value.empty()) return token;
    return absl::Status(
        IsTransient(response.status) ? absl::StatusCode::kUnavailable
                                     : absl::StatusCode::kUnauthenticated,
        absl::StrCat("cannot impersonate the service account: HTTP ", response.status, " ",
                     WithoutSecrets(reply["error"]["message"].String(), {own.value})));
  };
}

}  // namespace

absl::StatusOr<Flow> ReadCredentialsFile(const Json& file, const std::string& endpoint) {
  const std::string type = file["type"].String();
  if (type == "impersonated_service_account") {
    if (!file["source_credentials"].exists())
      return InvalidArgument("it has no source_credentials");
    ASSIGN_OR_RETURN(const Flow source, ReadCredentialsFile(file["source_credentials"], endpoint));
    return Impersonating(file, source);
  }

  const bool is_external = type == "external_account";
  std::string url =
      endpoint.empty() ? file[is_external ? "token_url" : "token_uri"].String() : endpoint;
  if (url.empty()) url = is_external ? kStsEndpoint : kOAuthEndpoint;
  RETURN_IF_ERROR(CheckSecureEndpoint("the token endpoint", url));
  if (type == "service_account") return FromServiceAccount(file, url);
  if (type == "authorized_user") return FromUser(file, url);
  if (!is_external)
    return InvalidArgument("the type '", Excerpt(type, 60), "' is not supported; ", kUseCommand);
  ASSIGN_OR_RETURN(Flow flow, FromExternalAccount(file, url));
  if (file["service_account_impersonation_url"].String().empty()) return flow;
  return Impersonating(file, flow);
}

}  // namespace rollcall::gke
