#include "services/providers/eks/updates.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>

#include "services/common/times.h"
#include "services/providers/common/node.h"
#include "services/providers/common/node_tables.h"
#include "services/providers/eks/kinds.h"

namespace rollcall::eks {
namespace {

View::Objects WithoutOwner(View& view) {
  View::Objects updates = view.PeekAt(keys::BySecondaryKey(kUpdate, kWithoutOwner));
  for (const Object* update : updates) view.Use(*update);
  return updates;
}

// Tells from its parameters what kind of object an update is for.
Kind OwnerKindOf(View& view, const Update& update) {
  const bool of_either = IsVersionUpdate(update) && update.platform_version().empty();
  return update.of_group() || (of_either && view.CountAll(kCluster) == 0) ? kNodeGroup : kCluster;
}

// The one object in the files that the update can belong to. Null if there is none, or several.
const Object* OwnerInFiles(View& view, const Object& update) {
  const Kind kind = OwnerKindOf(view, update.As<Update>());
  View::Objects candidates = view.PeekAt(keys::OfKind(kind));
  if (candidates.size() != view.CountAll(kind)) return nullptr;
  for (const std::string& name : update.As<Update>().resources()) {
    const Object* node = view.Peek(nodes::kNode, "", name);
    if (node == nullptr || kind != kNodeGroup) continue;
    candidates = view.PeekAt(keys::Named(kind, "", LabelOf(node->record(), nodes::kEksGroupLabel)));
  }
  return candidates.size() == 1 ? candidates[0] : nullptr;
}

View::Objects Sorted(View::Objects updates) {
  absl::c_stable_sort(updates, [](const Object* a, const Object* b) {
    return std::pair(IsRunning(a->As<Update>()), (*a)->created()) <
           std::pair(IsRunning(b->As<Update>()), (*b)->created());
  });
  return updates;
}

bool HasListOfUpdates(View& view) {
  return absl::c_any_of(view.PeekAt(keys::OfKind(kNameList)),
                        [](const Object* list) { return list->As<NameList>().of_updates(); });
}

}  // namespace

bool HasFailed(const Update& update) {
  return update.status() == "Failed" || update.status() == "Cancelled";
}

bool IsRunning(const Update& update) {
  return update.status() != "Successful" && !HasFailed(update);
}

bool IsVersionUpdate(const Update& update) {
  return update.type() == "VersionUpdate" || update.type() == "VersionRollback";
}

const Object* Updates::LastVersionUpdate() const {
  const auto found = std::find_if(all.rbegin(), all.rend(), [](const Object* update) {
    return IsVersionUpdate(update->As<Update>());
  });
  return found == all.rend() ? nullptr : *found;
}

bool Updates::IsUpgrading() const {
  const Object* last = LastVersionUpdate();
  return last != nullptr && IsRunning(last->As<Update>());
}

const Object* Updates::Running() const {
  if (IsUpgrading()) return LastVersionUpdate();
  return !all.empty() && IsRunning(Last()->As<Update>()) ? Last() : nullptr;
}

Updates UpdatesOf(View& view, const Object& owner, Findings& findings) {
  const bool is_group = KindOf(owner.record()) == kNodeGroup;
  const auto warn = [&]() -> Finding& {
    return findings
        .Add(codes::kEvidenceLimited,
             absl::StrCat("the updates of ", is_group ? "a node group" : "the cluster",
                          " were not checked, so a failed or starting one may be missed"))
        .About(owner.record());
  };
  View::Objects updates = view.OwnedBy(kUpdate, owner);
  if (updates.size() == 1 && !updates[0]->As<Update>().refusal().empty()) {
    warn()
        .Quote(updates[0]->As<Update>().refusal())
        .Hint("grant eks:ListUpdates and eks:DescribeUpdate");
    return {};
  }
  const View::Objects in_files = WithoutOwner(view);
  View::Objects possible;
  for (const Object* update : in_files) {
    const Object* its_owner = OwnerInFiles(view, *update);
    const auto& payload = update->As<Update>();
    if (its_owner == &owner) updates.push_back(update);
    if (its_owner == nullptr && IsVersionUpdate(payload) &&
        OwnerKindOf(view, payload) == KindOf(owner.record()))
      possible.push_back(update);
  }
  const bool from_api = view.IsCollected(kUpdate, owner->namespace_()) && in_files.empty();
  if (updates.empty() && possible.empty() && !from_api && !HasListOfUpdates(view))
    warn().Hint("add the output of 'aws eks list-updates' and 'aws eks describe-update'");
  return {Sorted(std::move(updates)), Sorted(std::move(possible))};
}

void CheckUpdatesInFiles(View& view, Findings& findings) {
  for (const Object* update : WithoutOwner(view)) {
    if (!IsRunning(update->As<Update>()) || OwnerInFiles(view, *update) != nullptr) continue;
    DescribeUpdate(*update,
                   findings.Add(codes::kBeingChanged,
                                "an update is running, and the files do not show whose it is"))
        .Hint("pass the files of one cluster and one node group at a time");
  }

  for (const Object* list : view.PeekAt(keys::OfKind(kNameList))) {
    for (const std::string& id : list->As<NameList>().updates()) {
      if (view.Peek(kUpdate, "", id) != nullptr) continue;
      findings.Add(codes::kEvidenceLimited, "the files list updates that they do not describe")
          .Quote(id)
          .Hint("add the output of 'aws eks describe-update' for each");
    }
  }
}

Finding& DescribeUpdate(const Object& update, Finding& finding) {
  const auto& payload = update.As<Update>();
  for (const std::string& error : payload.errors()) finding.Quote(error);
  const std::string& target =
      payload.release_version().empty() ? payload.version() : payload.release_version();
  return finding.Since(TimeIfKnown(update->created()))
      .Quote(absl::StrCat(payload.type(), " ", update->name(), target.empty() ? "" : " to ", target,
                          " is ", payload.status()));
}

}  // namespace rollcall::eks
