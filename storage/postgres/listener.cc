#include "storage/postgres/listener.h"

#include <absl/algorithm/container.h>
#include <absl/time/clock.h>

#include "storage/postgres/connection.h"

namespace rollcall::postgres {
namespace {

constexpr absl::Duration kPause = absl::Milliseconds(100);
// A connection that only listens would never find out that it is dead.
constexpr absl::Duration kBetweenChecks = absl::Seconds(10);

}  // namespace

Listener::Listener(std::string url, std::string replica)
    : url_(std::move(url)), replica_(std::move(replica)), thread_([this] { Listen(); }) {}

Listener::~Listener() {
  stop_.Notify();
  thread_.join();
}

void Listener::OnUpdates(std::function<void()> wake) {
  absl::MutexLock lock(&mutex_);
  wake_ = std::move(wake);
}

void Listener::Listen() {
  const auto is_news = [this](const std::string& payload) {
    return payload.starts_with("from ") ? payload != "from " + replica_
                                        : payload == "to " + replica_;
  };
  Connection connection(url_, {.timeout = absl::Seconds(3)});
  do {
    if (!connection.RunScript("LISTEN rollcall").ok()) continue;
    for (const absl::Time check = absl::Now() + kBetweenChecks;
         absl::Now() < check && !stop_.HasBeenNotified();) {
      const absl::StatusOr<std::vector<std::string>> payloads =
          connection.AwaitNotifications(kPause);
      if (!payloads.ok()) break;
      absl::MutexLock lock(&mutex_);
      if (wake_ && absl::c_any_of(*payloads, is_news)) wake_();
    }
  } while (!stop_.WaitForNotificationWithTimeout(kPause / 10));
}

}  // namespace rollcall::postgres
