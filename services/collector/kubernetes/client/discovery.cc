#include "services/collector/kubernetes/client/discovery.h"

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>

#include "services/common/status_macros.h"

namespace rollcall::kube {
namespace {

struct GroupVersion {
  std::string group;
  std::string version;
};

absl::StatusOr<std::vector<GroupVersion>> ListGroups(
    Api& api, const std::function<bool(const std::string&)>& wanted) {
  ASSIGN_OR_RETURN(const Json reply, api.Get("/apis"));
  if (reply["kind"].String() != "APIGroupList") {
    return absl::DataLossError(
        "the reply is not an APIGroupList; is this the address of an API server?");
  }
  std::vector<GroupVersion> found;
  if (wanted("")) found.push_back({"", "v1"});
  for (const Json& group : reply["groups"].Items()) {
    const std::string name = group["name"].String();
    if (!wanted(name)) continue;
    const std::string preferred = group["preferredVersion"]["version"].String();
    if (!preferred.empty()) found.push_back({name, preferred});
    for (const Json& item : group["versions"].Items()) {
      if (std::string version = item["version"].String(); version != preferred)
        found.push_back({name, version});
    }
  }
  return found;
}

}  // namespace

bool Discovered::Serves(const std::string& group) const {
  return failed_groups.contains(group) ||
         absl::c_any_of(collections, [&group](const Collection& c) { return c.group == group; });
}

absl::StatusOr<Discovered> Discover(Api& api,
                                    const std::function<bool(const std::string&)>& wanted) {
  ASSIGN_OR_RETURN(const std::vector<GroupVersion> groups, ListGroups(api, wanted));
  Discovered discovered;
  for (const auto& [group, version] : groups) {
    const absl::StatusOr<Json> reply =
        api.Get(group.empty() ? "/api/v1"
                              : absl::StrCat("/apis/", UrlEscape(group), "/", UrlEscape(version)));
    if (!reply.ok()) {
      discovered.failed_groups[group] = std::string(reply.status().message());
      continue;
    }
    for (const Json& resource : (*reply)["resources"].Items()) {
      const std::string plural = resource["name"].String();
      const bool listable = absl::c_any_of(
          resource["verbs"].Items(), [](const Json& verb) { return verb.String() == "list"; });
      if (!listable || absl::StrContains(plural, '/')) continue;
      discovered.collections.push_back({.group = group,
                                        .version = version,
                                        .kind = resource["kind"].String(),
                                        .plural = plural,
                                        .namespaced = resource["namespaced"].Bool()});
    }
  }
  return discovered;
}

absl::StatusOr<std::string> ReadServerVersion(Api& api) {
  ASSIGN_OR_RETURN(const Json reply, api.Get("/version"));
  return reply["gitVersion"].String();
}

}  // namespace rollcall::kube
