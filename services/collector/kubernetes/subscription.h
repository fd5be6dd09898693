#pragma once

#include <set>
#include <string>
#include <vector>

#include "services/collector/kubernetes/client/cluster_watch.h"
#include "services/providers/common/providers.h"

namespace rollcall {

// Which part of a cluster to watch. The default is everything that any provider reads.
struct WatchScope {
  std::vector<std::string> namespaces;  // Empty means all.
  // If not empty, watch only the kinds that the rules for these kinds may read.
  std::vector<KindInfo> targets;
  // Set if `namespaces` come from a query. A kind that the rules need from all namespaces is then
  // still watched in all of them.
  bool allow_other_namespaces = false;
  // The entry of `namespaces` that is only a default, if any. A kind with a fixed namespace is
  // watched there instead.
  std::string default_namespace;
  // Resources not to watch, each as PLURAL or PLURAL.GROUP.
  std::vector<std::string> without;
  // Kinds that a query's requirements need besides, each with its namespace, or empty for all.
  std::vector<std::pair<Kind, std::string>> required;
  // Set if the watch was started for one request, which needs no evidence from later than its
  // start.
  bool first_lists_confirm = false;
};

// Subscribes to the kinds that the providers read.
class ProviderSubscription : public kube::Subscriber {
 public:
  ProviderSubscription(const Providers& providers, WatchScope watch_scope);

  bool WantsGroup(const std::string& group) const override;
  std::vector<kube::ExpectedKind> ExpectedKinds() const override;
  absl::StatusOr<std::string> ChooseVersion(const std::string& group, const std::string& kind,
                                            const std::vector<std::string>& served) const override;
  std::vector<kube::Collection> Narrow(kube::Collection collection,
                                       const kube::Discovered& cluster) const override;

 protected:
  const Providers& providers() const { return providers_; }

 private:
  bool ShouldWatch(const Provider* provider, const KindInfo& kind) const;
  bool IsTarget(absl::string_view qualified_kind) const;
  // How each selected provider describes `kind`.
  std::vector<KindInfo> WatchedAs(Kind kind) const;

  const Providers& providers_;
  WatchScope watch_scope_;
  std::set<const Provider*> selected_providers_;  // Empty means all.
};

}  // namespace rollcall
