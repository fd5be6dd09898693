#include "services/providers/karpenter/budgets.h"

#include <algorithm>

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include "services/providers/karpenter/cron.h"

namespace rollcall::karpenter {
namespace {

// Windows that follow on one another for longer than this many are taken never to end.
constexpr int kMaxWindows = 2000;

struct Activity {
  bool active = true;
  absl::Time changes = absl::InfiniteFuture();
  bool broken = false;
};

Activity ActivityOf(const Budget& budget, absl::Time now) {
  if (budget.schedule().empty()) return {};
  const std::optional<Cron> cron = Cron::Parse(budget.schedule());
  absl::Duration duration;
  if (!cron || !absl::ParseDuration(budget.duration(), &duration)) return {.broken = true};

  absl::Time start = cron->Next(now - duration);
  if (start > now) return {false, start};
  for (int i = 0; i < kMaxWindows; ++i) {
    const absl::Time next = cron->Next(start);
    if (next > start + duration) return {true, start + duration};
    start = next;
  }
  return {};
}

int NodesOf(const Budget& budget, int nodes) {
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
    const Activity activity = ActivityOf(budget, now);
    allowance.next_change = std::min(allowance.next_change, activity.changes);
    if (!activity.active) continue;
    const int allowed = activity.broken ? 0 : NodesOf(budget, nodes);
    if (allowance.tightest == nullptr || allowed < allowance.nodes ||
        (allowed == allowance.nodes && activity.changes > allowance.until)) {
      allowance.tightest = &budget;
      allowance.nodes = allowed;
      allowance.until = activity.changes;
    }
  }
  return allowance;
}

}  // namespace rollcall::karpenter
