#pragma once

#include <memory>
#include <string>
#include <vector>

#include "services/common/http/credentials.h"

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

// Authorizes calls to Google.
class Credentials {
 public:
  // Makes no network request. Any failure is INVALID_ARGUMENT.
  static absl::StatusOr<Credentials> Find(const CredentialSearch& search, const Clock& clock);

  // Returns the headers for an API call. If no token can be obtained, fails with UNAVAILABLE if a
  // retry may help, and with UNAUTHENTICATED otherwise.
  absl::StatusOr<std::vector<std::string>> Headers(HttpClient& http);

  // Makes the next Headers() call fetch a new token. Call it when the API rejects the token.
  void InvalidateToken() { token_->Invalidate(); }

 private:
  Credentials(TokenCache::Flow flow, std::string quota_project, const Clock& clock)
      : token_(std::make_unique<TokenCache>(std::move(flow), clock)),
        quota_project_(std::move(quota_project)) {}

  std::unique_ptr<TokenCache> token_;
  std::string quota_project_;
};

}  // namespace rollcall::gke
