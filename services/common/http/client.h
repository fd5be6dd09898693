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
  std::string ca;  // Replaces the system's roots.
  bool skip_verification = false;
  std::string server_name;  // Expected in the certificate, in place of the URL's host.
  std::string client_certificate;
  std::string client_key;
  // Unset follows the environment, except for loopback addresses. Empty means none.
  std::optional<std::string> proxy;
  bool compress = true;
};

struct HttpRequest {
  std::string url;
  std::vector<std::string> headers;  // "Name: value".
  std::optional<std::string> body;   // Makes it a POST.
  absl::Duration timeout = absl::Minutes(1);
  // If set, is given the body of a 200 reply as it arrives, and returns false to end the transfer.
  std::function<bool(absl::string_view)> on_data;
};

struct HttpResponse {
  int status = 0;
  std::map<std::string, std::string> headers;  // Names in lower case.
  std::string body;

  std::optional<absl::Duration> RetryAfter() const;
};

// One connection's worth of HTTP/1.1, so that a dead connection costs one watch and not all. It
// follows no redirects. For one thread, apart from Interrupt() and Close().
class HttpClient {
 public:
  HttpClient();
  ~HttpClient();
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;

  // Any reply is a success. UNAVAILABLE if there is none, and CANCELLED if interrupted.
  absl::StatusOr<HttpResponse> Send(const HttpRequest& request,
                                    const ConnectionOptions& connection);

  // Returns early if interrupted.
  void Sleep(absl::Duration duration);

  // Ends the Send() or Sleep() that is under way, or else the next.
  void Interrupt();
  // Ends all of them, for good.
  void Close();
  bool closed() const { return closed_; }

 private:
  bool TakeInterruption() { return interrupted_.exchange(false) || closed_; }
  // Returns a CURLcode, or nothing if interrupted.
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

  // Takes http and https alone.
  static std::optional<Url> Parse(const std::string& text);
  std::string Authority() const { return host + ":" + port; }
};

// INVALID_ARGUMENT unless secrets may be sent to `url`: over TLS, or to this machine. `what` names
// the setting in the error.
absl::Status CheckSecureEndpoint(absl::string_view what, const std::string& url);

// `text` as one segment of a path, or one value of a query or form.
std::string UrlEscape(absl::string_view text);

}  // namespace rollcall
