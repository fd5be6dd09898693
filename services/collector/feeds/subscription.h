#pragma once

#include "services/kube/cluster_watch.h"
#include "services/providers/providers.h"

namespace rollcall {

// Subscribes to every kind that some provider reads.
class ProviderSubscription : public kube::Subscriber {
 public:
  explicit ProviderSubscription(const Providers& providers) : providers_(providers) {}

  bool WantsGroup(const std::string& group) const override;
  std::vector<std::pair<std::string, std::string>> Expected() const override;
  absl::StatusOr<std::string> ChooseVersion(const std::string& group, const std::string& kind,
                                            const std::vector<std::string>& served) const override;

 protected:
  const Providers& providers() const { return providers_; }

 private:
  const Providers& providers_;
};

}  // namespace rollcall
