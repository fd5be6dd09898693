#include "services/collector/kubernetes/client/api.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/match.h>

#include "services/collector/kubernetes/client/watch_stream.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"

namespace rollcall::kube {
namespace {

constexpr int kMaxThrottledAttempts = 5;
constexpr int kMaxRedirects = 10;
// Pages of objects are small because parsing one takes about four times its size in memory, and
// several kinds are listed at once. Pages of metadata have more items because the items are
// smaller, and each page adds a round trip to a confirmation.
constexpr absl::string_view kObjectPageLimit = "&limit=100";
constexpr absl::string_view kLargeObjectPageLimit = "&limit=10";
constexpr absl::string_view kMetadataPageLimit = "&limit=500";
constexpr absl::string_view kJson = "application/json";
constexpr absl::string_view kMetadataOnly =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

std::string SelectorOf(const Collection& collection) {
  const auto parameter = [](const char* name, const std::string& selector) {
    return selector.empty() ? "" : name + UrlEscape(selector);
  };
  return parameter("&fieldSelector=", collection.field_selector) +
         parameter("&labelSelector=", collection.label_selector);
}

// Credentials go with every request, so a redirect is followed only within the same host.
bool StaysOnHost(const std::string& from, const std::string& to) {
  const std::optional<Url> before = Url::Parse(from);
  const std::optional<Url> after = Url::Parse(to);
  return before && after && before->host == after->host && before->scheme == after->scheme;
}

absl::StatusCode CodeOf(int http_status) {
  switch (http_status) {
    case 401:
      return absl::StatusCode::kUnauthenticated;
    case 403:
      return absl::StatusCode::kPermissionDenied;
    case 404:
      return absl::StatusCode::kNotFound;
    case 410:
      return absl::StatusCode::kOutOfRange;
    case 429:
      return absl::StatusCode::kResourceExhausted;
    default:
      return absl::StatusCode::kUnavailable;
  }
}

}  // namespace

std::string Collection::Path() const {
  return absl::StrCat(group.empty() ? "/api/" : "/apis/" + UrlEscape(group) + "/",
                      UrlEscape(version), ns.empty() ? "" : "/namespaces/" + UrlEscape(ns), "/",
                      UrlEscape(plural));
}

// `status` is the Kubernetes Status object. It is missing if a proxy sent its own error page.
absl::Status Api::ErrorFromReply(int code, const Json& status) {
  const int64_t seconds = std::clamp<int64_t>(status["details"]["retryAfterSeconds"].Int(), 0, 300);
  retry_after_ = std::max(retry_after_, absl::Seconds(seconds));
  const std::string message = Excerpt(status["message"].String());
  if (code == 403 && !message.empty()) return absl::PermissionDeniedError(message);
  return {CodeOf(code),
          absl::StrCat("the API server answered ", code, message.empty() ? "" : ": ", message)};
}

absl::StatusOr<HttpResponse> Api::Send(const std::string& path, absl::string_view accept,
                                       HttpRequest request) {
  retry_after_ = absl::ZeroDuration();
  request.url = credentials_.config().server + path;
  bool refreshed = false;
  int redirects = 0;
  while (true) {
    http_status_ = 0;
    absl::StatusOr<Credentials::RequestAuth> auth = credentials_.Get();
    if (!auth.ok()) return absl::UnauthenticatedError(auth.status().message());
    request.headers = auth->headers;
    request.headers.push_back(absl::StrCat("Accept: ", accept));
    ASSIGN_OR_RETURN(HttpResponse response, http_.Send(request, auth->connection));
    http_status_ = response.status;
    if (response.status == 200) return response;
    if (!response.redirect.empty()) {
      if (!StaysOnHost(request.url, response.redirect) || ++redirects > kMaxRedirects)
        return absl::UnavailableError(
            "the server redirects to another host, or too often; put the final address in the "
            "kubeconfig");
      request.url = response.redirect;
      continue;
    }
    if (response.status == 401 && !std::exchange(refreshed, true)) {
      credentials_.Reject(*auth);
      continue;
    }
    if (response.status == 401 && credentials_.config().uses_oidc)
      return absl::UnauthenticatedError(
          "the API server refused the kubeconfig's id-token; run any kubectl command to refresh "
          "it");
    retry_after_ = response.RetryAfter().value_or(absl::ZeroDuration());
    return ErrorFromReply(response.status, parser_.Parse(response.body).value_or(Json()));
  }
}

absl::StatusOr<Json> Api::Get(const std::string& path, absl::string_view accept) {
  absl::StatusOr<HttpResponse> response = Send(path, accept, {});
  for (int attempt = 1;
       absl::IsResourceExhausted(response.status()) && attempt < kMaxThrottledAttempts; ++attempt) {
    http_.Sleep(std::max(retry_after_, absl::Milliseconds(100)));
    response = Send(path, accept, {});
  }
  RETURN_IF_ERROR(response.status());
  absl::StatusOr<Json> json = parser_.Parse(response->body);
  if (!json.ok() || !json->IsObject()) {
    return absl::DataLossError("the reply is not JSON; is this the address of an API server?");
  }
  return json;
}

absl::StatusOr<std::string> Api::List(const Collection& collection, Fields fields,
                                      const std::function<void()>& on_start,
                                      const std::function<void(const Json&)>& on_item) {
  const bool metadata_only = fields == Fields::kMetadata;
  const absl::string_view limit =
      metadata_only ? kMetadataPageLimit
                    : (collection.has_large_objects ? kLargeObjectPageLimit : kObjectPageLimit);
  // Free the parser's buffers afterwards: watch events are far smaller than a page.
  const absl::Cleanup release = [this] { parser_.Release(); };
  bool paged = true;
  std::string continue_token;
  while (true) {
    if (continue_token.empty()) on_start();
    std::string query =
        absl::StrCat(paged ? limit : "", SelectorOf(collection),
                     continue_token.empty() ? "" : "&continue=", UrlEscape(continue_token));
    if (collection.allows_cached && continue_token.empty()) query += "&resourceVersion=0";
    if (!query.empty()) query[0] = '?';
    const absl::StatusOr<Json> page =
        Get(collection.Path() + query, metadata_only ? kMetadataOnly : kJson);
    if (absl::IsOutOfRange(page.status()) && !continue_token.empty() && paged) {
      // The continue token has expired. The replacement token in the reply would mix two snapshots,
      // and a new paged list might expire too, so list again without paging.
      paged = false;
      continue_token.clear();
      continue;
    }
    RETURN_IF_ERROR(page.status());
    std::string version = (*page)["metadata"]["resourceVersion"].String();
    continue_token = (*page)["metadata"]["continue"].String();
    const Json items = (*page)["items"];
    if (version.empty() || (items.exists() && !items.IsArray())) {
      return absl::DataLossError("the reply is not a list");
    }
    for (const Json& item : items.Items()) on_item(item);
    if (continue_token.empty()) return version;
    paged = true;
  }
}

absl::Status Api::Watch(const Collection& collection, const std::string& version,
                        absl::Duration duration, absl::Duration grace,
                        const std::function<void(absl::string_view, const Json&)>& on_event) {
  absl::Status status;
  WatchStream stream(parser_, [&](absl::string_view type, const Json& object) {
    if (type != "ERROR") {
      on_event(type, object);
      return absl::OkStatus();
    }
    const int64_t code = object["code"].Int();
    const absl::Status failure = ErrorFromReply(static_cast<int>(code), object);
    return code == 410 || code == 429 ? failure : absl::DataLossError(failure.message());
  });
  HttpRequest request{.timeout = duration + grace};
  request.on_data = [&](absl::string_view data) {
    status = stream.Add(data);
    return status.ok();
  };
  RETURN_IF_ERROR(
      Send(absl::StrCat(collection.Path(),
                        "?watch=1&allowWatchBookmarks=true&resourceVersion=", UrlEscape(version),
                        "&timeoutSeconds=", std::max<int64_t>(1, absl::ToInt64Seconds(duration)),
                        SelectorOf(collection)),
           kJson, std::move(request))
          .status());
  return status;
}

}  // namespace rollcall::kube
