#include "services/server/auth/tokens.h"

#include <array>

#include <absl/strings/escaping.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include "services/common/status_macros.h"
#include "services/fleet/access_scope.h"
#include "services/fleet/source.h"

namespace rollcall {
namespace {

constexpr absl::string_view kCertificatePrefix = "certificate:";

using Bytes32 = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

std::string Hex(const Bytes32& bytes) {
  return absl::BytesToHexString({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

}  // namespace

absl::StatusOr<std::string> NewToken() {
  Bytes32 bytes{};
  if (RAND_bytes(bytes.data(), bytes.size()) != 1)
    return absl::InternalError(
        "cannot generate a token: the system's random number generator failed");
  return "rollcall_" + Hex(bytes);
}

std::string CredentialOfToken(absl::string_view token) {
  Bytes32 hash{};
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), hash.data());
  return "sha256:" + Hex(hash);
}

std::string CredentialOfCertificate(absl::string_view name) {
  return absl::StrCat(kCertificatePrefix, name);
}

std::string CertificateOf(const Grant& grant) {
  return grant.credential.starts_with(std::string(kCertificatePrefix))
             ? grant.credential.substr(kCertificatePrefix.size())
             : "";
}

absl::string_view NameOf(Grant::Role role) {
  if (role == Grant::Role::kAdmin) return "admin";
  return role == Grant::Role::kReader ? "reader" : "collector";
}

std::optional<Grant::Role> RoleNamed(absl::string_view name) {
  for (const auto role : {Grant::Role::kReader, Grant::Role::kCollector, Grant::Role::kAdmin}) {
    if (NameOf(role) == name) return role;
  }
  return std::nullopt;
}

absl::Status CheckGrant(const Grant& grant) {
  if (!CheckSourceName(grant.name).ok())
    return InvalidArgument("a token's name must be up to 253 letters, digits and ._-:@/");
  if (grant.role == Grant::Role::kAdmin) {
    return grant.scopes.empty() || grant.scopes == std::vector<std::string>{"*"}
               ? absl::OkStatus()
               : InvalidArgument("an admin has access to every source; give no scope or source");
  }
  if (grant.role == Grant::Role::kCollector) {
    if (grant.scopes.size() != 1)
      return InvalidArgument("a collector writes one source; give --source NAME, and no --scope");
    return CheckSourceName(grant.scopes[0]);
  }
  if (grant.scopes.empty())
    return InvalidArgument(
        "a reader needs a scope; give --scope 'SOURCE[/NAMESPACE]', or --scope '*' for everything");
  return AccessScope::Parse(grant.scopes).status();
}

}  // namespace rollcall
