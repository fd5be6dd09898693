#pragma once

#include <string>

#include "services/common/http/credentials.h"

namespace rollcall::aks {

// Where to look for Azure credentials, in this order, and then `az`. FromEnvironment() fills in all
// but the first.
struct CredentialSearch {
  std::string metadata_server;  // A host. There is no default.
  std::string client_secret;
  std::string federated_token_file;

  std::string tenant;
  std::string client_id;
  std::string authority = "https://login.microsoftonline.com";

  static CredentialSearch FromEnvironment();
};

// Returns a way to get tokens for `resource`, which is the address of Azure Resource Manager. Makes
// no network request. Any failure is INVALID_ARGUMENT.
absl::StatusOr<TokenCache::Flow> FindCredentials(const CredentialSearch& search,
                                                 const std::string& resource,
                                                 const std::string& subscription);

}  // namespace rollcall::aks
