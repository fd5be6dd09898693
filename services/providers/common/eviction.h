#pragma once

// Predicts how the API server answers a request to evict a pod.

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "services/common/selector.h"
#include "services/fleet/object.h"

namespace rollcall::workloads {

// Finds the PodDisruptionBudgets that cover a pod. Each selector is parsed once.
class BudgetIndex {
 public:
  using Budgets = std::vector<const Object*>;

  explicit BudgetIndex(std::function<Budgets(const std::string& ns)> in_namespace)
      : in_namespace_(std::move(in_namespace)) {}

  Budgets Covering(const v1::Record& pod);

 private:
  std::function<Budgets(const std::string&)> in_namespace_;
  std::map<std::string, std::vector<std::pair<Selector, const Object*>>> parsed_;
};

enum class Eviction {
  kAllowed,
  kSeveralBudgets,  // The API server refuses, whatever they allow.
  kNeverAllowed,    // The budget would allow no disruption even if all its pods were healthy.
  kNotAllowedNow,
};

// `budgets` are those that cover `pod`, which is a BoundPod.
Eviction PredictEviction(const Object& pod, const BudgetIndex::Budgets& budgets);

}  // namespace rollcall::workloads
