#include "services/providers/aks/schedule.h"

#include <algorithm>

#include <absl/algorithm/container.h>
#include <absl/time/civil_time.h>

#include "services/common/times.h"

namespace rollcall::aks {
namespace {

constexpr int kDaysToSearch = 3 * 366;
constexpr int kMaxWindows = 400;
constexpr int kLastWeek = 4;

absl::CivilDay DayOf(int64_t number) { return absl::CivilDay() + number; }

absl::TimeZone ZoneOf(const Schedule& schedule) {
  return absl::FixedTimeZone(std::clamp(schedule.utc_offset_minutes(), -1440, 1440) * 60);
}

// Intervals are counted from the schedule's first day.
bool OpensOn(const Schedule& schedule, absl::CivilDay day) {
  const absl::CivilDay first = DayOf(schedule.first_day());
  const int interval = std::max(1, schedule.interval());
  const bool on_weekday = static_cast<int>(absl::GetWeekday(day)) == schedule.day_of_week();
  const bool in_month = (absl::CivilMonth(day) - absl::CivilMonth(first)) % interval == 0;
  switch (schedule.period()) {
    case Schedule::PERIOD_DAILY:
      return (day - first) % interval == 0;
    case Schedule::PERIOD_WEEKLY:
      return on_weekday && (day - first) / 7 % interval == 0;
    case Schedule::PERIOD_ABSOLUTE_MONTHLY:
      return in_month && day.day() == schedule.day_of_month();
    case Schedule::PERIOD_RELATIVE_MONTHLY:
      return in_month && on_weekday &&
             (schedule.week_index() == kLastWeek ? (day + 7).month() != day.month()
                                                 : (day.day() - 1) / 7 == schedule.week_index());
    default:
      return false;
  }
}

bool IsForbidden(const Schedule& schedule, absl::CivilDay day) {
  return absl::c_any_of(schedule.not_allowed(),
                        [number = day - absl::CivilDay()](const Schedule::Span& span) {
                          return span.first_day() <= number && number <= span.last_day();
                        });
}

void SetClipped(Window window, absl::Time from, absl::Time to, v1::Period& period) {
  *period.mutable_start_time() = ToProto(std::max(window.start, from));
  *period.mutable_end_time() = ToProto(std::min(window.end, to));
}

}  // namespace

std::optional<Window> NextWindow(const Schedule& schedule, absl::Time time) {
  const absl::TimeZone zone = ZoneOf(schedule);
  // A window lasts at most a day, so yesterday's may still be open.
  absl::CivilDay day = std::max(DayOf(schedule.first_day()), absl::ToCivilDay(time, zone) - 1);
  for (int searched = 0; searched < kDaysToSearch; ++searched, ++day) {
    if (!OpensOn(schedule, day)) continue;
    const absl::Time start = absl::FromCivil(day, zone) + absl::Minutes(schedule.start_minute());
    const absl::Time midnight = absl::FromCivil(day + 1, zone);
    Window window{start, start + absl::Hours(schedule.hours())};
    if (IsForbidden(schedule, day)) window.start = midnight;
    if (IsForbidden(schedule, day + 1)) window.end = std::min(window.end, midnight);
    if (window.start < window.end && time < window.end) return window;
  }
  return std::nullopt;
}

v1::Maintenance MaintenanceBetween(const Schedule& schedule, absl::Time from, absl::Time to) {
  v1::Maintenance maintenance;
  for (std::optional<Window> window = NextWindow(schedule, from);
       window && window->start < to && maintenance.windows_size() < kMaxWindows;
       window = NextWindow(schedule, window->end))
    SetClipped(*window, from, to, *maintenance.add_windows());
  const absl::TimeZone zone = ZoneOf(schedule);
  for (const Schedule::Span& span : schedule.not_allowed()) {
    const Window forbidden{absl::FromCivil(DayOf(span.first_day()), zone),
                           absl::FromCivil(DayOf(span.last_day()) + 1, zone)};
    if (forbidden.start >= to || forbidden.end <= from) continue;
    v1::Period& period = *maintenance.add_exclusions();
    SetClipped(forbidden, from, to, period);
    period.set_label("dates that are not allowed");
  }
  return maintenance;
}

}  // namespace rollcall::aks
