#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

namespace rollcall {

// How to reach a server. Certificates and keys are PEM text.
struct ConnectionOptions {
  std::string ca;  // Replaces the system's root CAs.
  bool skip_verification = false;
  std::string server_name;  // Expected in the certificate, in place of the URL's host.
  std::string client_certificate;
  std::string client_key;
  // If unset, ProxyFromEnvironment() decides. Empty means no proxy.
  std::optional<std::string> proxy;
  bool compress = true;
};

struct HttpRequest {
  std::string url;
  std::vector<std::string> headers;  // "Name: value".
  std::optional<std::string> body;   // Makes it a POST.
  absl::Duration timeout = absl::Minutes(1);
  std::string method;  // Overrides GET or POST.
  // If set, receives the body of a 200 reply as it arrives. Return false to end the transfer.
  std::function<bool(absl::string_view)> on_data;
};

struct HttpResponse {
  int status = 0;
  std::map<std::string, std::string> headers;  // Names in lower case.
  std::string body;
  std::string redirect;  // The absolute URL that a 3xx reply points to.

  std::optional<absl::Duration> RetryAfter() const;
};

// An HTTP/1.1 client with a single connection, so that a dead connection affects only one watch.
// Does not follow redirects. Not thread-safe, except for Interrupt() and Close().
class HttpClient {
 public:
  HttpClient();
  ~HttpClient();
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;

  // Returns the reply, whatever its HTTP status. UNAVAILABLE if there is no reply, and CANCELLED if
  // interrupted.
  absl::StatusOr<HttpResponse> Send(const HttpRequest& request,
                                    const ConnectionOptions& connection);

  // Returns early if interrupted.
  void Sleep(absl::Duration duration);

  // Cancels the Send() or Sleep() in progress, or the next one if there is none.
  void Interrupt();
  // Cancels the current call and all later ones.
  void Close();
  bool closed() const { return closed_; }

 private:
  bool TakeInterruption() { return interrupted_.exchange(false) || closed_; }
  // Returns a CURLcode, or nullopt if interrupted.
  std::optional<int> Perform(void* transfer);

  void* multi_;  // A CURLM, which keeps the connection between requests.
  std::atomic<bool> interrupted_ = false;
  std::atomic<bool> closed_ = false;
};

struct Url {
  std::string scheme;
  std::string host;
  std::string port;
  std::string rest;  // The path and query.

  // Accepts only http and https URLs.
  static std::optional<Url> Parse(const std::string& text);
  std::string Authority() const { return host + ":" + port; }
};

// INVALID_ARGUMENT unless it is safe to send secrets to `url`: it must use TLS or be on loopback.
// `what` names the setting in the error.
absl::Status CheckSecureEndpoint(absl::string_view what, const std::string& url);

// Percent-encodes `text` for use as a path segment, or as a query or form value.
std::string UrlEscape(absl::string_view text);

}  // namespace rollcall
