#pragma once

#include <absl/time/time.h>

#include "storage/sql/connection.h"

namespace rollcall::sql {

// See Store::Prune. Must run inside a transaction, and not concurrently with another Prune() or
// Checkpoint().
absl::StatusOr<bool> Prune(Connection& database, absl::Time horizon, int limit);

}  // namespace rollcall::sql
