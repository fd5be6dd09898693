#pragma once

#include <set>
#include <string>
#include <vector>

#include "services/collector/kubernetes/client/cluster_watch.h"
#include "services/providers/common/providers.h"

namespace rollcall {

// Which part of a cluster to watch. The default is all that any provider reads.
struct WatchScope {
  std::vector<std::string> namespaces;  // None means all.
  // Only what the rules for these kinds may read.
  std::vector<KindInfo> targets;
  // The namespaces come from a question, and do not confine the evidence that its rules need.
  bool follows_evidence = false;
  // One of them that nobody chose. A kind that always lives in another is watched there instead.
  std::string default_namespace;
};

// Subscribes to the kinds that the providers read.
class ProviderSubscription : public kube::Subscriber {
 public:
  ProviderSubscription(const Providers& providers, WatchScope watch_scope);

  bool WantsGroup(const std::string& group) const override;
  std::vector<std::pair<std::string, std::string>> Expected() const override;
  absl::StatusOr<std::string> ChooseVersion(const std::string& group, const std::string& kind,
                                            const std::vector<std::string>& served) const override;
  std::vector<kube::Collection> Narrow(kube::Collection whole,
                                       const kube::Discovered& cluster) const override;

 protected:
  const Providers& providers() const { return providers_; }

 private:
  bool ShouldWatch(const Provider* provider, const KindInfo& kind) const;

  const Providers& providers_;
  WatchScope watch_scope_;
  std::set<const Provider*> only_;  // Empty means all.
};

}  // namespace rollcall
