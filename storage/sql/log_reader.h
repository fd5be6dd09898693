#pragma once

#include <functional>
#include <vector>

#include "rollcall/store.h"
#include "storage/sql/connection.h"

namespace rollcall::sql {

// Queries behind Store's read methods. See the methods of the same names for the contracts. Each
// must run inside a transaction.

absl::Status ReadSources(Connection& database,
                         const std::function<void(NamedSourceState)>& on_source);

// Decodes every entry, checks references between tables, and returns the number of entries.
absl::StatusOr<int64_t> CheckLog(Connection& database);

// Yields the entries that Store::Load returns, as of the checkpoint.
absl::Status LoadCheckpoint(Connection& database, const std::function<void(LogEntry)>& on_entry);

// The revision of the oldest deletion among them.
absl::StatusOr<Revision> OldestDeletionToLoad(Connection& database);

// Yields those of one source.
absl::Status LoadCheckpointOf(Connection& database, const std::string& source,
                              Revision oldest_deletion,
                              const std::function<void(LogEntry)>& on_entry);

absl::StatusOr<std::vector<KnownObject>> FindObjects(Connection& database, const std::string& kind,
                                                     const std::string& name);

absl::StatusOr<Store::Page> ReadHistory(Connection& database, const std::vector<KnownObject>& roots,
                                        Revision after, absl::Time since, int limit);

absl::StatusOr<Store::Page> ReadSource(Connection& database, const std::string& source,
                                       Revision after, int limit);

absl::StatusOr<Store::Page> ReadVerdicts(Connection& database, Revision after, int limit);
absl::StatusOr<Store::Page> ReadEvents(Connection& database, Revision after, int limit);
absl::Status ReadLastVerdicts(Connection& database, const std::function<void(LogEntry)>& on_entry);

}  // namespace rollcall::sql
