#include "services/server/reports/totals.h"

#include <cmath>

#include <absl/algorithm/container.h>

#include "services/common/times.h"

namespace rollcall {

v1::Percentiles Durations::Percentiles() const {
  v1::Percentiles percentiles;
  if (samples_.empty()) return percentiles;
  auto sorted = samples_;
  absl::c_sort(sorted);
  double total = 0;
  for (const auto& [duration, weight] : sorted) total += weight;
  const auto at = [&](int percent) {
    constexpr double kRoundingError = 1e-6;
    double below = 0;
    for (const auto& [duration, weight] : sorted) {
      if ((below += weight) + kRoundingError >= total * percent / 100) return ToProto(duration);
    }
    return ToProto(sorted.back().first);
  };
  percentiles.set_count(static_cast<int32_t>(std::lround(total)));
  *percentiles.mutable_median() = at(50);
  *percentiles.mutable_p95() = at(95);
  *percentiles.mutable_max() = ToProto(sorted.back().first);
  return percentiles;
}

absl::Duration CauseTotals::Add(const v1::Rollout& rollout) {
  ++rollouts_;
  absl::Duration sum;
  for (const v1::Loss& loss : rollout.losses()) {
    const absl::Duration duration = FromProto(loss.duration());
    sum += duration;
    auto& [total, largest_loss, last_rollout] =
        totals_[{loss.cause().code(), loss.cause().subject(), loss.has_cause() ? 0 : loss.stage()}];
    *total.mutable_lost() = ToProto(FromProto(total.lost()) + duration);
    total.set_machines(total.machines() + loss.machine_count());
    if (std::exchange(last_rollout, rollouts_) != rollouts_)
      total.set_rollouts(total.rollouts() + 1);
    if (duration <= largest_loss) continue;
    largest_loss = duration;
    if (loss.has_cause()) *total.mutable_cause() = loss.cause();
    total.set_stage(loss.stage());
    *total.mutable_worst_pool() = rollout.object();
    total.set_worst_rollout_id(rollout.id());
  }
  return sum;
}

std::vector<v1::CauseTotal> CauseTotals::Largest(size_t limit) const {
  std::vector<v1::CauseTotal> largest;
  largest.reserve(totals_.size());
  for (const auto& [key, each] : totals_) largest.push_back(each.total);
  absl::c_stable_sort(largest, [](const v1::CauseTotal& a, const v1::CauseTotal& b) {
    return FromProto(a.lost()) > FromProto(b.lost());
  });
  largest.resize(std::min(largest.size(), limit));
  return largest;
}

}  // namespace rollcall
