#pragma once

#include <array>
#include <bitset>
#include <optional>

#include <absl/strings/string_view.h>
#include <absl/time/time.h>

namespace rollcall::karpenter {

// A cron schedule in UTC: five fields, or a macro such as "@daily".
class Cron {
 public:
  static std::optional<Cron> Parse(absl::string_view text);

  // Returns the first firing time after `time`, or the infinite future if there is none within nine
  // years.
  absl::Time Next(absl::Time time) const;

 private:
  enum Field { kMinute, kHour, kDay, kMonth, kWeekday, kFields };

  bool FiresOn(absl::CivilDay day) const;

  std::array<std::bitset<60>, kFields> allowed_;
  bool either_day_ = false;  // Day and weekday are both restricted, so either may match.
};

}  // namespace rollcall::karpenter
