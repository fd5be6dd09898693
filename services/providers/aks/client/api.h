#pragma once

#include <memory>
#include <string>
#include <vector>

#include "services/common/http/credentials.h"
#include "services/common/json.h"
#include "services/fleet/records.h"

namespace rollcall::aks {

struct ApiOptions {
  std::string endpoint;  // Without a trailing slash.
  std::shared_ptr<TokenCache> token;
  // The backoff starts here and doubles with each retry, unless the server specifies a delay.
  absl::Duration first_retry = absl::Milliseconds(800);
};

// One read-only connection to Azure Resource Manager. Not thread-safe.
class Api {
 public:
  explicit Api(ApiOptions options) : options_(std::move(options)) {}

  HttpClient& http() { return http_; }

  // Returns the records of one resource, or of every page of a list. Renews a rejected token once,
  // and retries throttling, server errors and lost connections. Fails with NOT_FOUND or
  // PERMISSION_DENIED only if Azure itself says so.
  absl::StatusOr<std::vector<v1::Record>> Get(const std::string& path);

 private:
  absl::StatusOr<Json> GetOnce(const std::string& url, std::optional<absl::Duration>& delay);

  const ApiOptions options_;
  HttpClient http_;
  JsonParser parser_;
};

}  // namespace rollcall::aks
