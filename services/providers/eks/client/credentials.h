#pragma once

#include <memory>
#include <string>

#include "services/providers/eks/client/sigv4.h"

namespace rollcall::eks {

// Where to look for AWS credentials, in this order. FromEnvironment() fills in all but the first.
struct CredentialSearch {
  std::string metadata_server;  // A host. There is no default.
  Keys keys;
  std::string web_identity_file;
  std::string web_identity_role;
  bool names_profile = false;  // $AWS_PROFILE is set.
  std::string container_url;
  std::string container_token;
  std::string container_token_file;
  bool has_config_files = false;

  std::string session_name = "rollcall";

  static CredentialSearch FromEnvironment();
};

// One region of an AWS service.
struct Endpoint {
  std::string url;  // Without a trailing slash.
  std::string region;
  ConnectionOptions connection;
};

using KeyCache = CredentialCache<Keys>;

// Makes no network request. Any failure is INVALID_ARGUMENT.
absl::StatusOr<KeyCache::Flow> FindCredentials(const CredentialSearch& search, const Endpoint& sts);

// Returns the number of the account that `keys` are for. This needs no permission.
absl::StatusOr<std::string> AccountOf(HttpClient& http, KeyCache& keys, const Endpoint& sts,
                                      absl::Time now);

// Gets the keys of `role` with those of `source`.
KeyCache::Flow AssumeRole(std::shared_ptr<KeyCache> source, const std::string& role,
                          const std::string& session_name, const Endpoint& sts);

}  // namespace rollcall::eks
