#pragma once

#include <string>

#include "rollcall/grants.h"

namespace rollcall {

// Returns 256 random bits in hex, with a prefix that secret scanners can recognize.
absl::StatusOr<std::string> NewToken();

// These return a value for Grant::credential. Tokens are random, so an unsalted hash is safe.
std::string CredentialOfToken(absl::string_view token);
std::string CredentialOfCertificate(absl::string_view name);
// Returns the grant's certificate name, or an empty string if the grant is for a token.
std::string CertificateOf(const Grant& grant);

absl::string_view NameOf(Grant::Role role);
std::optional<Grant::Role> RoleNamed(absl::string_view name);

// Returns INVALID_ARGUMENT if the name is invalid, or the scopes are invalid for the role.
absl::Status CheckGrant(const Grant& grant);

}  // namespace rollcall
