#pragma once

// What a query is told while the fleet is still being loaded from the store.

#include "services/engine/verdicts/evaluate_query.h"

namespace rollcall {

// UNKNOWN, and to be evaluated again whenever a source has been loaded.
QueryResult LoadingResult(const Query& query);

// That result if the query needs a source that has not been loaded, or else nullopt.
std::optional<QueryResult> ResultUntilLoaded(const Fleet& fleet, const Query& query);

}  // namespace rollcall
