#pragma once

#include <absl/time/time.h>

#include "storage/sqlite/connection.h"

namespace rollcall::sqlite {

// See Store::Prune. Must run inside a transaction.
absl::StatusOr<bool> Prune(Connection& database, absl::Time horizon, int limit);

}  // namespace rollcall::sqlite
