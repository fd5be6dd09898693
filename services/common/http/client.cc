#include "services/common/http/client.h"

#include <algorithm>
#include <array>
#include <memory>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/time/clock.h>
#include <curl/curl.h>
#include <unistd.h>

#include "services/common/address.h"
#include "services/common/files.h"
#include "services/common/http/proxy.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"

namespace rollcall {
namespace {

constexpr size_t kMaxReplyBytes = size_t{512} << 20U;

class StringList {
 public:
  StringList() = default;
  ~StringList() { curl_slist_free_all(list_); }
  StringList(const StringList&) = delete;
  StringList& operator=(const StringList&) = delete;

  void Add(const std::string& text) { list_ = curl_slist_append(list_, text.c_str()); }
  curl_slist* get() const { return list_; }

 private:
  curl_slist* list_ = nullptr;
};

struct Transfer {
  const HttpRequest& request;
  CURL* handle;
  HttpResponse response;
  bool ended_by_reader = false;
  StringList headers;
  StringList connect_to;
  std::array<char, CURL_ERROR_SIZE> error{};

  int Status() const {
    long status = 0;  // NOLINT(google-runtime-int): libcurl's type.
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    return static_cast<int>(status);
  }
};

size_t OnHeader(char* data, size_t /*one*/, size_t size, void* context) {
  const std::pair<absl::string_view, absl::string_view> header =
      absl::StrSplit(absl::string_view(data, size), absl::MaxSplits(':', 1));
  static_cast<Transfer*>(context)->response.headers[absl::AsciiStrToLower(header.first)] =
      std::string(absl::StripAsciiWhitespace(header.second));
  return size;
}

size_t OnData(char* data, size_t /*one*/, size_t size, void* context) {
  auto& transfer = *static_cast<Transfer*>(context);
  if (transfer.request.on_data && transfer.Status() == 200) {
    transfer.ended_by_reader = !transfer.request.on_data({data, size});
    return transfer.ended_by_reader ? 0 : size;
  }
  transfer.response.body.append(data, size);
  return transfer.response.body.size() > kMaxReplyBytes ? 0 : size;
}

void SetPem(CURL* handle, CURLoption option, const std::string& pem) {
  if (pem.empty()) return;
  curl_blob blob{const_cast<char*>(pem.data()), pem.size(), CURL_BLOB_COPY};
  curl_easy_setopt(handle, option, &blob);
}

// The libcurl in the tarball knows only Debian's path. gRPC searches such a list by itself.
std::string SystemCaBundle() {
  if (std::string chosen = Environment("SSL_CERT_FILE"); !chosen.empty()) return chosen;
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt",  // Debian, Ubuntu and Alpine.
                           "/etc/pki/tls/certs/ca-bundle.crt",    // RHEL and Amazon Linux.
                           "/etc/ssl/ca-bundle.pem",              // SUSE.
                           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem"}) {  // Fedora.
    if (access(path, R_OK) == 0) return path;
  }
  return "";
}

void SetConnectionOptions(Transfer& transfer, const Url& url, const ConnectionOptions& connection) {
  CURL* handle = transfer.handle;
  std::string address = transfer.request.url;
  if (!connection.server_name.empty() && url.scheme == "https") {
    // libcurl verifies the URL's host, so put the server name there and connect to the real host.
    address = absl::StrCat("https://", connection.server_name, ":", url.port, url.rest);
    transfer.connect_to.Add("::" + url.Authority());
    transfer.headers.Add("Host: " + url.Authority());
    curl_easy_setopt(handle, CURLOPT_CONNECT_TO, transfer.connect_to.get());
  }
  curl_easy_setopt(handle, CURLOPT_URL, address.c_str());
  curl_easy_setopt(handle, CURLOPT_PROXY,
                   connection.proxy.value_or(ProxyFromEnvironment(url)).c_str());
  curl_easy_setopt(handle, CURLOPT_NOPROXY, "");
  curl_easy_setopt(handle, CURLOPT_SSLVERSION, CURL_SSLVERSION_TLSv1_2);
  if (!connection.ca.empty() || connection.skip_verification) {
    curl_easy_setopt(handle, CURLOPT_CAINFO, nullptr);
    curl_easy_setopt(handle, CURLOPT_CAPATH, nullptr);
  } else if (const std::string bundle = SystemCaBundle(); !bundle.empty()) {
    curl_easy_setopt(handle, CURLOPT_CAINFO, bundle.c_str());
  }
  SetPem(handle, CURLOPT_CAINFO_BLOB, connection.ca);
  SetPem(handle, CURLOPT_SSLCERT_BLOB, connection.client_certificate);
  SetPem(handle, CURLOPT_SSLKEY_BLOB, connection.client_key);
  curl_easy_setopt(handle, CURLOPT_SSL_VERIFYPEER, connection.skip_verification ? 0L : 1L);
  curl_easy_setopt(handle, CURLOPT_SSL_VERIFYHOST, connection.skip_verification ? 0L : 2L);
  if (connection.compress) curl_easy_setopt(handle, CURLOPT_ACCEPT_ENCODING, "gzip");
}

void SetRequest(Transfer& transfer) {
  CURL* handle = transfer.handle;
  const HttpRequest& request = transfer.request;
  for (const std::string& header : request.headers) transfer.headers.Add(header);
  if (request.body) curl_easy_setopt(handle, CURLOPT_COPYPOSTFIELDS, request.body->c_str());
  if (!request.method.empty())
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  curl_easy_setopt(handle, CURLOPT_HTTPHEADER, transfer.headers.get());
  curl_easy_setopt(handle, CURLOPT_USERAGENT, "rollcall/" ROLLCALL_VERSION);
  curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, 10L);
  // A load balancer may drop an idle connection silently, and a request on it would then hang.
  curl_easy_setopt(handle, CURLOPT_MAXAGE_CONN, 15L);
  curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, absl::ToInt64Milliseconds(request.timeout));
  curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, transfer.error.data());
  curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, OnHeader);
  curl_easy_setopt(handle, CURLOPT_HEADERDATA, &transfer);
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, OnData);
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, &transfer);
}

