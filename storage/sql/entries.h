#pragma once

// Decodes rows of the log into entries. rows.h has the encoding side.

#include <algorithm>
#include <functional>

#include "rollcall/store.h"
#include "storage/sql/connection.h"
#include "storage/sql/entry_types.h"

// The first retired dictionary that an entry can use, if there is one.
#define RETIRED_DICTIONARY_OF_ENTRY                  \
  " FROM retired_dictionaries AS retired"            \
  " WHERE retired.is_pool = CASE WHEN log." IS_DELTA \
  " THEN 0 ELSE 1 END"                               \
  " AND retired.owner = CASE WHEN log." IS_DELTA     \
  " THEN log.folder ELSE log.object END"             \
  " AND retired.last_revision >= log.revision ORDER BY retired.last_revision LIMIT 1"

// The start of every query whose rows go to ForEachEntry().
#define SELECT_ENTRIES                                                                          \
  "SELECT log.revision, log.type, log.stored - log.delay, log.number, log.body, objects.base, " \
  "sources.name, log.packed, CASE WHEN coalesce(log.packed, 0) = 0 THEN NULL ELSE coalesce("    \
  "(SELECT retired.dictionary" RETIRED_DICTIONARY_OF_ENTRY "), CASE WHEN log." IS_DELTA         \
  " THEN folders.lexicon ELSE (SELECT lexicon FROM lexicons WHERE object = log.object) END) END "
// These are left joins because neither database reorders those.
#define WITH_OBJECT_AND_SOURCE                                                                 \
  " LEFT JOIN objects ON objects.id = log.object LEFT JOIN folders ON folders.id = log.folder" \
  " LEFT JOIN sources ON sources.id = folders.source "

// Defines the table `buckets`, with the integers from ?1 to ?2.
#define WITH_BUCKETS                                                                              \
  "WITH RECURSIVE buckets (bucket) AS (SELECT ?1 UNION ALL SELECT bucket + 1 FROM buckets WHERE " \
  "bucket < ?2) "

namespace rollcall::sql {

// Revisions per bucket. Must match the index log_by_folder.
inline constexpr int64_t kBucketSize = 1 << 12;

// How many buckets the next query should search. A search starts small because matches are often
// near, and doubles because one query per bucket is slow when they are far.
inline int64_t NextBucketCount(int64_t buckets) { return std::min<int64_t>(2 * buckets, 256); }

// Runs a query that starts with SELECT_ENTRIES, and decodes each row. DATA_LOSS if one is damaged.
absl::Status ForEachEntry(Connection& database, const char* sql,
                          std::initializer_list<Value> parameters,
                          const std::function<void(LogEntry)>& on_entry);

// Calls `on_entry` with the entry at each of `revisions` in turn, if there is one. `on_entry` may
// use the connection.
absl::Status ReadEntries(Connection& database, absl::Span<const Revision> revisions,
                         const std::function<void(LogEntry)>& on_entry);

// Returns a page with no entries, and with the pruning position filled in. `read_to` is the last
// revision assigned, even if that entry has been pruned.
absl::StatusOr<Store::Page> EmptyPage(Connection& database);

// Returns the highest revision, up to `last`, that was stored by `time` (Unix milliseconds).
absl::StatusOr<Revision> RevisionAt(Connection& database, int64_t time, Revision last);

// Returns the object's id in the table `objects`, or 0 if it is not there.
absl::StatusOr<int64_t> ObjectIdOf(Connection& database, const KnownObject& object);

}  // namespace rollcall::sql
