#include "services/common/http/server.h"

#include <list>
#include <semaphore>

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>
#include <httplib.h>
#include <pthread.h>

#include "services/common/http/connection.h"
#include "services/common/listener.h"
#include "services/common/status_macros.h"

namespace rollcall {
namespace {

// Each connection has a thread. Past this number, a new one evicts the oldest that is waiting for
// its client.
constexpr size_t kMaxConnections = 256;
// Lower than kMaxConnections, so that there is always one to evict. Probes are exempt.
constexpr int kMaxActiveHandlers = 64;
constexpr size_t kMaxHeadBytes = 32 << 10;
constexpr absl::Duration kReadTimeout = absl::Seconds(10);
constexpr absl::Duration kWriteTimeout = absl::Seconds(30);
// Fewer than the gRPC listener reserves, so that the probes still answer when that one is full.
constexpr int kReservedDescriptors = 16;

constexpr absl::string_view kHeadTooLarge =
    "HTTP/1.1 431 Request Header Fields Too Large\r\nConnection: close\r\n\r\n"
    "the request line and headers are larger than 32 KiB\n";

constexpr const char* kContentSecurityPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for "
    "'script'";

// std::thread would reserve megabytes of stack for each connection. Returns false if the process
// may not start another thread.
bool StartDetachedThread(std::function<void()> body) {
  constexpr size_t kStackBytes = 512 << 10;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  const auto run = [](void* argument) -> void* {
    const std::unique_ptr<std::function<void()>> owned(
        static_cast<std::function<void()>*>(argument));
    (*owned)();
    return nullptr;
  };
  auto* argument = new std::function<void()>(std::move(body));
  pthread_t thread{};
  const bool started = pthread_create(&thread, &attributes, run, argument) == 0;
  if (!started) delete argument;
  pthread_attr_destroy(&attributes);
  return started;
}

bool IsProbe(const std::string& path) { return path == "/healthz" || path == "/readyz"; }

WebRequest ToWebRequest(const httplib::Request& request, const HttpConnection& connection) {
  WebRequest result{.path = request.path,
                    .query = {request.params.begin(), request.params.end()},
                    .host = request.get_header_value("Host"),
                    .has_certificate = connection.HasCertificate(),
                    .certificate_names = connection.CertificateNames()};
  if (request.has_header("Authorization"))
    result.authorization = request.get_header_value("Authorization");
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

// Uses httplib to parse one request and format its response, in memory. Its own socket handling has
// no limit on the size of a request's head, or on the time taken to send it.
class Exchange final : private httplib::Server {
 public:
  using Responder = std::function<WebReply(const httplib::Request&)>;

  explicit Exchange(const Responder& respond) {
    set_default_headers({{"Content-Security-Policy", kContentSecurityPolicy},
                         {"X-Content-Type-Options", "nosniff"},
                         {"Referrer-Policy", "no-referrer"},
                         {"Cache-Control", "no-store"}});
    // Before routing, so that no request's body is ever read.
    set_pre_routing_handler(
        [respond](const httplib::Request& request, httplib::Response& response) {
          const bool is_read = request.method == "GET" || request.method == "HEAD";
          const WebReply reply = is_read ? respond(request) : WebReply{405, "this is read-only\n"};
          response.status = reply.status;
          response.set_content(reply.body, reply.type);
          if (reply.status == 401) response.set_header("WWW-Authenticate", "Bearer");
          if (!is_read) response.set_header("Allow", "GET, HEAD");
          return HandlerResponse::Handled;
        });
  }

  std::string ResponseTo(const std::string& head) {
    httplib::detail::BufferStream stream;
    stream.write(head.data(), head.size());
    bool closed = false;
    process_request(stream, /*close_connection=*/true, closed, DisableRangesAndBrotli);
    return stream.get_buffer().substr(head.size());
  }
};

class ThreadedServer final : public WebServer {
 public:
  ThreadedServer(std::unique_ptr<Listener> listener, const TlsFiles& files, TlsMaterial material,
                 Handler handler)
      : tls_(files, std::move(material)),
        tls_context_(files.certificate.empty() ? TlsContext(nullptr, nullptr)
                                               : NewTlsContext(tls_)),
        handler_(std::move(handler)),
        listener_(std::move(listener)) {
    listener_->Start(kReservedDescriptors, [this](int socket) { Accept(socket); });
  }

  ~ThreadedServer() override {
    listener_.reset();
    absl::MutexLock lock(&mutex_);
    for (const Client& client : clients_) shutdown(client.socket, SHUT_RDWR);
    mutex_.Await(absl::Condition(
        +[](Clients* clients) { return clients->empty(); }, &clients_));
  }

  std::string url() const override {
    return absl::StrCat(tls_context_ ? "https" : "http", "://", listener_->address().ToString(),
                        "/");
  }

 private:
  struct Client {
    int socket;
    bool can_evict = true;
  };
  using Clients = std::list<Client>;

  void Accept(int socket) {
    absl::MutexLock lock(&mutex_);
    if (clients_.size() >= kMaxConnections) {
      const auto oldest = absl::c_find_if(clients_, std::mem_fn(&Client::can_evict));
      if (oldest == clients_.end()) {
        close(socket);
        return;
      }
      oldest->can_evict = false;
      shutdown(oldest->socket, SHUT_RDWR);
    }
    const auto client = clients_.insert(clients_.end(), {socket});
    const bool started = StartDetachedThread([this, client, socket] {
      Serve(socket, *client);
      OPENSSL_thread_stop();  // The process may exit before this thread's destructors have run.
      absl::MutexLock erase_lock(&mutex_);
      close(socket);
      clients_.erase(client);
    });
    if (started) return;
    close(socket);
    clients_.erase(client);
  }

  void Serve(int socket, Client& client) {
    HttpConnection connection(socket, tls_context_.get());
    std::string head;
    const HttpConnection::ReadResult read = connection.ReadHead(kMaxHeadBytes, kReadTimeout, head);
    if (read == HttpConnection::ReadResult::kFailed) return;
    if (read == HttpConnection::ReadResult::kTooLarge)
      return connection.Respond(kHeadTooLarge, kWriteTimeout);
    SetEvictable(client, false);
    const std::string response = Exchange([&](const httplib::Request& request) {
                                   return Handle(ToWebRequest(request, connection));
                                 }).ResponseTo(head);
    SetEvictable(client, true);
    connection.Respond(response, kWriteTimeout);
  }

  WebReply Handle(const WebRequest& request) {
    if (IsProbe(request.path)) return handler_(request);
    const bool is_admitted = ++active_handlers_ <= kMaxActiveHandlers;
    WebReply reply = is_admitted ? handler_(request)
                                 : WebReply{503, "too many requests are in progress; try again\n"};
    --active_handlers_;
    return reply;
  }

  void SetEvictable(Client& client, bool can_evict) {
    absl::MutexLock lock(&mutex_);
    client.can_evict = can_evict;
  }

  ReloadingTls tls_;
  TlsContext tls_context_;  // Null without TLS.
  Handler handler_;
  std::atomic<int> active_handlers_ = 0;
  absl::Mutex mutex_;
  Clients clients_ ABSL_GUARDED_BY(mutex_);  // Oldest first.
  std::unique_ptr<Listener> listener_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<WebServer>> WebServer::Start(const Address& address,
                                                            const TlsFiles& tls, Handler handler) {
  ASSIGN_OR_RETURN(TlsMaterial material, LoadTls(tls));
  ASSIGN_OR_RETURN(std::unique_ptr<Listener> listener, Listener::Bind(address, "--http"));
  return std::make_unique<ThreadedServer>(std::move(listener), tls, std::move(material),
                                          std::move(handler));
}

std::optional<WebReply> AnswerProbe(const WebRequest& request,
                                    const std::function<absl::Status()>& readiness) {
  if (!IsProbe(request.path)) return std::nullopt;
  const absl::Status status = request.path == "/readyz" ? readiness() : absl::OkStatus();
  return status.ok() ? WebReply{200, "ok\n"} : WebReply{503, absl::StrCat(status.message(), "\n")};
}

}  // namespace rollcall
