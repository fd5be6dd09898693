#pragma once

#include <string>

#include "rollcall/grants.h"

namespace rollcall {

// 256 random bits, behind a prefix that a secret scanner can look for.
absl::StatusOr<std::string> NewToken();

// What a Grant holds. A token is random, so a plain hash of it cannot be reversed.
std::string CredentialOfToken(absl::string_view token);
std::string CredentialOfCertificate(absl::string_view name);
// Empty for a token's grant.
std::string CertificateOf(const Grant& grant);

// INVALID_ARGUMENT if its name or its scopes are not as its role needs them.
absl::Status CheckGrant(const Grant& grant);

}  // namespace rollcall
