#include "services/providers/eks/client/api.h"

#include <set>

#include <absl/strings/match.h>

#include "services/common/http/retry.h"
#include "services/common/status_macros.h"

namespace rollcall::eks {
namespace {

constexpr int kRetries = 4;
constexpr int kMaxPages = 1000;
constexpr absl::Duration kTimeout = absl::Seconds(20);
constexpr absl::Duration kOptionalTimeout = absl::Seconds(3);

// Turns "namespace#Code:http://..." into "Code". Empty if the reply is not from EKS.
std::string ErrorCodeOf(const HttpResponse& response, const Json& body) {
  const auto header = response.headers.find("x-amzn-errortype");
  std::string code = header != response.headers.end()
                         ? header->second
                         : body[body["code"].exists() ? "code" : "__type"].String();
  code = code.substr(0, code.find(':'));
  return code.substr(code.find('#') + 1);
}

// Bad credentials and a missing permission are both a 403.
absl::StatusCode StatusCodeOf(int http_status, const std::string& code) {
  if (code.empty() || IsTransient(http_status) || code.starts_with("Throttling") ||
      code == "TooManyRequestsException")
    return absl::StatusCode::kUnavailable;
  if (code == "ResourceNotFoundException") return absl::StatusCode::kNotFound;
  if (code.starts_with("AccessDenied")) return absl::StatusCode::kPermissionDenied;
  return http_status == 401 || http_status == 403 ? absl::StatusCode::kUnauthenticated
                                                  : absl::StatusCode::kFailedPrecondition;
}

}  // namespace

absl::StatusOr<Json> Api::GetOnce(const std::string& path, const Form& query,
                                  absl::Duration timeout, std::optional<absl::Duration>& delay) {
  ASSIGN_OR_RETURN(const Keys keys, options_.keys->Get(http_));
  const Endpoint& endpoint = options_.endpoint;
  RequestToSign to_sign = RequestTo(endpoint.url + path);
  to_sign.query = query;
  const HttpRequest request{
      .url = absl::StrCat(endpoint.url, path, query.empty() ? "" : "?", EncodeForm(query)),
      .headers = Sign(to_sign, keys, endpoint.region, "eks", clock_.Now()),
      .timeout = timeout};
  ASSIGN_OR_RETURN(const HttpResponse response, http_.Send(request, endpoint.connection));
  const Json body = parser_.Parse(response.body).value_or(Json());
  if (response.status == 200 && body.IsObject()) return body;
  if (response.status == 200)
    return absl::UnavailableError(
        "the response is not JSON; check whether a proxy intercepts the request");

  delay = response.RetryAfter();
  const std::string code = ErrorCodeOf(response, body);
  const absl::StatusCode status = StatusCodeOf(response.status, code);
  if (status == absl::StatusCode::kUnauthenticated) options_.keys->Invalidate();
  // The message for a wrong signature goes on to repeat the request, with its session token.
  std::string message = body[body["message"].exists() ? "message" : "Message"].String();
  message = WithoutSecrets(
      absl::StrCat(code, message.empty() ? "" : ": ", message.substr(0, message.find('\n'))),
      {keys.secret, keys.session_token});
  return absl::Status(
      status,
      absl::StrCat(
          absl::StrContains(code, "ExpiredToken") ? "the AWS credentials have expired; " : "",
          "EKS in ", endpoint.region, " answered ", response.status, " ", message));
}

absl::StatusOr<Json> Api::Get(const std::string& path, const Form& query) {
  return WithRetries(
      http_, kRetries, options_.first_retry,
      [&](std::optional<absl::Duration>& delay) { return GetOnce(path, query, kTimeout, delay); });
}

absl::StatusOr<Json> Api::GetOptional(const std::string& path, const Form& query) {
  std::optional<absl::Duration> delay;
  return GetOnce(path, query, kOptionalTimeout, delay);
}

absl::StatusOr<std::vector<std::string>> Api::List(const std::string& path, absl::string_view key,
                                                   const Form& query) {
  std::set<std::string> names;
  Form page_query = query;
  for (int pages = 0; pages < kMaxPages; ++pages) {
    ASSIGN_OR_RETURN(const Json page, Get(path, page_query));
    if (!page[key].IsArray())
      return absl::UnavailableError(absl::StrCat("the reply to ", path, " has no ", key));
    for (const Json& name : page[key].Items()) names.insert(name.String());
    const std::string token = page["nextToken"].String();
    if (token.empty()) return std::vector<std::string>(names.begin(), names.end());
    page_query = query;
    page_query.emplace_back("nextToken", token);
  }
  return absl::UnavailableError(absl::StrCat(path, " has over ", kMaxPages, " pages"));
}

}  // namespace rollcall::eks
