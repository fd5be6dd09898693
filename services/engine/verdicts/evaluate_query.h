#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "services/engine/verdicts/evaluate.h"
#include "services/engine/verdicts/query.h"
#include "services/fleet/fleet.h"

namespace rollcall {

// From this much work, as in QueryResult, a match is too expensive to evaluate for every change.
inline constexpr size_t kLargeMatchWork = 500;

// An object that matches a query and is not READY, so that the query cannot be either.
struct UnreadyMatch {
  size_t part = 0;  // An index into Query::parts.
  std::string source;
  std::shared_ptr<const v1::Record> record;
  v1::State state = v1::UNKNOWN;
  size_t work = 0;  // As in QueryResult.
  std::vector<Key> keys;
  absl::Time recheck_at;
};

// The result of a query on the cached fleet. It is provisional until `scopes_to_confirm` have been
// confirmed.
struct QueryResult {
  v1::State state = v1::UNKNOWN;
  std::vector<v1::Verdict> verdicts;
  std::vector<v1::Reason> reasons;  // About the query as a whole.

  // How long a wait must last for a change requested just before it to be visible.
  absl::Duration settle_time;

  std::map<std::string, std::set<Scope>> scopes_to_confirm;  // What was read, by source.
  std::vector<Key> keys;                           // Re-evaluate when one of these changes,
  absl::Time recheck_at = absl::InfiniteFuture();  // or at this time.

  // As in Evaluation.
  std::map<std::string, std::set<Scope>> unrequested;
  bool awaits_demand = false;
  WorkloadBaselineMap workloads_seen;

  bool has_conditions = false;
  // Whether the required version, generation, uid and annotations have reached every target.
  enum class Change { kArrived, kUnknown, kNotArrived };
  Change change = Change::kArrived;

  // How many sources, objects and machines were examined.
  size_t work = 0;
  // Of the matches in the worst state, the one that takes the least work.
  std::optional<UnreadyMatch> unready;
  // While the fleet is loading, the sources that would be enough to answer the query.
  std::vector<std::string> needs_loaded;
};

// Resolves the targets and evaluates each. Fails only if a name matches several objects, or if the
// query takes too much work.
absl::StatusOr<QueryResult> EvaluateQuery(const Providers& providers, const Fleet& fleet,
                                          const Query& query, Detail detail, absl::Time now);

// Evaluates only `match` again. Returns nullopt if it no longer matches, or has become READY.
std::optional<UnreadyMatch> EvaluateAgain(const Providers& providers, const Fleet& fleet,
                                          const Query& query, const UnreadyMatch& match,
                                          absl::Time now);

}  // namespace rollcall
