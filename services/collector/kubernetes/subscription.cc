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

bool ProviderSubscription::IsTarget(absl::string_view qualified_kind) const {
  return absl::c_any_of(watch_scope_.targets, [qualified_kind](const KindInfo& target) {
    return qualified_kind == absl::StrCat(target.name, ".", target.group);
  });
}

bool ProviderSubscription::ShouldWatch(const Provider* provider, const KindInfo& kind) const {
  const bool is_excluded = absl::c_any_of(watch_scope_.without, [&kind](const std::string& name) {
    return name == kind.plural || name == absl::StrCat(kind.plural, ".", kind.group);
  });
  // Declared kinds share a provider, but have nothing to do with each other.
  const bool is_selected = kind.declared ? IsTarget(absl::StrCat(kind.name, ".", kind.group)) ||
                                               IsTarget(kind.machines_of)
                                         : selected_providers_.contains(provider);
  const bool is_required = absl::c_any_of(
      watch_scope_.required, [&kind](const auto& each) { return each.first == kind.kind(); });
  return kind.in_kubernetes() && kind.derived_from.empty() && !is_excluded &&
         (selected_providers_.empty() || kind.shared || is_selected || is_required);
}

std::vector<KindInfo> ProviderSubscription::WatchedAs(Kind kind) const {
  std::vector<KindInfo> infos;
  for (const auto& [provider, info] : providers_.kinds()) {
    if (info.kind() != kind || !ShouldWatch(provider, info)) continue;
    infos.push_back(info);
    // A query about other pools must not need these machines in every namespace.
    if (info.declared && !IsTarget(info.machines_of)) infos.back().all_namespaces_group.clear();
  }
  const std::optional<KindInfo> matched = providers_.Describe(kind);
  if (infos.empty() && matched && ShouldWatch(providers_.ProviderOf(kind), *matched))
    infos.push_back(*matched);
  return infos;
}

bool ProviderSubscription::WantsGroup(const std::string& group) const {
  return absl::c_any_of(providers_.kinds(), [&](const Providers::Entry& entry) {
    return ShouldWatch(entry.provider, entry.info) &&
           (entry.info.group == group || entry.provider->MatchesGroup(group));
  });
}

std::vector<kube::ExpectedKind> ProviderSubscription::ExpectedKinds() const {
  std::vector<kube::ExpectedKind> kinds;
  for (const auto& [provider, info] : providers_.kinds()) {
    // A service may hold objects from an earlier run. A direct query has none to lose, but must not
    // report its target as deleted.
    const auto is_it = [kind = info.kind()](const KindInfo& target) {
      return target.kind() == kind;
    };
    const bool check_crd =
        watch_scope_.targets.empty() || absl::c_any_of(watch_scope_.targets, is_it);
    if (ShouldWatch(provider, info))
      kinds.push_back(
          {.kind = {info.group, info.name}, .plural = info.plural, .check_crd = check_crd});
  }
  return kinds;
}

absl::StatusOr<std::string> ProviderSubscription::ChooseVersion(
    const std::string& group, const std::string& kind,
    const std::vector<std::string>& served) const {
  const std::vector<KindInfo> infos = WatchedAs({group, kind});
  if (infos.empty()) return absl::NotFoundError("no provider reads this kind");
  const KindInfo* info = infos.data();
  if (info->versions.empty() && !served.empty()) return served[0];
  const auto best = absl::c_find_first_of(info->versions, served);
  if (best != info->versions.end()) return *best;
  return absl::UnimplementedError(UnsupportedVersion(*info, absl::StrJoin(served, " and ")));
}

std::vector<kube::Collection> ProviderSubscription::Narrow(kube::Collection collection,
                                                           const kube::Discovered& cluster) const {
  std::vector<KindInfo> infos = WatchedAs({collection.group, collection.kind});
  std::erase_if(infos, [&cluster](const KindInfo& info) {
    return !info.required_group.empty() && !cluster.Serves(info.required_group);
  });
  if (infos.empty()) return {};
  // Field selectors cannot be joined with OR, so a kind that several providers need is unfiltered.
  if (infos.size() == 1) collection.field_selector = infos[0].field_selector;
  const KindInfo& info = *absl::c_max_element(infos, [](const KindInfo& a, const KindInfo& b) {
    return a.all_namespaces_group < b.all_namespaces_group;
  });
  collection.has_large_objects = info.has_large_objects;
  const bool everywhere = watch_scope_.allow_other_namespaces &&
                          !info.all_namespaces_group.empty() &&
                          cluster.Serves(info.all_namespaces_group);
  if (!collection.namespaced || watch_scope_.namespaces.empty() || everywhere) return {collection};

  std::set<std::string> namespaces(watch_scope_.namespaces.begin(), watch_scope_.namespaces.end());
  if (!watch_scope_.default_namespace.empty() && !info.fixed_namespace.empty()) {
    namespaces.erase(watch_scope_.default_namespace);
    namespaces.insert(info.fixed_namespace);
  }
  for (const auto& [kind, ns] : watch_scope_.required) {
    if (kind != info.kind()) continue;
    if (ns.empty()) return {collection};
    namespaces.insert(ns);
  }
  std::vector<kube::Collection> parts;
  for (const std::string& ns : namespaces) parts.emplace_back(collection).ns = ns;
  return parts;
}

}  // namespace rollcall
