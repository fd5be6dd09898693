#pragma once

#include <vector>

#include "rollcall/store.h"
#include "storage/sqlite/connection.h"

namespace rollcall::sqlite {

// Each must run inside a transaction.

// See Store::Append.
absl::Status AppendToLog(Connection& database, absl::Time now, std::vector<LogEntry>& entries,
                         const std::vector<NamedSourceState>& sources);

// See Store::AppendWaits.
absl::Status AppendWaits(Connection& database, const std::vector<v1::FinishedWait>& waits);

absl::Status RenameSource(Connection& database, const std::string& from,
                          const NamedSourceState& to);

}  // namespace rollcall::sqlite
