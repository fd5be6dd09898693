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

  // Empty if there is none.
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

// Answers GET and HEAD, and nothing else. Every reply forbids a browser to run, load or frame
// anything from elsewhere.
class WebServer {
 public:
  // Called on any of the server's threads, and may block.
  using Handler = std::function<WebReply(const WebRequest&)>;

  // With TLS if `tls` has a certificate. A client's certificate is asked for and verified if it has
  // authorities, and is never required.
  static absl::StatusOr<std::unique_ptr<WebServer>> Start(const Address& address,
                                                          const TlsFiles& tls, Handler handler);
  virtual ~WebServer() = default;

  // "http://127.0.0.1:7656/".
  virtual std::string url() const = 0;
};

// The reply for /healthz or /readyz; nothing for any other path. `readiness` says why it is not
// ready.
std::optional<WebReply> AnswerProbe(const WebRequest& request,
                                    const std::function<absl::Status()>& readiness);

}  // namespace rollcall
