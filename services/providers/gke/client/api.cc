#include "services/providers/gke/client/api.h"

#include "services/common/http/retry.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"

namespace rollcall::gke {
namespace {

absl::StatusCode CodeOf(int http_status, bool rate_limited) {
  if (http_status == 429 || http_status >= 500 || rate_limited)
    return absl::StatusCode::kUnavailable;
  if (http_status == 401) return absl::StatusCode::kUnauthenticated;
  return http_status == 403 ? absl::StatusCode::kPermissionDenied
                            : absl::StatusCode::kFailedPrecondition;
}

}  // namespace

absl::StatusOr<Json> Api::GetOnce(const std::string& name, absl::Duration timeout,
                                  std::optional<absl::Duration>& delay) {
  HttpRequest request{.url = absl::StrCat(endpoint_, "/v1/", name, "?prettyPrint=false"),
                      .timeout = timeout};
  ASSIGN_OR_RETURN(request.headers, credentials_.Headers(http_));
  ASSIGN_OR_RETURN(const HttpResponse response, http_.Send(request, {}));
  const Json reply = parser_.Parse(response.body).value_or(Json());
  if (response.status == 200 && reply.IsObject()) return reply;
  if (response.status == 200)
    return absl::UnavailableError(
        "the response is not JSON; check whether a proxy intercepts the request");
  if (response.status == 401) credentials_.InvalidateToken();

  delay = response.RetryAfter();
  bool rate_limited = false;
  for (const Json& detail : reply["error"]["details"].Items()) {
    rate_limited |= detail["reason"].String() == "RATE_LIMIT_EXCEEDED";
    if (absl::Duration retry_delay;
        absl::ParseDuration(detail["retryDelay"].String(), &retry_delay))
      delay = std::min(retry_delay, absl::Minutes(5));
  }
  const std::string message = Excerpt(reply["error"]["message"].String());
  // An error page from a proxy says nothing about permissions, so it counts as UNAVAILABLE.
  return absl::Status(
      reply["error"].IsObject() || response.status == 401 ? CodeOf(response.status, rate_limited)
                                                          : absl::StatusCode::kUnavailable,
      absl::StrCat("GKE answered ", response.status, message.empty() ? "" : ": ", message));
}

absl::StatusOr<Json> Api::Get(const std::string& name, int retries, absl::Duration timeout) {
  return WithRetries(http_, retries, first_retry_, [&](std::optional<absl::Duration>& delay) {
    return GetOnce(name, timeout, delay);
  });
}

}  // namespace rollcall::gke
