#include "services/providers/aks/client/api.h"

#include <absl/strings/match.h>

#include "services/common/http/retry.h"
#include "services/common/status_macros.h"
#include "services/providers/aks/read.h"

namespace rollcall::aks {
namespace {

// The first stable version that has provisioning errors and node auto-provisioning.
constexpr const char* kApiVersion = "2025-10-01";
constexpr int kRetries = 3;
constexpr int kMaxPages = 1000;

// A reply without a code is from a proxy, and says nothing about the resource.
absl::StatusCode StatusCodeOf(int http_status, const std::string& code) {
  if (http_status == 401) return absl::StatusCode::kUnauthenticated;
  if (code.empty() || IsTransient(http_status)) return absl::StatusCode::kUnavailable;
  if (http_status == 403) return absl::StatusCode::kPermissionDenied;
  // A subscription that is not found may only be in another tenant.
  return code == "ResourceNotFound" || code == "ResourceGroupNotFound" || code == "NotFound"
             ? absl::StatusCode::kNotFound
             : absl::StatusCode::kFailedPrecondition;
}

bool HaveSameOrigin(const std::string& a, const std::string& b) {
  const std::optional<Url> first = Url::Parse(a);
  const std::optional<Url> second = Url::Parse(b);
  return first && second && first->scheme == second->scheme &&
         first->Authority() == second->Authority();
}

}  // namespace

absl::StatusOr<Json> Api::GetOnce(const std::string& url, std::optional<absl::Duration>& delay) {
  ASSIGN_OR_RETURN(const std::string token, options_.token->Get(http_));
  const HttpRequest request{
      .url = url, .headers = {"Authorization: Bearer " + token}, .timeout = absl::Seconds(30)};
  ASSIGN_OR_RETURN(const HttpResponse response, http_.Send(request, {}));
  const Json body = parser_.Parse(response.body).value_or(Json());
  if (response.status == 200 && body.IsObject()) return body;
  if (response.status == 200)
    return absl::UnavailableError(
        "the response is not JSON; check whether a proxy intercepts the request");
  if (response.status == 401) options_.token->Invalidate();

  delay = response.RetryAfter();
  const Json error = body["error"].IsObject() ? body["error"] : body;
  const std::string code = error["code"].String();
  const std::string message = error["message"].String();
  return absl::Status(
      StatusCodeOf(response.status, code),
      absl::StrCat(
          absl::StrContains(code, "Expired") ? "the Azure credentials have expired; " : "",
          "Azure answered ", response.status, " ",
          WithoutSecrets(absl::StrCat(code, message.empty() ? "" : ": ", message), {token})));
}

absl::StatusOr<std::vector<v1::Record>> Api::Get(const std::string& path) {
  std::vector<v1::Record> records;
  std::string url = absl::StrCat(options_.endpoint, path, "?api-version=", kApiVersion);
  for (int pages = 0; pages < kMaxPages; ++pages) {
    const absl::StatusOr<Json> page =
        WithRetries(http_, kRetries, options_.first_retry,
                    [&](std::optional<absl::Duration>& delay) { return GetOnce(url, delay); });
    // A later page that is gone does not show that the whole list is.
    if (absl::IsNotFound(page.status()) && pages > 0)
      return absl::UnavailableError(page.status().message());
    RETURN_IF_ERROR(page.status());
    const Json list = (*page)["value"];
    for (const Json& item : list.IsArray() ? list.Items() : std::vector{*page}) {
      if (const absl::Status status = ReadResource(parser_, item, records); !status.ok())
        return absl::UnavailableError(
            absl::StrCat("cannot read Azure's reply: ", status.message()));
    }
    url = (*page)["nextLink"].String();
    if (url.empty()) return records;
    if (!HaveSameOrigin(url, options_.endpoint))
      return absl::FailedPreconditionError(
          "the next page is on another server, which must not get the token");
  }
  return absl::UnavailableError(absl::StrCat(path, " has over ", kMaxPages, " pages"));
}

}  // namespace rollcall::aks
