#pragma once

#include <memory>

#include "services/common/tls_files.h"
#include "services/server/auth/authorizer.h"

namespace grpc {
class CallbackServerContext;
class ServerCredentials;
}  // namespace grpc

namespace rollcall {

// TLS from `files`, which are read again for each new connection; while they do not make a whole,
// the last that did stay in use. Plaintext if there is no certificate.
absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> NewServerCredentials(
    const TlsFiles& files, bool require_client_certificate);

CallCredentials CredentialsOf(const grpc::CallbackServerContext& context);
// HOST:PORT.
std::string PeerOf(const grpc::CallbackServerContext& context);

}  // namespace rollcall
