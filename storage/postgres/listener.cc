#include "storage/postgres/listener.h"

#include <absl/algorithm/container.h>
#include <absl/time/clock.h>

#include "storage/postgres/connection.h"

namespace rollcall::postgres {
namespace {

constexpr absl::Duration kPollTimeout = absl::Milliseconds(100);
// LISTEN is repeated this often, because a connection that never sends cannot detect that it is
// dead.
constexpr absl::Duration kLivenessCheckInterval = absl::Seconds(10);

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
  // The payload is "from REPLICA" for a commit, and "to REPLICA" for a message.
  const auto is_relevant = [this](const std::string& payload) {
    return payload.starts_with("from ") ? payload != "from " + replica_
                                        : payload == "to " + replica_;
  };
  Connection connection(url_, {.timeout = absl::Seconds(3)});
  do {
    if (!connection.RunScript("LISTEN rollcall").ok()) continue;
    for (const absl::Time next_check = absl::Now() + kLivenessCheckInterval;
         absl::Now() < next_check && !stop_.HasBeenNotified();) {
      const absl::StatusOr<std::vector<std::string>> payloads =
          connection.AwaitNotifications(kPollTimeout);
      if (!payloads.ok()) break;
      absl::MutexLock lock(&mutex_);
      if (wake_ && absl::c_any_of(*payloads, is_relevant)) wake_();
    }
  } while (!stop_.WaitForNotificationWithTimeout(kPollTimeout / 10));
}

}  // namespace rollcall::postgres
