#pragma once

#include <memory>

#include "services/common/tls_files.h"
#include "services/server/auth/authorizer.h"

namespace grpc {
class CallbackServerContext;
class ServerCredentials;
}  // namespace grpc

namespace rollcall {

// Returns TLS credentials that reload `files` for each new connection. While the files are invalid
// or do not match each other, the last valid set stays in use. Returns plaintext credentials if
// there is no certificate.
absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> NewServerCredentials(
    const TlsFiles& files, bool require_client_certificate);

// Returns the call's bearer token and the names in its client certificate.
CallCredentials CredentialsOf(const grpc::CallbackServerContext& context);
// Returns the caller's address as HOST:PORT.
std::string PeerOf(const grpc::CallbackServerContext& context);

}  // namespace rollcall