// For connect errors and timeouts, libcurl's detailed message includes the elapsed time, which
// would make each retry look like a different error.
std::string ErrorMessage(const Transfer& transfer, CURLcode code) {
  const bool use_generic = transfer.error[0] == '\0' || code == CURLE_COULDNT_CONNECT ||
                           code == CURLE_OPERATION_TIMEDOUT;
  return Excerpt(use_generic ? curl_easy_strerror(code) : transfer.error.data());
}

CURLM* NewMulti() {
  [[maybe_unused]] static const CURLcode initialized = curl_global_init(CURL_GLOBAL_DEFAULT);
  return curl_multi_init();
}

}  // namespace

std::optional<absl::Duration> HttpResponse::RetryAfter() const {
  const auto header = headers.find("retry-after");
  uint32_t seconds = 0;
  if (header == headers.end() || !absl::SimpleAtoi(header->second, &seconds)) return std::nullopt;
  return std::min(absl::Seconds(seconds), absl::Minutes(5));
}

HttpClient::HttpClient() : multi_(NewMulti()) {}
HttpClient::~HttpClient() { curl_multi_cleanup(multi_); }

absl::StatusOr<HttpResponse> HttpClient::Send(const HttpRequest& request,
                                              const ConnectionOptions& connection) {
  const std::optional<Url> url = Url::Parse(request.url);
  if (!url) return InvalidArgument("the server's address is not an http or https URL");
  for (const std::string& header : request.headers) {
    if (std::any_of(header.begin(), header.end(), absl::ascii_iscntrl)) {
      return InvalidArgument("the ", header.substr(0, header.find(':')),
                             " header contains a control character");
    }
  }
  Transfer transfer{.request = request, .handle = curl_easy_init()};
  const absl::Cleanup release = [&transfer] { curl_easy_cleanup(transfer.handle); };
  SetConnectionOptions(transfer, *url, connection);
  SetRequest(transfer);

  const std::optional<int> code = Perform(transfer.handle);
  if (!code) return absl::CancelledError("interrupted");
  if (*code != CURLE_OK && !transfer.ended_by_reader) {
    return absl::UnavailableError(
        absl::StrCat(url->Authority(), ": ", ErrorMessage(transfer, static_cast<CURLcode>(*code))));
  }
  transfer.response.status = transfer.Status();
  const char* redirect = nullptr;
  curl_easy_getinfo(transfer.handle, CURLINFO_REDIRECT_URL, &redirect);
  if (redirect != nullptr) transfer.response.redirect = redirect;
  // A relative redirect was resolved against the server name, which stood in for the host.
  if (const auto target = Url::Parse(transfer.response.redirect);
      target && target->host == connection.server_name)
    transfer.response.redirect =
        absl::StrCat(target->scheme, "://", url->host, ":", target->port, target->rest);
  return std::move(transfer.response);
}

