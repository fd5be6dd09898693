#pragma once

#include <functional>
#include <string>
#include <vector>

#include "rollcall/clock.h"
#include "services/common/http/client.h"

namespace rollcall::gke {

// Where to look for Google credentials, in this order. FromEnvironment() fills in the standard
// locations.
struct CredentialSearch {
  std::string token_command;    // Run with sh. Prints a token, or gcloud's config-helper JSON.
  std::string metadata_server;  // A host. There is no default.
  std::string explicit_file;    // $GOOGLE_APPLICATION_CREDENTIALS. Must be valid if set.
  std::string gcloud_file;      // Used if it exists.
  std::string fallback_metadata_server;  // $GCE_METADATA_HOST.

  std::string token_endpoint;  // Overrides the credentials file and Google's default.
  std::string quota_project;   // Overrides the credentials file.

  static CredentialSearch FromEnvironment();
};

// Caches an access token, and renews it before it expires. Not thread-safe.
class Credentials {
 public:
  // Makes no network request. Any failure is INVALID_ARGUMENT.
  static absl::StatusOr<Credentials> Find(const CredentialSearch& search, const Clock& clock);

  // Returns the headers for an API call. If no token can be obtained, fails with UNAVAILABLE if a
  // retry may help, and with UNAUTHENTICATED otherwise.
  absl::StatusOr<std::vector<std::string>> Headers(HttpClient& http);

  // Makes the next Headers() call fetch a new token. Call it when the API rejects the token.
  void InvalidateToken() { renew_at_ = -absl::InfiniteDuration(); }

  struct Token {
    std::string value;
    absl::Duration lifetime;
  };
  // Fetches a new token.
  using Flow = std::function<absl::StatusOr<Token>(HttpClient& http, absl::Time now)>;

 private:
  Credentials(Flow flow, std::string quota_project, const Clock& clock)
      : flow_(std::move(flow)), quota_project_(std::move(quota_project)), clock_(&clock) {}

  Flow flow_;
  std::string quota_project_;
  const Clock* clock_;
  std::string token_;
  absl::Duration renew_at_ = -absl::InfiniteDuration();
};

}  // namespace rollcall::gke
