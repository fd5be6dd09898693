#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "services/engine/verdicts/evaluate.h"
#include "services/engine/verdicts/query.h"
#include "services/fleet/fleet.h"

namespace rollcall {

// The answer to a query from the fleet as it stands: a candidate, until `needs` have been
// confirmed.
struct QueryResult {
  v1::State state = v1::UNKNOWN;
  std::vector<v1::Verdict> verdicts;
  std::vector<v1::Reason> reasons;  // About the query as a whole.

  // How long a wait must last before a change requested just before it is sure to show.
  absl::Duration settle_time;

  std::map<std::string, std::set<Scope>> needs;    // What was read, by source.
  std::vector<Key> keys;                           // Assess again when one of these changes,
  absl::Time recheck_at = absl::InfiniteFuture();  // or at this time.
};

// Resolves the targets and judges each. Fails only for a name that fits several objects.
absl::StatusOr<QueryResult> EvaluateQuery(const Providers& providers, const Fleet& fleet,
                                          const Query& query, Detail detail, absl::Time now);

}  // namespace rollcall
