#include "services/common/listener.h"

#include <cerrno>
#include <system_error>
#include <utility>

#include <absl/strings/strip.h>
#include <absl/time/clock.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <unistd.h>

#include "services/common/status_macros.h"

namespace rollcall {
namespace {

constexpr absl::Duration kRetryDelay = absl::Milliseconds(100);
constexpr absl::Duration kLogInterval = absl::Minutes(1);

void SetOption(int socket, int level, int option, int value) {
  setsockopt(socket, level, option, &value, sizeof value);
}

// The port is at the same offset in IPv4 and IPv6 addresses.
in_port_t& PortOf(sockaddr* address) { return reinterpret_cast<sockaddr_in*>(address)->sin_port; }

// Returns a listening socket and sets `port` to its port, or returns -1 and sets errno.
int Listen(addrinfo& address, int& port) {
  const int listener = socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (listener < 0) return -1;
  SetOption(listener, SOL_SOCKET, SO_REUSEADDR, 1);
  if (address.ai_family == AF_INET6) SetOption(listener, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  PortOf(address.ai_addr) = htons(static_cast<uint16_t>(port));
  if (bind(listener, address.ai_addr, address.ai_addrlen) == 0 &&
      listen(listener, SOMAXCONN) == 0 &&
      getsockname(listener, address.ai_addr, &address.ai_addrlen) == 0) {
    port = ntohs(PortOf(address.ai_addr));
    return listener;
  }
  const int error = errno;
  close(listener);
  errno = error;
  return -1;
}

// Listens on those IP addresses of `host` that this machine has. Sets `error` if there is none.
std::vector<int> ListenOnAll(const std::string& host, int& port, std::string& error) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int code = getaddrinfo(host.c_str(), nullptr, &hints, &found); code != 0) {
    error = gai_strerror(code);
    return {};
  }
  std::vector<int> sockets;
  for (addrinfo* address = found; address != nullptr; address = address->ai_next) {
    if (const int listener = Listen(*address, port); listener >= 0) {
      sockets.push_back(listener);
      continue;
    }
    const bool in_use = errno == EADDRINUSE;
    error = in_use ? "the port is in use" : std::generic_category().message(errno);
    if (in_use && sockets.empty()) break;
  }
  freeaddrinfo(found);
  return sockets;
}

rlim_t DescriptorLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Bind(Address address, absl::string_view flag) {
  const std::string host(absl::StripSuffix(absl::StripPrefix(address.host, "["), "]"));
  // Either wildcard stands for both IP versions, or for IPv4 on a machine without IPv6.
  const bool is_wildcard = host == "0.0.0.0" || host == "::";
  std::string error;
  std::vector<int> sockets = ListenOnAll(is_wildcard ? "::" : host, address.port, error);
  if (sockets.empty() && is_wildcard) sockets = ListenOnAll("0.0.0.0", address.port, error);
  if (sockets.empty()) {
    return InvalidArgument("cannot listen on ", address.ToString(), ": ", error,
                           "; choose another address with ", flag);
  }
  std::unique_ptr<Listener> listener(new Listener(std::move(address)));
  listener->sockets_ = std::move(sockets);
  return listener;
}

Listener::~Listener() {
  for (const int listener : sockets_) shutdown(listener, SHUT_RDWR);  // Wakes the thread.
  if (thread_.joinable()) thread_.join();
  for (const int listener : sockets_) close(listener);
}

void Listener::Start(int reserved_descriptors, Handler handler) {
  thread_ = std::thread([this, reserved_descriptors, handler = std::move(handler)] {
    Run(reserved_descriptors, handler);
  });
}

void Listener::Run(int reserved_descriptors, const Handler& handler) const {
  std::vector<pollfd> listeners;
  listeners.reserve(sockets_.size());
  for (const int listener : sockets_) listeners.push_back({.fd = listener, .events = POLLIN});
  absl::Time logged = absl::InfinitePast();
  const auto report_shortage = [&] {
    if (absl::Now() - logged < kLogInterval) return;
    logged = absl::Now();
    spdlog::error(
        "refusing connections on {}: the process is near its limit of {} open files; raise it with "
        "ulimit -n or LimitNOFILE",
        address_.ToString(), DescriptorLimit());
  };
  while (true) {
    if (poll(listeners.data(), listeners.size(), -1) < 0) continue;
    for (const pollfd& listener : listeners) {
      if ((listener.revents & POLLHUP) != 0) return;
      if (listener.revents == 0) continue;
      const int connection = accept4(listener.fd, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
      if (connection < 0) {
        if (errno == EINVAL) return;
        if (errno == EMFILE || errno == ENFILE) report_shortage();
        if (errno != EAGAIN && errno != ECONNABORTED) absl::SleepFor(kRetryDelay);
        // A new descriptor has the lowest free number, so at least that many are open.
      } else if (std::cmp_greater_equal(connection + reserved_descriptors, DescriptorLimit())) {
        close(connection);
        report_shortage();
      } else {
        SetOption(connection, IPPROTO_TCP, TCP_NODELAY, 1);
        handler(connection);
      }
    }
  }
}

void RaiseDescriptorLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace rollcall
