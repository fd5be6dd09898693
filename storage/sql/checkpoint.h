#pragma once

#include "rollcall/store.h"
#include "storage/sql/connection.h"

namespace rollcall::sql {

// Bounds the part of the log that start-up and FindObjects must scan.
inline constexpr int64_t kEntriesPerCheckpoint = 5'000;

// Advances the checkpoint (table `heads`) to the end of the log, and returns that revision. Must
// run inside a transaction, and not concurrently with another Checkpoint() or Prune().
absl::StatusOr<Revision> Checkpoint(Connection& database);

}  // namespace rollcall::sql
