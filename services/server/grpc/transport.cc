#include "services/server/grpc/transport.h"

#include <absl/strings/str_replace.h>
#include <grpc/grpc_security.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_context.h>

#include "services/common/http/reloading_tls.h"
#include "services/common/status_macros.h"

namespace rollcall {
namespace {

// Used instead of gRPC's file watcher, which accepts mismatched files, such as a new certificate
// with the old key.
class ReloadingCredentials final : public grpc::ServerCredentials {
 public:
  ReloadingCredentials(TlsFiles files, TlsMaterial material,
                       grpc_ssl_client_certificate_request_type request)
      : tls_(std::move(files), std::move(material)), request_(request) {}

  void SetAuthMetadataProcessor(
      const std::shared_ptr<grpc::AuthMetadataProcessor>& /*unused*/) override {}

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    grpc_server_credentials* credentials = grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(request_, &Fetch, this));
    const int port = grpc_server_add_http2_port(server, address.c_str(), credentials);
    grpc_server_credentials_release(credentials);
    return port;
  }

  static grpc_ssl_certificate_config_reload_status Fetch(
      void* self, grpc_ssl_server_certificate_config** config) {
    return static_cast<ReloadingCredentials*>(self)->Reload(*config);
  }

  grpc_ssl_certificate_config_reload_status Reload(grpc_ssl_server_certificate_config*& config) {
    const TlsMaterial material = tls_.Current();
    absl::MutexLock lock(&mutex_);
    if (std::exchange(material_, material) == material)
      return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    const grpc_ssl_pem_key_cert_pair pair{material_.key.c_str(), material_.certificate.c_str()};
    // gRPC requires root CAs even if it does not request a client certificate.
    const std::string& roots = material_.ca.empty() ? material_.certificate : material_.ca;
    config = grpc_ssl_server_certificate_config_create(roots.c_str(), &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  ReloadingTls tls_;
  const grpc_ssl_client_certificate_request_type request_;
  absl::Mutex mutex_;
  TlsMaterial material_ ABSL_GUARDED_BY(mutex_);  // Last passed to gRPC.
};

}  // namespace

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> NewServerCredentials(
    const TlsFiles& files, bool require_client_certificate) {
  ASSIGN_OR_RETURN(TlsMaterial material, LoadTls(files));
  if (require_client_certificate && files.ca.empty())
    return InvalidArgument("--require-client-cert needs --client-ca");
  if (files.certificate.empty()) {
    if (!files.ca.empty()) return InvalidArgument("--client-ca needs --tls-cert and --tls-key");
    return grpc::InsecureServerCredentials();
  }
  auto request = GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE;
  if (!files.ca.empty()) request = GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY;
  if (require_client_certificate)
    request = GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY;
  return std::make_shared<ReloadingCredentials>(files, std::move(material), request);
}

CallCredentials CredentialsOf(const grpc::CallbackServerContext& context) {
  CallCredentials credentials;
  const auto header = context.client_metadata().find("authorization");
  if (header != context.client_metadata().end())
    credentials.token = BearerToken({header->second.data(), header->second.size()});
  const auto peer = context.auth_context();
  if (peer == nullptr) return credentials;
  for (const char* property : {GRPC_X509_SAN_PROPERTY_NAME, GRPC_X509_CN_PROPERTY_NAME}) {
    for (const grpc::string_ref& name : peer->FindPropertyValues(property))
      credentials.certificate_names.emplace_back(name.data(), name.size());
  }
  return credentials;
}

std::string PeerOf(const grpc::CallbackServerContext& context) {
  const std::string uri = context.peer();
  return absl::StrReplaceAll(uri.substr(uri.find(':') + 1), {{"%5B", "["}, {"%5D", "]"}});
}

}  // namespace rollcall
