#include "services/providers/karpenter/budgets.h"

#include <algorithm>

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include "services/providers/karpenter/cron.h"

namespace rollcall::karpenter {
namespace {

// A budget that stays active through more consecutive windows than this is treated as permanent.
constexpr int kMaxWindows = 2000;

struct BudgetStatus {
  bool active = true;
  absl::Time next_change = absl::InfiniteFuture();
  bool invalid = false;
};

BudgetStatus BudgetStatusAt(const Budget& budget, absl::Time now) {
  if (budget.schedule().empty()) return {};
  const std::optional<Cron> cron = Cron::Parse(budget.schedule());
  absl::Duration duration;
  if (!cron || !absl::ParseDuration(budget.duration(), &duration)) return {.invalid = true};

  absl::Time start = cron->Next(now - duration);
  if (start > now) return {false, start};
  for (int i = 0; i < kMaxWindows; ++i) {
    const absl::Time next = cron->Next(start);
    if (next > start + duration) return {true, start + duration};
    start = next;
  }
  return {};
}

int AllowedNodes(const Budget& budget, int nodes) {
  absl::string_view text = budget.nodes();
  const bool percent = absl::ConsumeSuffix(&text, "%");
  int amount = 0;
  if (!absl::SimpleAtoi(text, &amount) || amount < 0) return 0;
  return percent ? static_cast<int>((int64_t{std::min(amount, 100)} * nodes + 99) / 100) : amount;
}

}  // namespace

Allowance AllowanceOf(const NodePool& pool, int nodes, absl::Time now) {
  Allowance allowance;
  for (const Budget& budget : pool.budgets()) {
    const BudgetStatus status = BudgetStatusAt(budget, now);
    allowance.next_change = std::min(allowance.next_change, status.next_change);
    if (!status.active) continue;
    const int allowed = status.invalid ? 0 : AllowedNodes(budget, nodes);
    if (allowance.tightest == nullptr || allowed < allowance.nodes ||
        (allowed == allowance.nodes && status.next_change > allowance.until)) {
      allowance.tightest = &budget;
      allowance.nodes = allowed;
      allowance.until = status.next_change;
    }
  }
  return allowance;
}

}  // namespace rollcall::karpenter
