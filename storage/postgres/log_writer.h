#pragma once

#include <map>
#include <string>
#include <vector>

#include "rollcall/store.h"
#include "storage/postgres/connection.h"

namespace rollcall::postgres {

struct Appended {
  Revision last = 0;
  int64_t commit = 0;
  std::vector<std::string> fenced;  // If there are any, nothing was stored.
};

// See Store::Append. `versions` has each source that is concerned, as `replica` last saw it. This
// is one statement, and must not run inside a transaction.
absl::StatusOr<Appended> AppendToLog(Connection& database, const std::string& replica,
                                     const std::map<std::string, int64_t>& versions, absl::Time now,
                                     const std::vector<LogEntry>& entries,
                                     const std::vector<NamedSourceState>& sources);

// See Store::AppendWaits.
absl::Status AppendWaits(Connection& database, const std::vector<v1::FinishedWait>& waits);

}  // namespace rollcall::postgres
