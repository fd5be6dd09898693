#pragma once

#include <map>
#include <string>
#include <vector>

#include "rollcall/store.h"
#include "storage/postgres/connection.h"

namespace rollcall::postgres {

struct AppendResult {
  Revision last = 0;   // The end of the log after the commit.
  int64_t commit = 0;  // The commit's number, and so the new version of each source in it.
  std::vector<std::string> fenced;  // Sources that failed the fence. If any, nothing was stored.
};

// See Store::Append. `versions` has the version that `replica` last saw of each source in the
// commit. The write is one statement, and must not run inside a transaction.
absl::StatusOr<AppendResult> AppendToLog(Connection& database, const std::string& replica,
                                         const std::map<std::string, int64_t>& versions,
                                         absl::Time now, const std::vector<LogEntry>& entries,
                                         const std::vector<NamedSourceState>& sources);

// See Store::AppendWaits.
absl::Status AppendWaits(Connection& database, const std::vector<v1::FinishedWait>& waits);

}  // namespace rollcall::postgres
