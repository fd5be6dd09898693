#include "services/collector/kubernetes/subscription.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_join.h>

#include "services/providers/common/metadata.h"

namespace rollcall {

ProviderSubscription::ProviderSubscription(const Providers& providers, WatchScope watch_scope)
    : providers_(providers), watch_scope_(std::move(watch_scope)) {
  if (absl::c_any_of(watch_scope_.targets, [](const KindInfo& kind) { return kind.shared; }))
    return;
  for (const KindInfo& target : watch_scope_.targets) {
    for (const Providers::Entry& entry : providers_.kinds()) {
      if (entry.info.kind() == target.kind() || entry.provider->MatchKind(target.kind()))
        selected_providers_.insert(entry.provider);
    }
  }
}

bool ProviderSubscription::ShouldWatch(const Provider* provider, const KindInfo& kind) const {
  return kind.in_kubernetes() && kind.derived_from.empty() &&
         (selected_providers_.empty() || kind.shared || selected_providers_.contains(provider));
}

bool ProviderSubscription::WantsGroup(const std::string& group) const {
  return absl::c_any_of(providers_.kinds(), [&](const Providers::Entry& entry) {
    return ShouldWatch(entry.provider, entry.info) &&
           (entry.info.group == group || entry.provider->MatchesGroup(group));
  });
}

std::vector<std::pair<std::string, std::string>> ProviderSubscription::ExpectedKinds() const {
  std::vector<std::pair<std::string, std::string>> kinds;
  for (const Providers::Entry& entry : providers_.kinds()) {
    if (ShouldWatch(entry.provider, entry.info))
      kinds.emplace_back(entry.info.group, entry.info.name);
  }
  return kinds;
}

absl::StatusOr<std::string> ProviderSubscription::ChooseVersion(
    const std::string& group, const std::string& kind,
    const std::vector<std::string>& served) const {
  const std::optional<KindInfo> info = providers_.Describe({group, kind});
  if (!info || !ShouldWatch(providers_.ProviderOf({group, kind}), *info))
    return absl::NotFoundError("no provider reads this kind");
  if (info->versions.empty() && !served.empty()) return served[0];
  const auto best = absl::c_find_first_of(info->versions, served);
  if (best != info->versions.end()) return *best;
  return absl::UnimplementedError(UnsupportedVersion(*info, absl::StrJoin(served, " and ")));
}

std::vector<kube::Collection> ProviderSubscription::Narrow(kube::Collection collection,
                                                           const kube::Discovered& cluster) const {
  const KindInfo info =
      providers_.Describe({collection.group, collection.kind}).value_or(KindInfo());
  if (!info.required_group.empty() && !cluster.Serves(info.required_group)) return {};
  collection.field_selector = info.field_selector;
  collection.metadata_only = info.metadata_only;
  const bool everywhere = watch_scope_.allow_other_namespaces &&
                          !info.all_namespaces_group.empty() &&
                          cluster.Serves(info.all_namespaces_group);
  if (!collection.namespaced || watch_scope_.namespaces.empty() || everywhere) return {collection};

  std::set<std::string> namespaces(watch_scope_.namespaces.begin(), watch_scope_.namespaces.end());
  if (!watch_scope_.default_namespace.empty() && !info.fixed_namespace.empty()) {
    namespaces.erase(watch_scope_.default_namespace);
    namespaces.insert(info.fixed_namespace);
  }
  std::vector<kube::Collection> parts;
  for (const std::string& ns : namespaces) parts.emplace_back(collection).ns = ns;
  return parts;
}

}  // namespace rollcall
