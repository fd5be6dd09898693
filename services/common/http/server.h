#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "services/common/address.h"
#include "services/common/tls_files.h"

namespace rollcall {

struct WebRequest {
  std::string path;
  std::map<std::string, std::string> query;
  std::string host;                          // The Host header.
  std::optional<std::string> authorization;  // The Authorization header.
  bool has_certificate = false;  // The client presented a certificate that was verified.
  std::vector<std::string> certificate_names;

  // The value of a query parameter; empty if it is absent.
  std::string Parameter(const std::string& name) const {
    const auto found = query.find(name);
    return found == query.end() ? "" : found->second;
  }
};

struct WebReply {
  int status = 200;
  std::string body;
  std::string type = "text/plain; charset=utf-8";
};

// An HTTP server for GET and HEAD only. Every reply has a Content-Security-Policy that forbids
// framing and content from other origins. A connection carries one request, and no client can delay
// the probes.
class WebServer {
 public:
  // Called on any of the server's threads, and may block.
  using Handler = std::function<WebReply(const WebRequest&)>;

  // Uses TLS if `tls` has a certificate. If it also has a CA, a client certificate is requested and
  // verified, but never required.
  static absl::StatusOr<std::unique_ptr<WebServer>> Start(const Address& address,
                                                          const TlsFiles& tls, Handler handler);
  virtual ~WebServer() = default;

  // "http://127.0.0.1:7656/".
  virtual std::string url() const = 0;
};

// The reply for /healthz or /readyz; nullopt for any other path. An error from `readiness` becomes
// the body of a 503.
std::optional<WebReply> AnswerProbe(const WebRequest& request,
                                    const std::function<absl::Status()>& readiness);

}  // namespace rollcall
