#include "services/common/http/server.h"

#include <thread>

#include <absl/strings/match.h>
#include <absl/strings/strip.h>
#include <absl/time/clock.h>
#include <httplib.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "services/common/http/reloading_tls.h"
#include "services/common/status_macros.h"

namespace rollcall {
namespace {

// Each open connection occupies a thread, so idle connections are closed quickly.
constexpr size_t kThreads = 32;
constexpr time_t kIdleSeconds = 1;

constexpr const char* kContentSecurityPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for "
    "'script'";

template <typename Value>
using Owned = std::unique_ptr<Value, void (*)(Value*)>;

Owned<BIO> MemoryBio(const std::string& pem) {
  return {BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free_all};
}

std::vector<Owned<X509>> CertificatesIn(const std::string& pem) {
  std::vector<Owned<X509>> certificates;
  const Owned<BIO> input = MemoryBio(pem);
  while (X509* next = PEM_read_bio_X509(input.get(), nullptr, nullptr, nullptr))
    certificates.emplace_back(next, X509_free);
  ERR_clear_error();
  return certificates;
}

// OpenSSL calls this for each new connection, so each one uses the current files.
int SupplyCertificates(SSL* connection, void* tls) {
  const TlsMaterial material = static_cast<ReloadingTls*>(tls)->Current();
  const std::vector<Owned<X509>> chain = CertificatesIn(material.certificate);
  const Owned<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(MemoryBio(material.key).get(), nullptr, nullptr, nullptr),
      EVP_PKEY_free);
  bool ok = !chain.empty() && SSL_use_certificate(connection, chain[0].get()) == 1 &&
            SSL_use_PrivateKey(connection, key.get()) == 1;
  for (size_t i = 1; i < chain.size(); ++i)
    ok = ok && SSL_add1_chain_cert(connection, chain[i].get()) == 1;
  if (material.ca.empty()) return ok ? 1 : 0;

  const Owned<X509_STORE> ca(X509_STORE_new(), X509_STORE_free);
  for (const Owned<X509>& ca_certificate : CertificatesIn(material.ca)) {
    X509_STORE_add_cert(ca.get(), ca_certificate.get());
    SSL_add_client_CA(connection, ca_certificate.get());
  }
  SSL_set_verify(connection, SSL_VERIFY_PEER, nullptr);
  return ok && SSL_set1_verify_cert_store(connection, ca.get()) == 1 ? 1 : 0;
}

// The names that gRPC reads from a certificate, in the same order: SANs, then the common name.
std::vector<std::string> CertificateNames(X509& certificate) {
  std::vector<std::string> names;
  const auto add = [&names](const ASN1_STRING* text) {
    names.emplace_back(reinterpret_cast<const char*>(ASN1_STRING_get0_data(text)),
                       ASN1_STRING_length(text));
  };
  const Owned<GENERAL_NAMES> alt_names(static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(
                                           &certificate, NID_subject_alt_name, nullptr, nullptr)),
                                       GENERAL_NAMES_free);
  for (int i = 0; i < sk_GENERAL_NAME_num(alt_names.get()); ++i) {
    const GENERAL_NAME& name = *sk_GENERAL_NAME_value(alt_names.get(), i);
    if (name.type == GEN_DNS || name.type == GEN_URI || name.type == GEN_EMAIL) add(name.d.ia5);
    std::array<char, INET6_ADDRSTRLEN> address{};
    if (name.type == GEN_IPADD && (name.d.ip->length == 4 || name.d.ip->length == 16) &&
        inet_ntop(name.d.ip->length == 4 ? AF_INET : AF_INET6, name.d.ip->data, address.data(),
                  address.size()) != nullptr)
      names.emplace_back(address.data());
  }
  const X509_NAME* subject = X509_get_subject_name(&certificate);
  if (const int common = X509_NAME_get_index_by_NID(subject, NID_commonName, -1); common >= 0)
    add(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, common)));
  return names;
}

WebRequest ToWebRequest(const httplib::Request& request) {
  WebRequest result{.path = request.path,
                    .query = {request.params.begin(), request.params.end()},
                    .host = request.get_header_value("Host")};
  if (request.has_header("Authorization"))
    result.authorization = request.get_header_value("Authorization");
  X509* certificate = request.ssl != nullptr ? SSL_get0_peer_certificate(request.ssl) : nullptr;
  result.has_certificate =
      certificate != nullptr && SSL_get_verify_result(request.ssl) == X509_V_OK;
  if (result.has_certificate) result.certificate_names = CertificateNames(*certificate);
  return result;
}

