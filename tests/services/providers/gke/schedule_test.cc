#include "services/providers/gke/schedule.h"

#include <ctime>
#include <random>

#include "services/common/times.h"
#include "tests/support/fake_gke.h"
#include "tests/support/verdict_helpers.h"

namespace rollcall::gke {
namespace {

constexpr int64_t kDay = 86400;

std::tm Calendar(std::time_t seconds) {
  std::tm fields{};
  gmtime_r(&seconds, &fields);
  return fields;
}

// A recurrence rule and an independent implementation of it, which tells whether a window starts on
// `day`. `days` is the number of days since `first`, the first occurrence.
struct Rule {
  const char* text;
  bool (*starts_on)(const std::tm& day, int64_t days, const std::tm& first);
};

const Rule kRules[] = {
    {"FREQ=DAILY", [](const std::tm&, int64_t, const std::tm&) { return true; }},
    {"FREQ=DAILY;INTERVAL=3",
     [](const std::tm&, int64_t days, const std::tm&) { return days % 3 == 0; }},
    {"FREQ=WEEKLY", [](const std::tm&, int64_t days, const std::tm&) { return days % 7 == 0; }},
    {"FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR",
     [](const std::tm& day, int64_t, const std::tm&) { return day.tm_wday % 6 != 0; }},
    {"FREQ=WEEKLY;INTERVAL=2;BYDAY=SA,SU",
     [](const std::tm& day, int64_t days, const std::tm& first) {
       return day.tm_wday % 6 == 0 && (days + (first.tm_wday + 6) % 7) / 7 % 2 == 0;
     }},
    {"FREQ=MONTHLY;BYSETPOS=1;BYDAY=SA,SU",
     [](const std::tm& day, int64_t, const std::tm&) {
       return (day.tm_wday == 6 && day.tm_mday < 7) || (day.tm_wday == 0 && day.tm_mday == 1);
     }},
    {"FREQ=MONTHLY;BYDAY=2TU",
     [](const std::tm& day, int64_t, const std::tm&) {
       return day.tm_wday == 2 && (day.tm_mday - 1) / 7 == 1;
     }},
    {"FREQ=MONTHLY;BYDAY=-1FR",
     [](const std::tm& day, int64_t, const std::tm&) {
       std::tm copy = day;
       return day.tm_wday == 5 && Calendar(timegm(&copy) + 7 * kDay).tm_mon != day.tm_mon;
     }},
    {"FREQ=MONTHLY;BYMONTHDAY=1,15",
     [](const std::tm& day, int64_t, const std::tm&) {
       return day.tm_mday == 1 || day.tm_mday == 15;
     }},
};

TEST(Schedule, AgreesWithAMinuteByMinuteSearch) {
  constexpr int64_t kStart = 1'767'225'600;  // 2026-01-01.
  constexpr int64_t kMinutes = 200 * 1440;
  std::mt19937 random(1);
  for (int trial = 0; trial < 270; ++trial) {
    const Rule& rule = kRules[trial % std::size(kRules)];
    const int64_t first = random() % (30 * 1440);
    const int64_t length = 1 + random() % (trial % 4 == 0 ? 4000 : 600);
    const bool minor = random() % 2 == 0;
    Policy policy;
    policy.mutable_window()->set_first(kStart + first * 60);
    policy.mutable_window()->set_seconds(length * 60);
    policy.mutable_window()->set_recurrence(rule.text);
    std::vector<char> open(kMinutes + length);
    for (int64_t start = first; start < kMinutes; start += 1440) {
      if (rule.starts_on(Calendar(kStart + start * 60), (start - first) / 1440,
                         Calendar(kStart + first * 60)))
        std::fill_n(&open[start], length, 1);
    }
    std::vector<char> allowed = open;
    for (auto count = random() % 5; count > 0; --count) {
      const int64_t start = random() % (60 * 1440);
      const int64_t span = random() % (25 * 1440);
      Exclusion& exclusion = *policy.add_exclusions();
      exclusion.set_start(kStart + start * 60);
      exclusion.set_end(kStart + (start + span) * 60);
      exclusion.set_scope(std::array{"NO_UPGRADES", "NO_MINOR_UPGRADES",
                                     "NO_MINOR_OR_NODE_UPGRADES"}[random() % 3]);
      if (minor || exclusion.scope() != "NO_MINOR_UPGRADES") std::fill_n(&allowed[start], span, 0);
    }

    const Schedule schedule(policy, minor);
    const auto time = [](int64_t minute) { return absl::FromUnixSeconds(kStart + minute * 60); };
    for (int probe = 0; probe < 8; ++probe) {
      const int64_t now = random() % (70 * 1440);
      int64_t chance = now;
      while (allowed.at(chance) == 0) ++chance;
      ASSERT_EQ(schedule.EarliestUpgradeTime(time(now)), time(chance)) << time(now) << "\n"
                                                                       << policy.DebugString();
      ASSERT_EQ(schedule.IsWindowOpen(time(now)), open[now] == 1) << time(now) << "\n"
                                                                  << policy.DebugString();
      int64_t change = now;
      while (change < kMinutes && open[change] == open[now] && allowed[change] == allowed[now])
        ++change;
      ASSERT_LE(schedule.NextChange(time(now)), time(change));
      ASSERT_GT(schedule.NextChange(time(now)), time(now));
    }
  }
}

TEST(Schedule, DoesNotGuessAtRulesThatItCannotEvaluate) {
  for (const char* rule : {"", "FREQ=HOURLY", "FREQ=DAILY;COUNT=3", "FREQ=DAILY;INTERVAL=0",
                           "FREQ=WEEKLY;BYDAY=XX", "FREQ=WEEKLY;BYDAY=1SA", "FREQ=WEEKLY;BYDAY="}) {
    EXPECT_FALSE(Recurrence::Parse(rule, absl::CivilDay())) << rule;
  }
}

TEST(Schedule, ReadsTheNewerFormOfWindow) {
  testing::GkeProject project;
  project.LeaveWebBehind();
  project.policy()["recurringMaintenanceWindow"] =
      nlohmann::json::parse(R"({"windowStartTime": {}, "windowDuration": "28800s",
    "recurrence": "FREQ=WEEKLY;INTERVAL=2", "delayUntil": {"year": 2026, "month": 2, "day": 25}})");
  const v1::Lag lag =
      testing::EvaluateText(project.clusters.dump(), "gkenodepool/edge/web").verdicts(0).lag();
  EXPECT_EQ(FormatUtc(FromProto(lag.not_before())), "2026-03-11T00:00:00Z");
}

}  // namespace
}  // namespace rollcall::gke
