#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/container/flat_hash_set.h>

#include "rollcall/v1/coverage.pb.h"
#include "services/collector/kubernetes/client/api.h"

namespace rollcall::kube {

// What a selector can test of a cached object. A hash collision causes only a needless relist.
struct SelectableFields {
  std::string ns;
  size_t name_hash = 0;
  std::string label;  // Its value for keys::kIndexedLabel. Empty if it has none.

  static SelectableFields Of(const Json& metadata);
  friend bool operator==(const SelectableFields&, const SelectableFields&) = default;
};

// Some objects of a collection, which one list can return and a cache can find.
class Selection {
 public:
  // Every object in `ns`, or in the whole collection if that is empty.
  Selection(Collection collection, const std::string& ns);

  // The lists that together cover the names or label values of `scope`. Empty if it has none, or if
  // a selector cannot express them. `known_values` are those that the label has in the cache.
  std::vector<Selection> Split(const v1::Scope& scope,
                               const std::set<std::string>& known_values) const;

  const Collection& collection() const { return collection_; }
  bool Contains(const SelectableFields& object) const;

 private:
  Collection collection_;
  std::optional<size_t> name_hash_;
  absl::flat_hash_set<std::string> excluded_values_;
};

}  // namespace rollcall::kube
