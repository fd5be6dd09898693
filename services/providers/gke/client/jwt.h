#pragma once

#include <string>

#include <absl/status/statusor.h>

namespace rollcall::gke {

// Returns a JSON Web Token with these claims, signed with RS256. Fails with INVALID_ARGUMENT if
// `private_key` is not an unencrypted RSA key in PEM format.
absl::StatusOr<std::string> SignJwt(const std::string& claims, const std::string& key_id,
                                    const std::string& private_key);

}  // namespace rollcall::gke
