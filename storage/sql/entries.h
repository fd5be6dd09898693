#pragma once

// From rows of the log to entries, for those who read it.

#include <algorithm>
#include <functional>

#include "rollcall/store.h"
#include "storage/sql/connection.h"
#include "storage/sql/entry_types.h"

// The start of every query whose rows go to ForEachEntry().
#define SELECT_ENTRIES                                                                          \
  "SELECT log.revision, log.type, log.stored - log.delay, log.number, log.body, objects.base, " \
  "sources.name, log.packed, CASE WHEN log.packed IS NULL THEN NULL WHEN log." IS_DELTA         \
  " THEN "                                                                                      \
  "folders.lexicon ELSE (SELECT lexicon FROM lexicons WHERE object = log.object) END "
// Left joins, which neither database will turn round.
#define WITH_OBJECT_AND_SOURCE                                                                 \
  " LEFT JOIN objects ON objects.id = log.object LEFT JOIN folders ON folders.id = log.folder" \
  " LEFT JOIN sources ON sources.id = folders.source "

// Gives `buckets` the numbers from ?1 to ?2.
#define WITH_BUCKETS                                                                              \
  "WITH RECURSIVE buckets (bucket) AS (SELECT ?1 UNION ALL SELECT bucket + 1 FROM buckets WHERE " \
  "bucket < ?2) "

namespace rollcall::sql {

inline constexpr int64_t kBucketSize = 1 << 12;  // As in the index log_by_folder.

// How many buckets to search next. What is wanted is often near, and a query for each would be slow
// where it is not.
inline int64_t Wider(int64_t buckets) { return std::min<int64_t>(2 * buckets, 256); }

absl::Status ForEachEntry(Connection& database, const char* sql,
                          std::initializer_list<Value> parameters,
                          const std::function<void(LogEntry)>& on_entry);

absl::Status ReadEntry(Connection& database, Revision revision,
                       const std::function<void(LogEntry)>& on_entry);

// A page that has read to the end of the log, whose last entries may have been pruned.
absl::StatusOr<Store::Page> EmptyPage(Connection& database);

// The last revision up to `last` that had been stored by `time`, in milliseconds.
absl::StatusOr<Revision> RevisionAt(Connection& database, int64_t time, Revision last);

// The store's number for an object; 0 if it has none.
absl::StatusOr<int64_t> IdOf(Connection& database, const KnownObject& object);

}  // namespace rollcall::sql
