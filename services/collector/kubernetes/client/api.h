#pragma once

#include <functional>
#include <string>

#include "services/collector/kubernetes/client/credentials.h"
#include "services/common/json.h"

namespace rollcall::kube {

// The objects of one kind at one API version, in one namespace or in all.
struct Collection {
  std::string group;
  std::string version;
  std::string kind;
  std::string plural;
  bool namespaced = true;
  std::string ns;
  std::string field_selector;
  bool has_large_objects = false;
  std::string label_selector;
  // A list may come from the server's cache. It is then cheap, but may be stale, and has one page.
  bool allows_cached = false;

  std::string ApiVersion() const { return group.empty() ? version : group + "/" + version; }
  std::string Path() const;

  friend bool operator==(const Collection&, const Collection&) = default;
};

// Reads from an API server over one connection. Not thread-safe.
//
// Errors: UNAUTHENTICATED (401, after one retry with fresh credentials), PERMISSION_DENIED (403),
// NOT_FOUND (404), OUT_OF_RANGE (410: list again), RESOURCE_EXHAUSTED (429), DATA_LOSS (a reply
// that does not parse, or another error inside a watch), CANCELLED (interrupted) and UNAVAILABLE.
class Api {
 public:
  explicit Api(Credentials& credentials) : credentials_(credentials) {}

  HttpClient& http() { return http_; }
  // Every Json that this class returns belongs to this parser.
  JsonParser& parser() { return parser_; }
  // The retry delay that the server requested in the last reply, if that was an error.
  absl::Duration retry_after() const { return retry_after_; }

  // The status of the last reply, or 0 if there was none.
  int http_status() const { return http_status_; }

  // Retries a few times, after a delay, if the server replies 429.
  absl::StatusOr<Json> Get(const std::string& path, absl::string_view accept = "application/json");

  enum class Fields { kAll, kMetadata };
  // A consistent, paginated read of the latest state. `on_start` is called before the first item,
  // and again if the list restarts. Returns the resourceVersion from which to watch.
  absl::StatusOr<std::string> List(const Collection& collection, Fields fields,
                                   const std::function<void()>& on_start,
                                   const std::function<void(const Json&)>& on_item);

  // Calls `on_event` for each change and bookmark after `version`. Returns OK when the server ends
  // the watch, which it is asked to do after `duration`. If it has not done so `grace` later, the
  // connection is treated as dead.
  absl::Status Watch(
      const Collection& collection, const std::string& version, absl::Duration duration,
      absl::Duration grace,
      const std::function<void(absl::string_view type, const Json& object)>& on_event);

 private:
  absl::StatusOr<HttpResponse> Send(const std::string& path, absl::string_view accept,
                                    HttpRequest request);
  absl::Status ErrorFromReply(int code, const Json& status);

  Credentials& credentials_;
  HttpClient http_;
  JsonParser parser_;
  absl::Duration retry_after_;
  int http_status_ = 0;
};

}  // namespace rollcall::kube
