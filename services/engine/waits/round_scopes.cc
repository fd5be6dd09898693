#include "services/engine/waits/round_scopes.h"

#include <map>

namespace rollcall {
namespace {

// Each name takes a request, and label values lengthen one. Past these, a whole list is cheaper.
constexpr size_t kMaxNames = 3;
constexpr size_t kMaxLabelValues = 20;

struct Parts {
  bool is_whole = false;
  std::vector<std::string> names;
  std::vector<std::string> label_values;
};

}  // namespace

v1::ConfirmationRequest ToConfirmationRequest(const std::set<Scope>& scopes) {
  std::map<Scope, Parts> merged;
  for (const Scope& scope : scopes) {
    Parts& parts = merged[{scope.group, scope.kind, scope.ns, scope.cluster, scope.subset}];
    parts.is_whole |= scope.name.empty() && scope.label_value.empty();
    if (!scope.name.empty()) parts.names.push_back(scope.name);
    if (!scope.label_value.empty()) parts.label_values.push_back(scope.label_value);
  }

  v1::ConfirmationRequest request;
  for (const auto& [scope, parts] : merged) {
    v1::Scope& wanted = *request.add_scopes();
    wanted.set_group(scope.group);
    wanted.set_kind(scope.kind);
    wanted.set_namespace_(scope.ns);
    wanted.set_cluster(scope.cluster);
    wanted.set_subset(scope.subset);
    if (parts.is_whole) continue;
    if (parts.label_values.empty() && parts.names.size() <= kMaxNames)
      wanted.mutable_names()->Assign(parts.names.begin(), parts.names.end());
    if (parts.names.empty() && parts.label_values.size() <= kMaxLabelValues) {
      wanted.set_label(std::string(keys::kIndexedLabel));
      wanted.mutable_label_values()->Assign(parts.label_values.begin(), parts.label_values.end());
    }
  }
  return request;
}

std::set<Scope> ScopesOf(const v1::ConfirmationRequest& request) {
  std::set<Scope> scopes;
  for (const v1::Scope& scope : request.scopes()) {
    const Scope whole{scope.group(), scope.kind(), scope.namespace_(), scope.cluster(),
                      scope.subset()};
    const auto add = [&](const auto& values, std::string Scope::*field) {
      for (const std::string& value : values) {
        Scope part = whole;
        part.*field = value;
        scopes.insert(std::move(part));
      }
    };
    if (!scope.names().empty()) {
      add(scope.names(), &Scope::name);
    } else if (scope.label() == keys::kIndexedLabel && !scope.label_values().empty()) {
      add(scope.label_values(), &Scope::label_value);
    } else {
      scopes.insert(whole);
    }
  }
  return scopes;
}

}  // namespace rollcall
