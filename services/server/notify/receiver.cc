#include "services/server/notify/receiver.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include "services/server/notify/payloads.h"

namespace rollcall {
namespace {

HttpRequest RequestFor(const Route& route, absl::Span<const v1::Notification> notifications,
                       absl::Time now) {
  if (route.type == Route::Type::kSlack) return SlackRequest(route, notifications);
  if (route.type == Route::Type::kWebhook) return WebhookRequest(route, notifications[0]);
  return AlertmanagerRequest(route, notifications, now);
}

absl::Status StatusOfReply(int status) {
  const std::string answer = absl::StrCat("the receiver answered HTTP ", status);
  if (status / 100 == 2) return absl::OkStatus();
  if (status / 100 == 3)
    return absl::UnavailableError(answer + ", and redirects are not followed; give its final URL");
  if (status == 400 || status == 413 || status == 422)
    return absl::InvalidArgumentError(answer + "; check the route's type and URL");
  if (status / 100 == 4 && status != 408 && status != 429)
    return absl::UnavailableError(answer + "; check the route's URL");
  return absl::UnavailableError(answer);
}

// Some services put their secret in the host name.
absl::Status WithoutHost(const absl::Status& error, const Url& url) {
  const absl::string_view message = absl::StripPrefix(error.message(), url.Authority() + ": ");
  return {error.code(), absl::StrReplaceAll(message, {{url.host, "its host"}})};
}

}  // namespace

Delivery Deliver(const Route& route, absl::Span<const v1::Notification> notifications,
                 absl::Time now, HttpClient& http) {
  HttpRequest request = RequestFor(route, notifications, now);
  request.timeout = kDeliveryTimeout;
  // The status says all that matters, so an endless reply is not read.
  request.on_data = [](absl::string_view /*data*/) { return false; };
  const absl::StatusOr<HttpResponse> reply =
      http.Send(request, {.ca = route.ca, .compress = false});
  if (!reply.ok()) return {WithoutHost(reply.status(), Url::Parse(route.url).value_or(Url()))};
  return {StatusOfReply(reply->status), reply->RetryAfter().value_or(absl::ZeroDuration())};
}

}  // namespace rollcall