std::optional<int> HttpClient::Perform(void* transfer) {
  // libcurl closes the connection of a transfer that fails or is removed before it finishes.
  curl_multi_add_handle(multi_, transfer);
  const absl::Cleanup remove = [this, transfer] { curl_multi_remove_handle(multi_, transfer); };
  while (!TakeInterruption()) {
    int running = 0;
    if (curl_multi_perform(multi_, &running) != CURLM_OK) return CURLE_FAILED_INIT;
    if (const CURLMsg* done = curl_multi_info_read(multi_, &running)) return done->data.result;
    curl_multi_poll(multi_, nullptr, 0, 1000, nullptr);
  }
  return std::nullopt;
}

void HttpClient::Sleep(absl::Duration duration) {
  const absl::Time end = absl::Now() + duration;
  while (!TakeInterruption()) {
    const absl::Duration left = end - absl::Now();
    // If more time is left than was requested, the clock has been set back.
    if (left <= absl::ZeroDuration() || left > duration) return;
    const int64_t millis = absl::ToInt64Milliseconds(std::min(left, absl::Seconds(10))) + 1;
    curl_multi_poll(multi_, nullptr, 0, static_cast<int>(millis), nullptr);
  }
}

void HttpClient::Interrupt() {
  interrupted_ = true;
  curl_multi_wakeup(multi_);
}

void HttpClient::Close() {
  closed_ = true;
  curl_multi_wakeup(multi_);
}

std::optional<Url> Url::Parse(const std::string& text) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  if (curl_url_set(parsed.get(), CURLUPART_URL, text.c_str(), 0) != CURLUE_OK) return std::nullopt;
  const auto part = [&parsed](CURLUPart which) {
    char* value = nullptr;
    curl_url_get(parsed.get(), which, &value, CURLU_DEFAULT_PORT);
    std::string result = value != nullptr ? value : "";
    curl_free(value);
    return result;
  };
  const std::string query = part(CURLUPART_QUERY);
  Url url{part(CURLUPART_SCHEME), part(CURLUPART_HOST), part(CURLUPART_PORT),
          absl::StrCat(part(CURLUPART_PATH), query.empty() ? "" : "?", query)};
  if (url.scheme != "http" && url.scheme != "https") return std::nullopt;
  return url;
}

absl::Status CheckSecureEndpoint(absl::string_view what, const std::string& url) {
  const std::optional<Url> parsed = Url::Parse(url);
  if (parsed && (parsed->scheme == "https" || IsLoopback(parsed->host))) return absl::OkStatus();
  return InvalidArgument(what, " must be an https URL, or an http URL on loopback");
}

std::string UrlEscape(absl::string_view text) {
  if (text.empty()) return "";
  char* escaped = curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size()));
  std::string result = escaped;
  curl_free(escaped);
  return result;
}

}  // namespace rollcall
