#include "services/providers/common/eviction.h"

#include "services/providers/common/workload.h"

namespace rollcall::workloads {
namespace {

// The API server refuses evictions while a budget's controller is this far behind.
constexpr int kMaxDisruptedPods = 2000;

}  // namespace

BudgetIndex::Budgets BudgetIndex::Covering(const v1::Record& pod) {
  const auto [entry, is_new] = parsed_.try_emplace(pod.namespace_());
  for (const Object* object : is_new ? in_namespace_(pod.namespace_()) : Budgets()) {
    const auto& budget = object->As<Budget>();
    absl::StatusOr<Selector> selector = Selector::Parse(budget.selector());
    if (budget.has_selector() && selector.ok())
      entry->second.emplace_back(*std::move(selector), object);
  }
  Budgets covering;
  for (const auto& [selector, budget] : entry->second) {
    if (LabelsMatch(pod, selector)) covering.push_back(budget);
  }
  return covering;
}

// The checks are in the API server's order.
Eviction PredictEviction(const Object& pod, const BudgetIndex::Budgets& budgets) {
  const auto& state = pod.As<Pod>();
  if (budgets.empty() || state.pending() || state.finished() || pod->deleting_since() != 0)
    return Eviction::kAllowed;
  if (budgets.size() > 1) return Eviction::kSeveralBudgets;

  const auto& budget = budgets[0]->As<Budget>();
  const bool is_healthy =
      budget.desired_healthy() > 0 && budget.current_healthy() >= budget.desired_healthy();
  if (!state.ready() && (budget.always_allows_unhealthy() || is_healthy)) return Eviction::kAllowed;
  if (budget.observed() && budget.disruptions_allowed() > 0)
    return budget.disrupted_pods() > kMaxDisruptedPods ? Eviction::kNotAllowedNow
                                                       : Eviction::kAllowed;

  // A failed sync leaves the counters and the observed generation as they were.
  const bool never = !budget.sync_error().empty() ||
                     (budget.observed() && budget.desired_healthy() >= budget.expected_pods());
  return never ? Eviction::kNeverAllowed : Eviction::kNotAllowedNow;
}

}  // namespace rollcall::workloads
