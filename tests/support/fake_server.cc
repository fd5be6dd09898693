#include "tests/support/fake_server.h"

#include <thread>

#include <absl/synchronization/mutex.h>
#include <absl/synchronization/notification.h>
#include <httplib.h>

#include "tests/support/environment.h"

namespace rollcall::testing {

struct FakeServer::State {
  httplib::Server server;
  int port = 0;
  std::thread thread;
  absl::Notification stopping;
  absl::Mutex mutex;
  std::vector<Request> requests;
};

FakeServer::FakeServer(std::function<Reply(const Request&)> answer)
    : state_(std::make_unique<State>()) {
  const auto handle = [state = state_.get(), answer = std::move(answer)](const httplib::Request& in,
                                                                         httplib::Response& out) {
    absl::ReleasableMutexLock lock(&state->mutex);
    const Reply reply =
        answer(state->requests.emplace_back(Request{in.method,
                                                    in.path,
                                                    {in.params.begin(), in.params.end()},
                                                    {in.headers.begin(), in.headers.end()},
                                                    in.body}));
    lock.Release();
    if (reply.delay > absl::ZeroDuration())
      state->stopping.WaitForNotificationWithTimeout(reply.delay);
    out.status = reply.status;
    for (const auto& [name, value] : reply.headers) out.set_header(name, value);
    if (!reply.hang) return out.set_content(reply.body, "application/json");
    out.set_chunked_content_provider(
        "application/octet-stream",
        [state, body = reply.body](size_t sent, httplib::DataSink& sink) {
          if (sent < body.size())
            return sink.write(&body[sent], std::min<size_t>(7, body.size() - sent));
          return !state->stopping.WaitForNotificationWithTimeout(absl::Milliseconds(20));
        });
  };
  httplib::Server& server = state_->server;
  server.new_task_queue = [] { return new httplib::ThreadPool(48); };
  server.set_keep_alive_max_count(1);
  server.set_tcp_nodelay(true);
  server.Get(".*", handle).Post(".*", handle).Put(".*", handle);
  state_->port = server.bind_to_any_port("127.0.0.1");
  state_->thread = std::thread([&server] { server.listen_after_bind(); });
  Eventually([&server] { return server.is_running(); });
}

FakeServer::~FakeServer() {
  state_->stopping.Notify();
  state_->server.stop();
  state_->thread.join();
}

std::string FakeServer::url() const { return "http://127.0.0.1:" + std::to_string(state_->port); }

std::vector<FakeServer::Request> FakeServer::requests() const {
  absl::MutexLock lock(&state_->mutex);
  return state_->requests;
}

void FakeServer::Change(const std::function<void()>& change) {
  absl::MutexLock lock(&state_->mutex);
  change();
}

}  // namespace rollcall::testing
