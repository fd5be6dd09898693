#pragma once

#include <optional>
#include <vector>

#include <absl/time/civil_time.h>
#include <absl/time/time.h>

#include "gke/payload.pb.h"
#include "rollcall/v1/rollout.pb.h"

namespace rollcall::gke {

// The days on which a window opens: the part of RFC 5545's RRULE that GKE takes.
class Recurrence {
 public:
  // Nothing for a rule that cannot be evaluated, such as one with COUNT or UNTIL.
  static std::optional<Recurrence> Parse(absl::string_view rule, absl::CivilDay first);

  bool Includes(absl::CivilDay day) const;

 private:
  enum class Frequency { kNone, kDaily, kWeekly, kMonthly };
  struct Weekday {
    absl::Weekday day;
    int nth = 0;  // Of the month; negative counts from its end, and 0 means each.
  };

  bool Set(absl::string_view key, absl::string_view value);
  bool IsCandidate(absl::CivilDay day) const;

  absl::CivilDay first_;
  Frequency frequency_ = Frequency::kNone;
  int interval_ = 1;
  std::vector<Weekday> weekdays_;
  std::vector<int> month_days_;
  std::vector<int> positions_;
};

// When a cluster's maintenance policy lets GKE upgrade nodes by itself. All times are UTC, and
// every span includes its start and not its end.
class Schedule {
 public:
  // `policy` must outlive this. Some exclusions stop only minor upgrades.
  Schedule(const Policy& policy, bool minor_upgrade);

  // There is a window whose rule cannot be evaluated. It is then taken as open, which keeps
  // EarliestChance() a lower bound.
  bool window_is_unknown() const { return policy_.has_window() && !recurrence_; }

  bool IsWindowOpen(absl::Time time) const { return NextOpen(time) == time; }
  // The exclusions that are in force and stop this sort of upgrade.
  std::vector<const Exclusion*> Blocking(absl::Time time) const;

  // The first instant from `time` on that is inside a window and outside those exclusions; the
  // infinite future if there is none in sight.
  absl::Time EarliestChance(absl::Time time) const;
  // Neither IsWindowOpen() nor Blocking() changes after `time` and before this.
  absl::Time NextChange(absl::Time time) const;
  // The windows and exclusions between two times, cut to fit.
  v1::Maintenance Between(absl::Time from, absl::Time to) const;

 private:
  // The start of the first occurrence that ends after `time`.
  absl::Time NextOccurrence(absl::Time time) const;
  absl::Time NextOpen(absl::Time time) const;

  const Policy& policy_;
  bool minor_upgrade_;
  std::optional<Recurrence> recurrence_;
};

}  // namespace rollcall::gke
