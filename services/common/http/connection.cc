#include "services/common/http/connection.h"

#include <array>

#include <absl/strings/match.h>
#include <absl/time/clock.h>
#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>

namespace rollcall {
namespace {

constexpr absl::Duration kLinger = absl::Seconds(1);
using Buffer = std::array<char, 4096>;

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

bool Await(int socket, int16_t events, absl::Time deadline) {
  pollfd entry{.fd = socket, .events = events};
  const auto timeout = static_cast<int>(absl::ToInt64Milliseconds(deadline - absl::Now()));
  return timeout > 0 && poll(&entry, 1, timeout) != 0;
}

}  // namespace

TlsContext NewTlsContext(ReloadingTls& tls) {
  TlsContext context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX_set_cert_cb(context.get(), SupplyCertificates, &tls);
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  // A resumed session would outlive a change of CA.
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(context.get(), 0);
  return context;
}

HttpConnection::HttpConnection(int socket, SSL_CTX* tls)
    : socket_(socket), stream_(BIO_new_socket(socket, BIO_NOCLOSE)) {
  if (tls == nullptr) return;
  stream_ = BIO_push(BIO_new_ssl(tls, /*client=*/0), stream_);
  BIO_get_ssl(stream_, &tls_);
}

HttpConnection::~HttpConnection() {
  BIO_free_all(stream_);
  ERR_clear_error();
}

bool HttpConnection::AwaitRetry(absl::Time deadline) const {
  return BIO_should_retry(stream_) != 0 &&
         Await(socket_, BIO_should_write(stream_) != 0 ? POLLOUT : POLLIN, deadline);
}

HttpConnection::ReadResult HttpConnection::ReadHead(size_t max_bytes, absl::Duration timeout,
                                                    std::string& head) {
  const absl::Time deadline = absl::Now() + timeout;
  Buffer buffer{};
  while (true) {
    size_t size = 0;
    if (BIO_read_ex(stream_, buffer.data(), buffer.size(), &size) != 1) {
      if (!AwaitRetry(deadline)) return ReadResult::kFailed;
      continue;
    }
    const size_t searched = head.size() - std::min<size_t>(head.size(), 2);
    head.append(buffer.data(), size);
    const size_t end = std::min(head.find("\n\r\n", searched), head.find("\n\n", searched));
    if (end < max_bytes) return ReadResult::kComplete;
    if (head.size() > max_bytes) return ReadResult::kTooLarge;
  }
}

void HttpConnection::Respond(absl::string_view response, absl::Duration timeout) {
  absl::Time deadline = absl::Now() + timeout;
  while (!response.empty()) {
    size_t size = 0;
    if (BIO_write_ex(stream_, response.data(), response.size(), &size) == 1) {
      response.remove_prefix(size);
    } else if (!AwaitRetry(deadline)) {
      return;
    }
  }
  if (tls_ != nullptr) SSL_shutdown(tls_);
  // Closing a socket with unread data resets the connection, and the client may lose the response.
  shutdown(socket_, SHUT_WR);
  deadline = absl::Now() + kLinger;
  Buffer unread{};
  while (Await(socket_, POLLIN, deadline) && recv(socket_, unread.data(), unread.size(), 0) > 0) {
  }
}

bool HttpConnection::HasCertificate() const {
  return tls_ != nullptr && SSL_get0_peer_certificate(tls_) != nullptr &&
         SSL_get_verify_result(tls_) == X509_V_OK;
}

std::vector<std::string> HttpConnection::CertificateNames() const {
  if (!HasCertificate()) return {};
  const X509& certificate = *SSL_get0_peer_certificate(tls_);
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

}  // namespace rollcall
