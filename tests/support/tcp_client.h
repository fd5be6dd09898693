#pragma once

#include <array>
#include <stdexcept>
#include <string>

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

namespace rollcall::testing {

// A blocking connection to a port on loopback.
class TcpClient {
 public:
  // Only the port is taken from `address`, which is HOST:PORT or a URL.
  explicit TcpClient(const std::string& address)
      : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const auto port = static_cast<uint16_t>(std::stoi(address.substr(address.rfind(':') + 1)));
    const sockaddr_in peer{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    if (connect(socket_, reinterpret_cast<const sockaddr*>(&peer), sizeof peer) != 0)
      throw std::runtime_error("cannot connect to " + address);
  }
  TcpClient(const TcpClient&) = delete;
  TcpClient& operator=(const TcpClient&) = delete;
  ~TcpClient() { close(socket_); }

  // Returns false if the connection has been closed.
  bool Send(const std::string& bytes) const {
    return send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL) > 0;
  }
  std::string ReadToEnd() const {
    std::string bytes;
    std::array<char, 4096> buffer{};
    for (ssize_t size = 0; (size = recv(socket_, buffer.data(), buffer.size(), 0)) > 0;)
      bytes.append(buffer.data(), size);
    return bytes;
  }

 private:
  int socket_;
};

}  // namespace rollcall::testing
