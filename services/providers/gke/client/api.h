#pragma once

#include <string>

#include "services/common/json.h"
#include "services/providers/gke/client/credentials.h"

namespace rollcall::gke {

// A read-only client for the GKE API. Not thread-safe.
class Api {
 public:
  // `endpoint` has no path. The backoff starts at `first_retry` and doubles with each retry, unless
  // the server specifies a delay.
  Api(std::string endpoint, Credentials credentials, absl::Duration first_retry)
      : endpoint_(std::move(endpoint)),
        credentials_(std::move(credentials)),
        first_retry_(first_retry) {}

  HttpClient& http() { return http_; }
  JsonParser& parser() { return parser_; }

  // Fetches the resource "projects/...". Renews the token once after a 401, and retries throttling,
  // server errors and lost connections up to `retries` times. A 403 is PERMISSION_DENIED, with
  // Google's message.
  absl::StatusOr<Json> Get(const std::string& name, int retries,
                           absl::Duration timeout = absl::Seconds(20));

 private:
  absl::StatusOr<Json> GetOnce(const std::string& name, absl::Duration timeout,
                               std::optional<absl::Duration>& delay);

  std::string endpoint_;
  Credentials credentials_;
  absl::Duration first_retry_;
  HttpClient http_;
  JsonParser parser_;
};

}  // namespace rollcall::gke
