#include "services/collector/kubernetes/client/selection.h"

#include <absl/algorithm/container.h>
#include <absl/hash/hash.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "services/common/selector.h"
#include "services/fleet/keys.h"

namespace rollcall::kube {
namespace {

constexpr size_t kNoLabel = 0;

void AddTerm(const std::string& term, std::string& selector) {
  absl::StrAppend(&selector, selector.empty() ? "" : ",", term);
}

bool NeedsNoEscaping(const std::string& value) {
  return !value.empty() && Selector::IsValidLabel("key", value);
}

}  // namespace

SelectableFields SelectableFields::Of(const Json& metadata) {
  const Json label = metadata["labels"][keys::kIndexedLabel];
  return {.ns = metadata["namespace"].String(),
          .name_hash = absl::HashOf(metadata["name"].String()),
          .label_hash = label.exists() ? absl::HashOf(label.String()) : kNoLabel};
}

Selection::Selection(Collection collection, const std::string& ns)
    : collection_(std::move(collection)) {
  if (collection_.namespaced && !ns.empty()) collection_.ns = ns;
}

std::vector<Selection> Selection::Split(const v1::Scope& scope) const {
  std::vector<Selection> parts;
  if (!absl::c_all_of(scope.names(), NeedsNoEscaping) ||
      !absl::c_all_of(scope.label_values(), NeedsNoEscaping))
    return parts;
  for (const std::string& name : scope.names()) {
    Selection& named = parts.emplace_back(*this);
    AddTerm("metadata.name=" + name, named.collection_.field_selector);
    named.name_hash_ = absl::HashOf(name);
  }
  if (scope.label() != keys::kIndexedLabel || scope.label_values().empty()) return parts;

  // In this order, an object that gets the label between the two lists is in both.
  Selection& unlabelled = parts.emplace_back(*this);
  AddTerm("!" + scope.label(), unlabelled.collection_.label_selector);
  unlabelled.label_hashes_ = {kNoLabel};
  Selection& labelled = parts.emplace_back(*this);
  AddTerm(absl::StrCat(scope.label(), " in (", absl::StrJoin(scope.label_values(), ","), ")"),
          labelled.collection_.label_selector);
  for (const std::string& value : scope.label_values())
    labelled.label_hashes_.insert(absl::HashOf(value));
  return parts;
}

bool Selection::Contains(const SelectableFields& object) const {
  return (collection_.ns.empty() || object.ns == collection_.ns) &&
         (!name_hash_ || object.name_hash == *name_hash_) &&
         (label_hashes_.empty() || label_hashes_.contains(object.label_hash));
}

}  // namespace rollcall::kube
