#pragma once

#include <optional>
#include <vector>

#include <absl/time/civil_time.h>
#include <absl/time/time.h>

#include "gke/payload.pb.h"
#include "rollcall/v1/rollout.pb.h"

namespace rollcall::gke {

// The days on which a maintenance window opens: the subset of RFC 5545's RRULE that GKE accepts.
class Recurrence {
 public:
  // Returns nullopt for a rule that cannot be evaluated, such as one with COUNT or UNTIL.
  static std::optional<Recurrence> Parse(absl::string_view rule, absl::CivilDay first);

  bool Includes(absl::CivilDay day) const;

 private:
  enum class Frequency { kNone, kDaily, kWeekly, kMonthly };
  struct Weekday {
    absl::Weekday day;
    int nth = 0;  // Within the month. Negative counts from the end, and 0 means every week.
  };

  bool ParseField(absl::string_view key, absl::string_view value);
  bool IsCandidate(absl::CivilDay day) const;

  absl::CivilDay first_;
  Frequency frequency_ = Frequency::kNone;
  int interval_ = 1;
  std::vector<Weekday> weekdays_;
  std::vector<int> month_days_;
  std::vector<int> positions_;
};

// The times at which a cluster's maintenance policy allows automatic node upgrades. All times are
// UTC, and every interval includes its start and excludes its end.
class Schedule {
 public:
  // `policy` must outlive this object. Some exclusions apply only if `minor_upgrade` is true.
  Schedule(const Policy& policy, bool minor_upgrade);

  // Whether the policy has a window whose rule cannot be evaluated. Such a window is treated as
  // open, so that EarliestUpgradeTime() remains a lower bound.
  bool window_is_unknown() const { return policy_.has_window() && !recurrence_; }

  bool IsWindowOpen(absl::Time time) const { return NextOpen(time) == time; }
  // The exclusions that are active at `time` and apply to this kind of upgrade.
  std::vector<const Exclusion*> BlockingExclusions(absl::Time time) const;

  // The first instant at or after `time` that is inside a window and outside those exclusions, or
  // the infinite future if none is found.
  absl::Time EarliestUpgradeTime(absl::Time time) const;
  // The next time after `time` at which IsWindowOpen() or BlockingExclusions() may change.
  absl::Time NextChange(absl::Time time) const;
  // The windows and exclusions between two times, clipped to that interval.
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
