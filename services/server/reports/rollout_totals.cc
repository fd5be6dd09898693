#include "services/server/reports/rollout_totals.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>

#include "services/common/text.h"
#include "services/common/times.h"

namespace rollcall {
namespace {

constexpr size_t kMaxCauses = 10;
constexpr size_t kMaxPools = 10;
constexpr int kMaxIntervals = 62;

absl::Duration IntervalLength(absl::Duration period) {
  constexpr absl::Duration kDay = absl::Hours(24);
  for (const absl::Duration length :
       {absl::Minutes(1), absl::Minutes(10), absl::Hours(1), absl::Hours(6), kDay, 7 * kDay}) {
    if (period <= kMaxIntervals * length) return length;
  }
  return absl::Ceil(period / kMaxIntervals, 7 * kDay);
}

void Count(const v1::Rollout& rollout, v1::Summary::Outcomes& outcomes) {
  switch (rollout.outcome()) {
    case v1::Rollout::FINISHED:
      return outcomes.set_finished(outcomes.finished() + 1);
    case v1::Rollout::SUPERSEDED:
      return outcomes.set_superseded(outcomes.superseded() + 1);
    case v1::Rollout::POOL_DELETED:
      return outcomes.set_pool_deleted(outcomes.pool_deleted() + 1);
    default:
      return outcomes.set_running(outcomes.running() + 1);
  }
}

}  // namespace

RolloutTotals::RolloutTotals(v1::Summary& summary) : summary_(summary) {
  const absl::Time since = FromProto(summary.since());
  const absl::Time until = FromProto(summary.until());
  const absl::Duration length = IntervalLength(until - since);
  *summary.mutable_interval_length() = ToProto(length);
  summary.mutable_outcomes();
  for (absl::Time start = since; start < until; start += length) {
    v1::Summary::Interval& interval = *summary.add_intervals();
    *interval.mutable_start_time() = ToProto(start);
    interval.mutable_outcomes();
  }
}

void RolloutTotals::Add(const v1::Rollout& rollout, const std::string& provider) {
  const absl::Time start = FromProto(rollout.start_time());
  const int64_t interval =
      (start - FromProto(summary_.since())) / FromProto(summary_.interval_length());
  Count(rollout, *summary_.mutable_outcomes());
  Count(rollout, *summary_.mutable_intervals(static_cast<int>(interval))->mutable_outcomes());
  without_causes_ += rollout.causes_recorded() ? 0 : 1;
  partly_observed_ += rollout.has_unobserved() ? 1 : 0;

  Pool& pool = by_pool_[{rollout.object().source(), rollout.object().uid()}];
  const absl::Duration lost = causes_.Add(rollout);
  lost_ += lost;
  *pool.totals.mutable_lost() = ToProto(FromProto(pool.totals.lost()) + lost);
  for (const v1::StageTimes& stage : rollout.stages()) {
    for (const int64_t milliseconds : stage.milliseconds()) {
      by_stage_[stage.stage()].Add(absl::Milliseconds(milliseconds),
                                   static_cast<double>(stage.count()) / stage.milliseconds_size());
    }
  }

  if (rollout.outcome() != v1::Rollout::FINISHED) return;
  // One that took no time began and ended between two observations.
  const absl::Duration duration = FromProto(rollout.end_time()) - start;
  if (rollout.start_unobserved() || duration <= absl::ZeroDuration()) {
    ++start_unobserved_;
    return;
  }
  by_provider_[provider][v1::Rollout::KIND_UNSPECIFIED].Add(duration);
  by_provider_[provider][rollout.kind()].Add(duration);
  if (pool.durations.empty() || duration > pool.longest) {
    pool.longest = duration;
    *pool.totals.mutable_object() = rollout.object();
    pool.totals.set_longest_rollout_id(rollout.id());
  }
  pool.durations.Add(duration);
}

void RolloutTotals::AddSlowestPools() {
  std::vector<const Pool*> pools;
  for (const auto& [key, pool] : by_pool_) {
    if (!pool.durations.empty()) pools.push_back(&pool);
  }
  absl::c_stable_sort(pools, [](const Pool* a, const Pool* b) { return a->longest > b->longest; });
  pools.resize(std::min(pools.size(), kMaxPools));
  for (const Pool* pool : pools) {
    v1::Summary::Pool& added = *summary_.add_slowest_pools() = pool->totals;
    *added.mutable_durations() = pool->durations.Percentiles();
  }
}

std::vector<std::string> RolloutTotals::Finish() {
  for (const auto& [provider, by_kind] : by_provider_) {
    for (const auto& [kind, durations] : by_kind) {
      v1::Summary::ProviderDurations& row = *summary_.add_providers();
      row.set_provider(provider);
      row.set_kind(kind);
      *row.mutable_durations() = durations.Percentiles();
    }
  }
  for (const auto& [stage, durations] : by_stage_) {
    v1::Summary::StageDurations& row = *summary_.add_stages();
    row.set_stage(stage);
    *row.mutable_durations() = durations.Percentiles();
  }
  for (v1::CauseTotal& cause : causes_.Largest(kMaxCauses))
    *summary_.add_causes() = std::move(cause);
  *summary_.mutable_lost() = ToProto(lost_);
  AddSlowestPools();

  std::vector<std::string> omissions;
  const auto add = [&omissions](const char* what, int rollouts, const char* why) {
    if (rollouts > 0) omissions.push_back(absl::StrCat(what, Pluralize(rollouts, "rollout"), why));
  };
  add("the duration of ", start_unobserved_, " whose start was not observed");
  add("the time lost during gaps in the observation of ", partly_observed_, "");
  add("the stages and causes of ", without_causes_, " that began under release 0.1.0");
  return omissions;
}

}  // namespace rollcall
