#pragma once

#include <functional>
#include <string>
#include <vector>

#include "rollcall/clock.h"
#include "services/common/http/client.h"

namespace rollcall::gke {

// Where to look for Google credentials, in this order. FromEnvironment() gives the usual places.
struct CredentialSearch {
  std::string token_command;    // For a shell. Prints a token, or gcloud's config-helper JSON.
  std::string metadata_server;  // A host. Never tried unless named.
  std::string explicit_file;    // $GOOGLE_APPLICATION_CREDENTIALS, which must be good if set.
  std::string gcloud_file;      // Used if it exists.
  std::string fallback_metadata_server;

  std::string token_endpoint;  // Overrides the file's, and Google's.
  std::string quota_project;   // Overrides the file's.

  static CredentialSearch FromEnvironment();
};

// An access token, renewed before it expires. For one thread at a time.
class Credentials {
 public:
  // Contacts nothing. Any failure is INVALID_ARGUMENT.
  static absl::StatusOr<Credentials> Find(const CredentialSearch& search, const Clock& clock);

  // The headers of an API call. UNAVAILABLE if a token could not be had and trying again may help,
  // and otherwise UNAUTHENTICATED.
  absl::StatusOr<std::vector<std::string>> Headers(HttpClient& http);

  // The API has refused the token.
  void Reject() { renew_at_ = -absl::InfiniteDuration(); }

  struct Token {
    std::string value;
    absl::Duration lifetime;
  };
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
