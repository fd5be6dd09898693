#include "services/engine/waits/query_throttle.h"

namespace rollcall {
namespace {

// A unit of work takes about 2 microseconds, so a query takes about 0.2% of the engine's time.
constexpr size_t kMinThrottledWork = 200;
constexpr absl::Duration kQueryDelayPerWork = absl::Milliseconds(1);
// This delays the outcome too, so it applies only to a match that is large itself.
constexpr absl::Duration kMatchDelayPerWork = absl::Microseconds(50);

}  // namespace

void QueryThrottle::Reset(const QueryResult& result, absl::Duration now) {
  // Conditions remember what each evaluation saw, and request pods.
  const bool applies = result.work >= kMinThrottledWork && !result.has_conditions;
  match_ = applies ? result.unready : std::nullopt;
  match_changed_ = false;
  other_work_ = match_ ? result.work - match_->work : 0;
  query_evaluated_at_ = match_evaluated_at_ = now;
}

absl::Duration QueryThrottle::Delay(absl::Duration now, absl::Time wall, absl::Duration max_delay,
                                    const Evaluator& evaluate) {
  constexpr absl::Duration kNone = absl::ZeroDuration();
  if (!match_) return kNone;
  const size_t match_work = match_->work >= kLargeMatchWork ? match_->work : 0;
  const absl::Duration match_delay =
      match_evaluated_at_ + std::min(max_delay, kMatchDelayPerWork * match_work) - now;
  if (other_work_ + match_work < kMinThrottledWork) return kNone;

  const absl::Duration query_delay =
      query_evaluated_at_ + std::min(max_delay, kQueryDelayPerWork * (other_work_ + match_work)) -
      now;
  if (query_delay <= kNone) return kNone;
  if (match_changed_ || match_->recheck_at <= wall) {
    if (match_delay > kNone) return std::min(match_delay, query_delay);
    std::optional<UnreadyMatch> again = evaluate(*match_);
    if (!again || again->state != match_->state || again->recheck_at <= wall) return kNone;
    match_ = std::move(again);
    match_changed_ = false;
    match_evaluated_at_ = now;
  }
  return std::min(query_delay, match_->recheck_at - wall);
}

}  // namespace rollcall
