#pragma once

#include <functional>
#include <vector>

#include "rollcall/store.h"
#include "storage/sql/connection.h"

namespace rollcall::sql {

// Queries behind Store's methods of the same names, which state the contracts. Each must run inside
// a transaction.

absl::Status ReadPool(Connection& database, const KnownObject& pool, absl::Time from, absl::Time to,
                      const std::function<void(LogEntry)>& on_entry);

absl::Status ReadRollouts(Connection& database, const std::vector<KnownObject>& pools,
                          Store::RolloutCursor before, absl::Time since,
                          const std::function<bool(Store::RolloutCursor, const LogEntry&)>& take);

absl::Status ReadWaits(Connection& database, int64_t before, absl::Time since, absl::Time until,
                       const std::function<bool(v1::FinishedWait&)>& take);
absl::StatusOr<std::vector<v1::FinishedWait>> ReadWaitsAfter(Connection& database, int64_t after,
                                                             int limit);
absl::Status ReadGaps(Connection& database, absl::Time from, absl::Time to,
                      const std::function<void(LogEntry)>& on_entry);

}  // namespace rollcall::sql
