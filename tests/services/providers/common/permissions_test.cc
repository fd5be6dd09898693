// The chart's permissions, held to the kinds that the providers watch.
#include <map>

#include <absl/algorithm/container.h>
#include <gmock/gmock.h>

#include "services/common/yaml.h"
#include "services/providers/builtin.h"
#include "tests/support/environment.h"
#include "tests/support/snapshot.h"

namespace rollcall::testing {
namespace {

struct Permission {
  std::string provider;
  std::string group;
  std::string resource;
  bool namespaced = false;

  bool Covers(const KindInfo& kind) const {
    return group == kind.group && (resource == kind.plural || resource == "*") &&
           namespaced == kind.namespaced;
  }
};

// Those that allow a list and a watch.
std::vector<Permission> ChartPermissions() {
  const std::string text = ReadFile(SourcePath("deploy/helm/rollcall/files/permissions.yaml"));
  const json file = json::parse(Must(YamlToJson(text)).at(0).json);
  std::vector<Permission> permissions;
  for (const auto& provider : file.items()) {
    for (const auto& scope : provider.value().items()) {
      for (const json& rule : scope.value()) {
        if (rule.contains("verbs")) continue;
        for (const json& resource : rule.at("resources")) {
          permissions.push_back(
              {provider.key(), rule.at("apiGroups").at(0), resource, scope.key() == "namespaced"});
        }
      }
    }
  }
  return permissions;
}

TEST(ChartPermissions, CoverEveryKindThatIsWatched) {
  const std::vector<Permission> permissions = ChartPermissions();
  std::map<const Provider*, std::vector<const KindInfo*>> by_provider;
  for (const Providers::Entry& entry : BuiltinProviders().kinds()) {
    if (!entry.info.in_kubernetes() || !entry.info.derived_from.empty()) continue;
    by_provider[entry.provider].push_back(&entry.info);
  }
  ASSERT_FALSE(by_provider.empty());
  // One value of collector.providers is enough for all of a provider's kinds.
  for (const auto& [provider, kinds] : by_provider) {
    const auto is_enough = [&, &kinds = kinds](const Permission& candidate) {
      return absl::c_all_of(kinds, [&](const KindInfo* kind) {
        return absl::c_any_of(permissions, [&](const Permission& p) {
          return p.provider == candidate.provider && p.Covers(*kind);
        });
      });
    };
    EXPECT_TRUE(absl::c_any_of(permissions, is_enough)) << "the provider of " << kinds[0]->plural;
  }
}

TEST(ChartPermissions, GrantNothingThatIsNotWatched) {
  const std::vector<Providers::Entry>& kinds = BuiltinProviders().kinds();
  for (const Permission& permission : ChartPermissions()) {
    const auto watches = [&permission](const Providers::Entry& entry) {
      return permission.Covers(entry.info) || entry.provider->MatchesGroup(permission.group);
    };
    EXPECT_TRUE(absl::c_any_of(kinds, watches)) << permission.resource << "." << permission.group;
  }
}

}  // namespace
}  // namespace rollcall::testing
