#pragma once

#include <functional>
#include <string>

#include "services/collector/kubernetes/subscription.h"

namespace rollcall {

// Writes a ClusterWatch's events as the lines of a recording, without the fields that may contain
// secrets. A deletion found only by a relist is written with the object's last known state.
class Recorder final : public ProviderSubscription {
 public:
  // `write` is called with one complete line at a time.
  Recorder(const Providers& providers, WatchScope watch_scope, const Clock& clock,
           std::function<void(const std::string&)> write)
      : ProviderSubscription(providers, std::move(watch_scope)),
        clock_(clock),
        write_(std::move(write)) {}

  std::unique_ptr<kube::Handler> NewHandler(const kube::Collection& collection) override;
  void NotInstalled(const std::string& /*group*/, const std::string& /*kind*/) override {}
  void CoverageChanged() override {}
  void ServerVersion(const absl::StatusOr<std::string>& version) override;

  void Write(absl::string_view type, const std::string& object);

 private:
  const Clock& clock_;
  std::string server_version_;
  absl::Mutex mutex_;
  std::function<void(const std::string&)> write_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rollcall
