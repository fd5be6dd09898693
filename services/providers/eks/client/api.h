#pragma once

#include <memory>
#include <string>
#include <vector>

#include "services/common/json.h"
#include "services/providers/eks/client/credentials.h"

namespace rollcall::eks {

struct ApiOptions {
  Endpoint endpoint;
  std::shared_ptr<KeyCache> keys;
  // The backoff starts here and doubles with each retry, unless the server specifies a delay.
  absl::Duration first_retry = absl::Milliseconds(500);
};

// One read-only connection to one region of the EKS API. Not thread-safe.
class Api {
 public:
  Api(ApiOptions options, const Clock& clock) : options_(std::move(options)), clock_(clock) {}

  HttpClient& http() { return http_; }
  JsonParser& parser() { return parser_; }

  // Renews rejected keys once, and retries throttling, server errors and lost connections. Fails
  // with NOT_FOUND or PERMISSION_DENIED only if EKS itself says so.
  absl::StatusOr<Json> Get(const std::string& path, const Form& query = {});
  // For what a poll can do without: makes one attempt, with a short timeout.
  absl::StatusOr<Json> GetOptional(const std::string& path, const Form& query);
  // Returns the names under `key` on every page.
  absl::StatusOr<std::vector<std::string>> List(const std::string& path, absl::string_view key,
                                                const Form& query = {});

 private:
  absl::StatusOr<Json> GetOnce(const std::string& path, const Form& query, absl::Duration timeout,
                               std::optional<absl::Duration>& delay);

  const ApiOptions options_;
  const Clock& clock_;
  HttpClient http_;
  JsonParser parser_;
};

}  // namespace rollcall::eks
