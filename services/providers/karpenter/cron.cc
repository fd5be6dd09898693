#include "services/providers/karpenter/cron.h"

#include <string>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

namespace rollcall::karpenter {
namespace {

struct Range {
  int min;
  int max;
  absl::string_view names;  // Concatenated three-letter names, starting at `min`.
};

constexpr Range kRanges[] = {{0, 59},
                             {0, 23},
                             {1, 31},
                             {1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"},
                             {0, 6, "sunmontuewedthufrisat"}};

constexpr std::pair<absl::string_view, absl::string_view> kMacros[] = {
    {"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"}, {"@monthly", "0 0 1 * *"},
    {"@weekly", "0 0 * * 0"}, {"@daily", "0 0 * * *"},    {"@midnight", "0 0 * * *"},
    {"@hourly", "0 * * * *"}};

bool ParseValue(absl::string_view text, const Range& range, int& value) {
  if (const size_t at = range.names.find(text); text.size() == 3 && at != std::string::npos) {
    value = range.min + static_cast<int>(at / 3);
    return at % 3 == 0;
  }
  return absl::SimpleAtoi(text, &value) && value >= range.min && value <= range.max;
}

// Parses "*", "5", "mon-fri", "*/10", "0-30/5", or "5/10", which runs from 5 to the maximum.
bool ParseTerm(absl::string_view term, const Range& range, std::bitset<60>& allowed) {
  const std::vector<absl::string_view> parts = absl::StrSplit(term, '/');
  const std::vector<absl::string_view> bounds = absl::StrSplit(parts[0], '-');
  int step = 1;
  if (parts.size() > 2 || bounds.size() > 2) return false;
  if (parts.size() == 2 && (!absl::SimpleAtoi(parts[1], &step) || step < 1)) return false;
  int first = range.min;
  int last = range.max;
  if (parts[0] != "*" && parts[0] != "?") {
    if (!ParseValue(bounds[0], range, first)) return false;
    if ((bounds.size() == 2 || parts.size() == 1) && !ParseValue(bounds.back(), range, last))
      return false;
  }
  for (int64_t value = first; value <= last; value += step) allowed.set(value);
  return first <= last;
}

}  // namespace

std::optional<Cron> Cron::Parse(absl::string_view text) {
  for (const auto& [macro, expansion] : kMacros) {
    if (text == macro) text = expansion;
  }
  const std::vector<std::string> fields =
      absl::StrSplit(absl::AsciiStrToLower(text), absl::ByAnyChar(" \t"), absl::SkipEmpty());
  if (fields.size() != kFields) return std::nullopt;
  Cron cron;
  for (size_t i = 0; i < kFields; ++i) {
    for (const absl::string_view term : absl::StrSplit(fields[i], ',')) {
      if (!ParseTerm(term, kRanges[i], cron.allowed_[i])) return std::nullopt;
    }
  }
  const auto restricts = [&fields](Field field) {
    return fields[field] != "*" && fields[field] != "?";
  };
  cron.either_day_ = restricts(kDay) && restricts(kWeekday);
  return cron;
}

bool Cron::FiresOn(absl::CivilDay day) const {
  const bool by_date = allowed_[kDay][day.day()];
  const bool by_weekday = allowed_[kWeekday][(static_cast<int>(absl::GetWeekday(day)) + 1) % 7];
  return allowed_[kMonth][day.month()] &&
         (either_day_ ? by_date || by_weekday : by_date && by_weekday);
}

absl::Time Cron::Next(absl::Time time) const {
  absl::CivilMinute minute = absl::ToCivilMinute(time, absl::UTCTimeZone()) + 1;
  const absl::CivilYear end = absl::CivilYear(minute) + 9;
  while (minute < end) {
    if (!FiresOn(absl::CivilDay(minute))) {
      minute = absl::CivilDay(minute) + 1;
    } else if (!allowed_[kHour][minute.hour()]) {
      minute = absl::CivilHour(minute) + 1;
    } else if (!allowed_[kMinute][minute.minute()]) {
      ++minute;
    } else {
      return absl::FromCivil(minute, absl::UTCTimeZone());
    }
  }
  return absl::InfiniteFuture();
}

}  // namespace rollcall::karpenter