// Disables range requests and Brotli, for which httplib has no settings. It would copy the body for
// each range, and would prefer Brotli at its slowest level.
void DisableRangesAndBrotli(httplib::Request& request) {
  const bool gzip = absl::StrContains(request.get_header_value("Accept-Encoding"), "gzip");
  request.ranges.clear();
  request.headers.erase("Accept-Encoding");
  if (gzip) request.headers.emplace("Accept-Encoding", "gzip");
}

class HttplibServer final : public WebServer {
 public:
  HttplibServer(Address address, const TlsFiles& files, TlsMaterial material, Handler handler)
      : address_(std::move(address)),
        secure_(!files.certificate.empty()),
        tls_(files, std::move(material)),
        handler_(std::move(handler)) {}

  absl::Status Listen() {
    server_ = !secure_ ? std::make_unique<httplib::Server>()
                       : std::make_unique<httplib::SSLServer>([this](SSL_CTX& context) {
                           SSL_CTX_set_cert_cb(&context, SupplyCertificates, &tls_);
                           // A resumed session would outlive a change of CA.
                           SSL_CTX_set_session_cache_mode(&context, SSL_SESS_CACHE_OFF);
                           SSL_CTX_set_options(&context, SSL_OP_NO_TICKET);
                           return SSL_CTX_set_num_tickets(&context, 0) == 1 &&
                                  SSL_CTX_set_min_proto_version(&context, TLS1_2_VERSION) == 1;
                         });
    server_->new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
    server_->set_keep_alive_timeout(kIdleSeconds).set_tcp_nodelay(true);
    // Without SO_REUSEPORT, so that a port in use is an error.
    server_->set_socket_options([](socket_t socket) {
      const int yes = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
    server_->set_default_headers({{"Content-Security-Policy", kContentSecurityPolicy},
                                  {"X-Content-Type-Options", "nosniff"},
                                  {"Referrer-Policy", "no-referrer"},
                                  {"Cache-Control", "no-store"}});
    // Before routing, so that no request's body is ever read.
    server_->set_pre_routing_handler(
        [this](const httplib::Request& request, httplib::Response& response) {
          DisableRangesAndBrotli(const_cast<httplib::Request&>(request));
          HandleRequest(request, response);
          return httplib::Server::HandlerResponse::Handled;
        });

    const std::string requested = address_.ToString();
    const std::string host(absl::StripSuffix(absl::StripPrefix(address_.host, "["), "]"));
    if (address_.port == 0) {
      address_.port = server_->bind_to_any_port(host);
    } else if (!server_->bind_to_port(host, address_.port)) {
      address_.port = -1;
    }
    if (address_.port < 0)
      return InvalidArgument("cannot listen on ", requested,
                             "; is the port in use? Choose another with --http");
    thread_ = std::thread([this] { server_->listen_after_bind(); });
    // stop() has no effect until the server is running.
    while (!server_->is_running()) absl::SleepFor(absl::Milliseconds(1));
    return absl::OkStatus();
  }

  ~HttplibServer() override {
    if (!thread_.joinable()) return;
    server_->stop();
    thread_.join();
  }

  std::string url() const override {
    return absl::StrCat(secure_ ? "https" : "http", "://", address_.ToString(), "/");
  }

 private:
  void HandleRequest(const httplib::Request& request, httplib::Response& response) const {
    const bool is_read = request.method == "GET" || request.method == "HEAD";
    const WebReply reply =
        is_read ? handler_(ToWebRequest(request)) : WebReply{405, "this is read-only\n"};
    response.status = reply.status;
    response.set_content(reply.body, reply.type);
    if (reply.status == 401) response.set_header("WWW-Authenticate", "Bearer");
    if (!is_read) response.set_header("Allow", "GET, HEAD");
  }

  Address address_;
  bool secure_;
  ReloadingTls tls_;
  Handler handler_;
  std::unique_ptr<httplib::Server> server_;
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<WebServer>> WebServer::Start(const Address& address,
                                                            const TlsFiles& tls, Handler handler) {
  ASSIGN_OR_RETURN(TlsMaterial material, LoadTls(tls));
  auto server =
      std::make_unique<HttplibServer>(address, tls, std::move(material), std::move(handler));
  RETURN_IF_ERROR(server->Listen());
  return server;
}

std::optional<WebReply> AnswerProbe(const WebRequest& request,
                                    const std::function<absl::Status()>& readiness) {
  if (request.path != "/healthz" && request.path != "/readyz") return std::nullopt;
  const absl::Status status = request.path == "/readyz" ? readiness() : absl::OkStatus();
  return status.ok() ? WebReply{200, "ok\n"} : WebReply{503, absl::StrCat(status.message(), "\n")};
}

}  // namespace rollcall
