#include "services/providers/karpenter/budgets.h"

#include <gtest/gtest.h>

#include "services/common/times.h"
#include "services/providers/karpenter/cron.h"

namespace rollcall::karpenter {
namespace {

const absl::Time kSundayNoon = *ParseRfc3339("2026-03-01T12:00:00Z");

TEST(Cron, FindsTheNextTime) {
  const std::pair<const char*, const char*> cases[] = {
      {"* * * * *", "2026-03-01T12:01:00Z"},
      {"@daily", "2026-03-02T00:00:00Z"},
      {"*/20 12 * * *", "2026-03-01T12:20:00Z"},
      {"5/30 9,17 * * *", "2026-03-01T17:05:00Z"},
      {"0 9 * * TUE-fri", "2026-03-03T09:00:00Z"},
      {"0 0 29 feb *", "2028-02-29T00:00:00Z"},
      {"0 12 * * 0", "2026-03-08T12:00:00Z"},
      // The day of the month or the weekday may match.
      {"0 0 20 * wed", "2026-03-04T00:00:00Z"}};
  for (const auto& [schedule, next] : cases)
    EXPECT_EQ(FormatUtc(Cron::Parse(schedule).value().Next(kSundayNoon)), next) << schedule;
  EXPECT_EQ(Cron::Parse("0 0 31 2 *")->Next(kSundayNoon), absl::InfiniteFuture());
}

TEST(Cron, RejectsAnInvalidSchedule) {
  for (const char* text :
       {"", "* * * *", "60 * * * *", "*/0 * * * *", "5-1 * * * *", "* * * * unm", "@often"})
    EXPECT_FALSE(Cron::Parse(text)) << text;
}

Allowance Allow(const std::vector<std::array<const char*, 3>>& budgets, int nodes) {
  NodePool pool;
  for (const auto& [amount, schedule, duration] : budgets) {
    Budget& budget = *pool.add_budgets();
    budget.set_nodes(amount);
    budget.set_schedule(schedule);
    budget.set_duration(duration);
  }
  return AllowanceOf(pool, nodes, kSundayNoon);
}

TEST(Budgets, TheStrictestActiveOneAppliesAndPercentagesRoundUp) {
  EXPECT_EQ(Allow({{"10%", "", ""}}, 11).nodes, 2);
  EXPECT_EQ(Allow({{"50%", "", ""}, {"3", "", ""}, {"0", "0 0 * * *", "1h"}}, 10).nodes, 3);
  EXPECT_EQ(Allow({{"5", "", ""}, {"5", "nonsense", "1h"}}, 10).nodes, 0);
}

TEST(Budgets, AdjacentWindowsAreMerged) {
  EXPECT_EQ(FormatUtc(Allow({{"0", "0 9-15 * * *", "1h"}}, 3).until), "2026-03-01T16:00:00Z");
  EXPECT_EQ(Allow({{"0", "@hourly", "1h"}}, 3).until, absl::InfiniteFuture());
  EXPECT_EQ(FormatUtc(Allow({{"0", "0 9 * * mon", "8h"}}, 3).next_change), "2026-03-02T09:00:00Z");
}

}  // namespace
}  // namespace rollcall::karpenter
