#include "services/collector/kubernetes/client/absence.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>

namespace rollcall::kube {

void VerifyAbsentKinds(Api& api, const std::vector<ExpectedKind>& expected,
                       Discovered& discovered) {
  absl::Status crd;
  for (const ExpectedKind& each : expected) {
    const std::string& group = each.kind.first;
    const auto is_same = [&each](const Collection& served) {
      return GroupKind(served.group, served.kind) == each.kind;
    };
    if (discovered.failed_groups.contains(group) || absl::c_any_of(discovered.collections, is_same))
      continue;
    const bool is_watched = !each.watched_path.empty();
    if (is_watched) {
      const absl::Status probe = api.Get(each.watched_path + "?limit=1").status();
      if (!absl::IsNotFound(probe) && !absl::IsPermissionDenied(probe)) {
        discovered.failed_groups.try_emplace(group, "discovery is incomplete");
        continue;
      }
    }
    if (group.empty() || (!is_watched && !each.check_crd && !discovered.Serves(group))) continue;

    const std::string name = absl::StrCat(each.plural, ".", group);
    if (!absl::IsPermissionDenied(crd)) {
      crd = api.Get("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/" + UrlEscape(name))
                .status();
    }
    if (crd.ok()) {
      discovered.unserved[each.kind] =
          absl::StrCat("the CRD ", name, " exists, but none of its versions is served");
    } else if (!absl::IsNotFound(crd) && !absl::IsPermissionDenied(crd)) {
      discovered.failed_groups.try_emplace(group, crd.message());
    } else if (absl::IsPermissionDenied(crd) && each.has_objects) {
      // Deleting a CRD deletes its objects first, and the watch would have shown that.
      discovered.unserved[each.kind] = absl::StrCat(
          name, " is no longer served, but was not seen to be deleted; if it was, restart");
    }
  }
}

}  // namespace rollcall::kube
