#include "services/collector/kubernetes/client/selection.h"

#include <absl/algorithm/container.h>
#include <absl/hash/hash.h>
#include <absl/strings/str_cat.h>

#include "services/common/selector.h"
#include "services/fleet/keys.h"

namespace rollcall::kube {
namespace {

// Proxies accept a request line of 8 kB, and escaping lengthens a selector.
constexpr size_t kMaxSelectorBytes = 5000;

void AddTerm(const std::string& term, std::string& selector) {
  absl::StrAppend(&selector, selector.empty() ? "" : ",", term);
}

bool NeedsNoEscaping(const std::string& value) {
  return !value.empty() && Selector::IsValidLabel("key", value);
}

}  // namespace

SelectableFields SelectableFields::Of(const Json& metadata) {
  return {.ns = metadata["namespace"].String(),
          .name_hash = absl::HashOf(metadata["name"].String()),
          .label = metadata["labels"][keys::kIndexedLabel].String()};
}

Selection::Selection(Collection collection, const std::string& ns)
    : collection_(std::move(collection)) {
  if (collection_.namespaced && !ns.empty()) collection_.ns = ns;
}

std::vector<Selection> Selection::Split(const v1::Scope& scope,
                                        const std::set<std::string>& known_values) const {
  std::vector<Selection> parts;
  if (!absl::c_all_of(scope.names(), NeedsNoEscaping)) return parts;
  for (const std::string& name : scope.names()) {
    Selection& named = parts.emplace_back(*this);
    AddTerm("metadata.name=" + name, named.collection_.field_selector);
    named.name_hash_ = absl::HashOf(name);
  }
  if (scope.label() != keys::kIndexedLabel || scope.label_values().empty()) return parts;

  // Only by excluding other values can one list also return the objects that lack the label. Two
  // lists would cost twice as much on a server that cannot answer them from its cache.
  Selection selection = *this;
  std::string excluded;
  for (const std::string& value : known_values) {
    if (excluded.size() > kMaxSelectorBytes) break;
    if (!NeedsNoEscaping(value) || absl::c_linear_search(scope.label_values(), value)) continue;
    AddTerm(value, excluded);
    selection.excluded_values_.insert(value);
  }
  if (excluded.empty()) return {};
  AddTerm(absl::StrCat(scope.label(), " notin (", excluded, ")"),
          selection.collection_.label_selector);
  parts.push_back(std::move(selection));
  return parts;
}

bool Selection::Contains(const SelectableFields& object) const {
  return (collection_.ns.empty() || object.ns == collection_.ns) &&
         (!name_hash_ || object.name_hash == *name_hash_) &&
         !excluded_values_.contains(object.label);
}

}  // namespace rollcall::kube
