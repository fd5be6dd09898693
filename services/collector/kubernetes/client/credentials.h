#pragma once

#include <atomic>

#include <absl/synchronization/mutex.h>

#include "rollcall/clock.h"
#include "services/collector/kubernetes/client/kubeconfig.h"

namespace rollcall::kube {

// Keeps a context's credentials current. Files are reread every minute, and an exec plugin is run
// again when its credential expires, once for all threads.
class Credentials {
 public:
  // The headers and TLS settings for one request.
  struct RequestAuth {
    std::vector<std::string> headers;
    ConnectionOptions connection;
    int64_t generation = 0;
  };

  Credentials(Config config, const Clock& clock) : config_(std::move(config)), clock_(clock) {}

  const Config& config() const { return config_; }

  // NOT_FOUND if the plugin is not installed, and UNAUTHENTICATED if it fails.
  absl::StatusOr<RequestAuth> Get();

  // Call when the server rejects `auth`. The next Get() refreshes the credentials, unless another
  // thread has already done so.
  void Reject(const RequestAuth& auth);
  // Ends a plugin that is running, or that is started later.
  void Cancel() { cancelled_ = true; }

 private:
  absl::Status Refresh() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status RunPlugin(const ExecPlugin& plugin) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Config config_;
  const Clock& clock_;
  std::atomic<bool> cancelled_ = false;
  absl::Mutex mutex_;
  std::string token_ ABSL_GUARDED_BY(mutex_) = config_.token;
  ConnectionOptions connection_ ABSL_GUARDED_BY(mutex_) = config_.connection;
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
  absl::Time expires_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  int64_t generation_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace rollcall::kube
