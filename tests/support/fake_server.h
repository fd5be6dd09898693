#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <absl/time/time.h>

namespace rollcall::testing {

// A plain HTTP server on loopback, for the replies that a real one cannot be made to give.
class FakeServer {
 public:
  struct Request {
    std::string method;
    std::string path;
    std::map<std::string, std::string> parameters;  // Query and form parameters.
    std::map<std::string, std::string> headers;
    std::string body;
  };
  struct Reply {
    int status = 200;
    std::string body;
    std::map<std::string, std::string> headers;
    // Sends the body a few bytes at a time, and then leaves the connection open and silent.
    bool hang = false;
    // Delays the reply, but no other.
    absl::Duration delay;
  };

  // `answer` is called for one request at a time.
  explicit FakeServer(std::function<Reply(const Request&)> answer);
  ~FakeServer();

  std::string url() const;
  // Every request so far.
  std::vector<Request> requests() const;
  // Runs `change` between two requests.
  void Change(const std::function<void()>& change);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rollcall::testing
