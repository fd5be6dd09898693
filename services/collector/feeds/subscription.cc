#include "services/collector/feeds/subscription.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_join.h>

#include "services/providers/envelope.h"

namespace rollcall {

bool ProviderSubscription::WantsGroup(const std::string& group) const {
  return providers_.ReadsGroup(group);
}

std::vector<std::pair<std::string, std::string>> ProviderSubscription::Expected() const {
  std::vector<std::pair<std::string, std::string>> kinds;
  for (const Providers::Entry& entry : providers_.kinds()) {
    if (entry.info.in_kubernetes) kinds.emplace_back(entry.info.group, entry.info.name);
  }
  return kinds;
}

absl::StatusOr<std::string> ProviderSubscription::ChooseVersion(
    const std::string& group, const std::string& kind,
    const std::vector<std::string>& served) const {
  const std::optional<KindInfo> info = providers_.Describe({group, kind});
  if (!info) return absl::NotFoundError("no provider reads this kind");
  if (info->versions.empty() && !served.empty()) return served[0];
  const auto best = absl::c_find_first_of(info->versions, served);
  if (best != info->versions.end()) return *best;
  return absl::UnimplementedError(UnsupportedVersion(*info, absl::StrJoin(served, " and ")));
}

}  // namespace rollcall
