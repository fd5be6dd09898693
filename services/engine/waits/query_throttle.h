#pragma once

#include "services/engine/verdicts/evaluate_query.h"

namespace rollcall {

// Limits how often a large query that is not READY is evaluated. While one of its matches stays
// unready, so does the query, and only that match is evaluated for each change. This delays updates
// on the others, and never an outcome that they could cause by finishing.
//
// Points in time are readings of Clock::Elapsed(), except for `wall`.
class QueryThrottle {
 public:
  // Call it after each evaluation of the query.
  void Reset(const QueryResult& result, absl::Duration now);

  // The keys that the unready match has read. Call NoteChange() when one of them changes.
  std::vector<Key> keys() const { return match_ ? match_->keys : std::vector<Key>(); }
  void NoteChange() { match_changed_ = true; }

  using Evaluator = std::function<std::optional<UnreadyMatch>(const UnreadyMatch&)>;
  // For a query whose inputs have changed, returns how long until this should be asked again, or
  // zero if the query must be evaluated now. Updates are delayed by at most `max_delay`.
  absl::Duration Delay(absl::Duration now, absl::Time wall, absl::Duration max_delay,
                       const Evaluator& evaluate);

 private:
  std::optional<UnreadyMatch> match_;
  bool match_changed_ = false;
  size_t other_work_ = 0;
  absl::Duration query_evaluated_at_;
  absl::Duration match_evaluated_at_;
};

}  // namespace rollcall
