#pragma once

#include <array>
#include <bitset>
#include <optional>

#include <absl/strings/string_view.h>
#include <absl/time/time.h>

namespace rollcall::karpenter {

// A schedule of five fields, or a word like "@daily", in UTC.
class Cron {
 public:
  static std::optional<Cron> Parse(absl::string_view text);

  // The first time after `time` at which it fires; the infinite future if not within nine years.
  absl::Time Next(absl::Time time) const;

 private:
  enum Field { kMinute, kHour, kDay, kMonth, kWeekday, kFields };

  bool FiresOn(absl::CivilDay day) const;

  std::array<std::bitset<60>, kFields> allowed_;
  bool either_day_ = false;
};

}  // namespace rollcall::karpenter
