#pragma once

#include <functional>
#include <string>

#include "services/collector/kubernetes/client/credentials.h"
#include "services/common/json.h"

namespace rollcall::kube {

// One kind, in the one version that is read, in one namespace or in all.
struct Collection {
  std::string group;
  std::string version;
  std::string kind;
  std::string plural;
  bool namespaced = true;
  std::string ns;
  std::string field_selector;
  bool metadata_only = false;

  std::string ApiVersion() const { return group.empty() ? version : group + "/" + version; }
  std::string Path() const;

  friend bool operator==(const Collection&, const Collection&) = default;
};

// Reads from an API server, over one connection and for one thread.
//
// Errors: UNAUTHENTICATED (401, after one retry with fresh credentials), PERMISSION_DENIED (403),
// NOT_FOUND (404), OUT_OF_RANGE (410: list again), RESOURCE_EXHAUSTED (429), DATA_LOSS (a reply
// that does not parse, or another error inside a watch), CANCELLED (interrupted) and UNAVAILABLE.
class Api {
 public:
  explicit Api(Credentials& credentials) : credentials_(credentials) {}

  HttpClient& http() { return http_; }
  // Every Json that this class hands out belongs to this parser.
  JsonParser& parser() { return parser_; }
  // The delay that the last reply asked for, if it was an error.
  absl::Duration retry_after() const { return retry_after_; }

  // Waits out a few 429s.
  absl::StatusOr<Json> Get(const std::string& path, absl::string_view accept = "application/json");

  enum class Fields { kAll, kMetadata };
  // A consistent read of the latest state, page by page. `on_start` comes before the first item,
  // and again if the list has to start over. Returns the version from which to watch.
  absl::StatusOr<std::string> List(const Collection& collection, Fields fields,
                                   const std::function<void()>& on_start,
                                   const std::function<void(const Json&)>& on_item);

  // Passes on each change and bookmark after `version`. OK when the server ends the watch, which it
  // is asked to do after `duration`. If it has not done so `grace` later, the connection is dead.
  absl::Status Watch(
      const Collection& collection, const std::string& version, absl::Duration duration,
      absl::Duration grace,
      const std::function<void(absl::string_view type, const Json& object)>& on_event);

 private:
  absl::StatusOr<HttpResponse> Send(const std::string& path, absl::string_view accept,
                                    HttpRequest request);
  absl::Status Failure(int code, const Json& status);

  Credentials& credentials_;
  HttpClient http_;
  JsonParser parser_;
  absl::Duration retry_after_;
};

}  // namespace rollcall::kube
