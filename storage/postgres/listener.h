#pragma once

#include <functional>
#include <string>
#include <thread>

#include <absl/synchronization/mutex.h>
#include <absl/synchronization/notification.h>

namespace rollcall::postgres {

// Runs LISTEN on its own thread and connection, to learn of other replicas' commits and of messages
// for this replica.
class Listener {
 public:
  Listener(std::string url, std::string replica);
  ~Listener();

  // See Replication::OnUpdates.
  void OnUpdates(std::function<void()> wake);

 private:
  void Listen();

  const std::string url_;
  const std::string replica_;
  absl::Mutex mutex_;
  std::function<void()> wake_ ABSL_GUARDED_BY(mutex_);
  absl::Notification stop_;
  std::thread thread_;
};

}  // namespace rollcall::postgres
