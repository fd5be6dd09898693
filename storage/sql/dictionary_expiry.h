#pragma once

#include "rollcall/store.h"
#include "storage/sql/connection.h"

namespace rollcall::sql {

// A dictionary holds the text of old entries, so it must not outlive retention for long.

// Retires each current dictionary that an entry in (from, to] uses. Later entries start a new one.
// Call it before those entries are pruned.
absl::Status RetireDictionaries(Connection& database, Revision from, Revision to);

// Deletes the retired dictionaries whose entries are all at or before `pruned`. The entries that
// pruning has retained are first compressed again, without a dictionary.
absl::Status DeleteRetiredDictionaries(Connection& database, Revision pruned);

}  // namespace rollcall::sql
