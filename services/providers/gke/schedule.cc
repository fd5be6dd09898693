#include "services/providers/gke/schedule.h"

#include <algorithm>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "services/common/times.h"

namespace rollcall::gke {
namespace {

// GKE requires a maintenance window at least every 92 days.
constexpr int kDaysSearched = 800;
constexpr absl::Duration kMaxWindowDuration = absl::Hours(24 * 366);

absl::CivilDay DayOf(absl::Time time) { return absl::ToCivilDay(time, absl::UTCTimeZone()); }
absl::CivilDay MondayOf(absl::CivilDay day) {
  return absl::PrevWeekday(day + 1, absl::Weekday::monday);
}
int DaysInMonth(absl::CivilDay day) {
  return (absl::CivilDay(absl::CivilMonth(day) + 1) - 1).day();
}

// Whether position `n` refers to item `index` of `count`. Position 1 is the first item, -1 the
// last.
bool MatchesPosition(int n, int index, int count) { return n == index + 1 || n == index - count; }

bool ParseNumbers(absl::string_view list, std::vector<int>& numbers) {
  for (const absl::string_view item : absl::StrSplit(list, ',')) {
    if (!absl::SimpleAtoi(item, &numbers.emplace_back()) || numbers.back() == 0) return false;
  }
  return true;
}

absl::Time EndOf(const Exclusion& exclusion) {
  return exclusion.end() == 0 ? absl::InfiniteFuture() : absl::FromUnixSeconds(exclusion.end());
}

}  // namespace

std::optional<Recurrence> Recurrence::Parse(absl::string_view rule, absl::CivilDay first) {
  Recurrence recurrence;
  recurrence.first_ = first;
  const std::string text = absl::AsciiStrToUpper(absl::StripAsciiWhitespace(rule));
  for (const absl::string_view part :
       absl::StrSplit(absl::StripPrefix(text, "RRULE:"), ';', absl::SkipEmpty())) {
    const std::pair<absl::string_view, absl::string_view> field =
        absl::StrSplit(part, absl::MaxSplits('=', 1));
    if (!recurrence.ParseField(field.first, field.second)) return std::nullopt;
  }
  const bool counts_weekdays =
      absl::c_any_of(recurrence.weekdays_, [](const Weekday& w) { return w.nth != 0; });
  if (recurrence.frequency_ == Frequency::kNone ||
      (counts_weekdays && recurrence.frequency_ != Frequency::kMonthly)) {
    return std::nullopt;
  }
  // A rule that specifies no day uses the day of its first occurrence.
  if (recurrence.weekdays_.empty() && recurrence.month_days_.empty()) {
    if (recurrence.frequency_ == Frequency::kWeekly)
      recurrence.weekdays_ = {{absl::GetWeekday(first)}};
    if (recurrence.frequency_ == Frequency::kMonthly) recurrence.month_days_ = {first.day()};
  }
  return recurrence;
}

bool Recurrence::ParseField(absl::string_view key, absl::string_view value) {
  if (key == "FREQ") {
    if (value == "DAILY") frequency_ = Frequency::kDaily;
    if (value == "WEEKLY") frequency_ = Frequency::kWeekly;
    if (value == "MONTHLY") frequency_ = Frequency::kMonthly;
    return frequency_ != Frequency::kNone;
  }
  if (key == "INTERVAL") return absl::SimpleAtoi(value, &interval_) && interval_ > 0;
  if (key == "BYMONTHDAY") return ParseNumbers(value, month_days_);
  if (key == "BYSETPOS") return ParseNumbers(value, positions_);
  if (key != "BYDAY") return key == "WKST" && value == "MO";

  static constexpr absl::string_view kNames[] = {"MO", "TU", "WE", "TH", "FR", "SA", "SU"};
  for (const absl::string_view item : absl::StrSplit(value, ',')) {
    const size_t digits = std::max<size_t>(item.size(), 2) - 2;
    const auto* name = absl::c_find(kNames, item.substr(digits));
    if (name == std::end(kNames)) return false;
    Weekday& weekday = weekdays_.emplace_back(Weekday{static_cast<absl::Weekday>(name - kNames)});
    if (digits > 0 && !absl::SimpleAtoi(item.substr(0, digits), &weekday.nth)) return false;
  }
  return true;
}

bool Recurrence::IsCandidate(absl::CivilDay day) const {
  const int index = day.day() - 1;
  const int length = DaysInMonth(day);
  const auto is_weekday = [&](const Weekday& w) {
    return w.day == absl::GetWeekday(day) &&
           (w.nth == 0 ||
            MatchesPosition(w.nth, index / 7, index / 7 + (length - 1 - index) / 7 + 1));
  };
  return (weekdays_.empty() || absl::c_any_of(weekdays_, is_weekday)) &&
         (month_days_.empty() ||
          absl::c_any_of(month_days_, [&](int n) { return MatchesPosition(n, index, length); }));
}

bool Recurrence::Includes(absl::CivilDay day) const {
  absl::CivilDay begin = day;
  int length = 1;
  int64_t periods = day - first_;
  if (frequency_ == Frequency::kWeekly) {
    begin = MondayOf(day);
    length = 7;
    periods = (begin - MondayOf(first_)) / 7;
  } else if (frequency_ == Frequency::kMonthly) {
    begin = absl::CivilDay(absl::CivilMonth(day));
    length = DaysInMonth(day);
    periods = absl::CivilMonth(day) - absl::CivilMonth(first_);
  }
  if (day < first_ || periods % interval_ != 0 || !IsCandidate(day)) return false;
  if (positions_.empty()) return true;

  int index = 0;
  int count = 0;
  for (absl::CivilDay other = begin; other < begin + length; ++other) {
    if (other == day) index = count;
    if (IsCandidate(other)) ++count;
  }
  return absl::c_any_of(positions_, [&](int n) { return MatchesPosition(n, index, count); });
}

Schedule::Schedule(const Policy& policy, bool minor_upgrade)
    : policy_(policy), minor_upgrade_(minor_upgrade) {
  const Window& window = policy.window();
  if (window.seconds() > 0 && absl::Seconds(window.seconds()) <= kMaxWindowDuration) {
    recurrence_ =
        Recurrence::Parse(window.recurrence(), DayOf(absl::FromUnixSeconds(window.first())));
  }
}

absl::Time Schedule::NextOccurrence(absl::Time time) const {
  const absl::Time first = absl::FromUnixSeconds(policy_.window().first());
  const absl::Duration length = absl::Seconds(policy_.window().seconds());
  // An occurrence can last for days, so one that is open now may have begun well before.
  const absl::CivilDay from = DayOf(std::max(first, time - length));
  for (absl::CivilDay day = from; day < from + kDaysSearched; ++day) {
    const absl::Time start = first + absl::Hours(24) * (day - DayOf(first));
    if (start + length > time && recurrence_->Includes(day)) return start;
  }
  return absl::InfiniteFuture();
}

absl::Time Schedule::NextOpen(absl::Time time) const {
  return recurrence_ ? std::max(time, NextOccurrence(time)) : time;
}

std::vector<const Exclusion*> Schedule::BlockingExclusions(absl::Time time) const {
  std::vector<const Exclusion*> blocking;
  for (const Exclusion& exclusion : policy_.exclusions()) {
    const bool applies = minor_upgrade_ || exclusion.scope() != "NO_MINOR_UPGRADES";
    if (applies && absl::FromUnixSeconds(exclusion.start()) <= time && time < EndOf(exclusion))
      blocking.push_back(&exclusion);
  }
  return blocking;
}

absl::Time Schedule::EarliestUpgradeTime(absl::Time time) const {
  // Each iteration moves past the end of one exclusion, so the loop terminates.
  while (time != absl::InfiniteFuture()) {
    time = NextOpen(time);
    const std::vector<const Exclusion*> blocking = BlockingExclusions(time);
    if (blocking.empty()) break;
    time = EndOf(*blocking[0]);
  }
  return time;
}

absl::Time Schedule::NextChange(absl::Time time) const {
  absl::Time next = absl::InfiniteFuture();
  const auto consider = [&](absl::Time edge) {
    if (edge > time) next = std::min(next, edge);
  };
  if (recurrence_) {
    const absl::Time start = NextOccurrence(time);
    consider(start);
    consider(start + absl::Seconds(policy_.window().seconds()));
  }
  for (const Exclusion& exclusion : policy_.exclusions()) {
    consider(absl::FromUnixSeconds(exclusion.start()));
    consider(EndOf(exclusion));
  }
  return next;
}

v1::Maintenance Schedule::Between(absl::Time from, absl::Time to) const {
  constexpr int kMaxWindows = 400;
  v1::Maintenance maintenance;
  const auto clip = [&](absl::Time start, absl::Time end, v1::Period& period) {
    *period.mutable_start_time() = ToProto(std::max(start, from));
    *period.mutable_end_time() = ToProto(std::min(end, to));
  };
  for (absl::Time time = from; recurrence_ && maintenance.windows_size() < kMaxWindows;) {
    const absl::Time start = NextOccurrence(time);
    if (start >= to) break;
    const absl::Time end = start + absl::Seconds(policy_.window().seconds());
    clip(std::max(start, time), end, *maintenance.add_windows());
    time = end;
  }
  for (const Exclusion& exclusion : policy_.exclusions()) {
    const absl::Time start = absl::FromUnixSeconds(exclusion.start());
    if (start >= to || EndOf(exclusion) <= from) continue;
    v1::Period& period = *maintenance.add_exclusions();
    clip(start, EndOf(exclusion), period);
    period.set_label(exclusion.name() + " (" + exclusion.scope() + ")");
  }
  return maintenance;
}

}  // namespace rollcall::gke
