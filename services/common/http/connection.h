#pragma once

#include <memory>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>
#include <absl/time/time.h>
#include <openssl/types.h>

#include "services/common/http/reloading_tls.h"

namespace rollcall {

using TlsContext = std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)>;

// A server context whose connections each use the current files of `tls`, which must outlive it.
TlsContext NewTlsContext(ReloadingTls& tls);

// The server's side of one HTTP connection. Each operation has a deadline for its whole duration,
// which a client cannot extend by sending or reading slowly.
class HttpConnection {
 public:
  enum class ReadResult { kComplete, kTooLarge, kFailed };

  // Does not own `socket`, which must be non-blocking. Uses TLS unless `tls` is null.
  HttpConnection(int socket, SSL_CTX* tls);
  HttpConnection(const HttpConnection&) = delete;
  HttpConnection& operator=(const HttpConnection&) = delete;
  ~HttpConnection();

  // Reads a request line and its headers.
  ReadResult ReadHead(size_t max_bytes, absl::Duration timeout, std::string& head);
  // Sends `response` and ends the connection.
  void Respond(absl::string_view response, absl::Duration timeout);

  // Whether the client presented a certificate that was verified.
  bool HasCertificate() const;
  // The names that gRPC reads from a certificate, in the same order: SANs, then the common name.
  std::vector<std::string> CertificateNames() const;

 private:
  // Waits until the operation that just failed can be retried. Returns false if it cannot.
  bool AwaitRetry(absl::Time deadline) const;

  int socket_;
  BIO* stream_;
  SSL* tls_ = nullptr;  // Owned by `stream_`.
};

}  // namespace rollcall
