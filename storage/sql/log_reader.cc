#include "storage/sql/log_reader.h"

#include <algorithm>
#include <map>
#include <set>

#include <absl/strings/ascii.h>

#include "services/common/status_macros.h"
#include "storage/sql/entries.h"
#include "storage/sql/rows.h"

// The entry types that history queries return.
#define DELTAS_VERDICTS_AND_GAPS " (" IS_DELTA " OR " IS_VERDICT " OR " IS_GAP ") "
#define LATEST_DELETIONS \
  "SELECT record FROM heads WHERE deleted = 1 ORDER BY record DESC LIMIT 20000"
#define ENTRIES_AT(revisions)       \
  SELECT_ENTRIES "FROM (" revisions \
                 ") AS wanted LEFT JOIN log ON log.revision = record" WITH_OBJECT_AND_SOURCE

namespace rollcall::sql {
namespace {

// The limit on the entries that one query without an index scans.
constexpr Revision kMaxScanned = 200'000;

// The ids of the objects to read from each owner group, by the group's id. An empty set means all
// of the group's objects.
using ObjectsByOwner = std::map<int64_t, std::set<int64_t>>;

// Adds `root` to `objects_by_owner` under each owner group that it has been in. Adds to
// `complete_groups` the groups of everything that it has owned, directly or not, and the group that
// has its source's gaps.
absl::Status AddObjectsByOwner(Connection& database, const KnownObject& root,
                               ObjectsByOwner& objects_by_owner,
                               std::set<int64_t>& complete_groups) {
  ASSIGN_OR_RETURN(const int64_t source,
                   database.QueryInt("SELECT id FROM sources WHERE name = ?", {root.source}));
  ASSIGN_OR_RETURN(const int64_t object, ObjectIdOf(database, root));
  RETURN_IF_ERROR(
      database.Run("SELECT folder FROM filings WHERE object = ?", {object},
                   [&](const Row& row) { objects_by_owner[row.Int(0)].insert(object); }));
  const bool is_cluster = root.record.category() == v1::Record::CATEGORY_CLUSTER;
  return database.Run(
      "WITH RECURSIVE below (id) AS ("
      "  SELECT id FROM folders WHERE source = ?1 AND key IN ('', ?2, ?3)"
      "  UNION SELECT folders.id FROM below CROSS JOIN filings ON filings.folder = below.id"
      "    CROSS JOIN objects ON objects.id = filings.object"
      "    CROSS JOIN folders ON folders.source = ?1 AND folders.key = objects.uid)"
      " SELECT id FROM below",
      {source, Key{root.record.uid()}, Key{is_cluster ? ClusterOwnerGroup(root.record) : ""}},
      [&complete_groups](const Row& row) { complete_groups.insert(row.Int(0)); });
}

// Returns the revision after which to search for entries observed since `since`. An entry is stored
// after it happens, whatever the collector's clock says, so those stored earlier can be skipped. A
// recording has its own timestamps, so it is searched from the start.
absl::StatusOr<Revision> StartRevision(Connection& database, const std::vector<KnownObject>& roots,
                                       absl::Time since, Revision last) {
  constexpr absl::Duration kMaxReplicaClockSkew = absl::Seconds(10);
  if (since == absl::InfinitePast()) return 0;
  std::set<std::string> sources;
  for (const KnownObject& root : roots) sources.insert(root.source);
  for (const std::string& source : sources) {
    v1::SourceState state;
    RETURN_IF_ERROR(database.Run(
        "SELECT state FROM sources WHERE name = ?", {source},
        [&state](const Row& row) { state.ParseFromString(std::string(row.Bytes(0))); }));
    if (state.recorded()) return 0;
  }
  return RevisionAt(database, absl::ToUnixMillis(since - kMaxReplicaClockSkew), last);
}

// Returns the matching revisions in buckets `first` to `last`, in ascending order.
absl::StatusOr<std::vector<Revision>> SearchBuckets(Connection& database, int64_t first,
                                                    int64_t last,
                                                    const ObjectsByOwner& objects_by_owner,
                                                    Revision after, absl::Time since) {
  std::vector<Revision> revisions;
  for (const auto& [owner_group, objects] : objects_by_owner) {
    RETURN_IF_ERROR(
        database.Run(WITH_BUCKETS
                     "SELECT revision, object FROM buckets CROSS JOIN log INDEXED BY log_by_folder"
                     " ON revision >> 12 = bucket AND folder = ?3 WHERE revision > ?4 AND stored - "
                     "delay >= ?5 AND" DELTAS_VERDICTS_AND_GAPS,
                     {first, last, owner_group, after, absl::ToUnixMillis(since)},
                     [&, &wanted = objects](const Row& row) {
                       if (wanted.empty() || wanted.contains(row.Int(1)))
                         revisions.push_back(row.Int(0));
                     }));
  }
  std::sort(revisions.begin(), revisions.end());
  return revisions;
}

}  // namespace

absl::Status ReadSources(Connection& database,
                         const std::function<void(NamedSourceState)>& on_source) {
  bool damaged = false;
  RETURN_IF_ERROR(database.Run("SELECT name, state FROM sources", {}, [&](const Row& row) {
    NamedSourceState source{.name = std::string(row.Bytes(0))};
    damaged |= !source.state.ParseFromString(std::string(row.Bytes(1)));
    on_source(std::move(source));
  }));
  return damaged ? absl::DataLossError("the state of a source is damaged") : absl::OkStatus();
}

absl::StatusOr<int64_t> CheckLog(Connection& database) {
  RETURN_IF_ERROR(ReadSources(database, [](const NamedSourceState& /*source*/) {}));
  int64_t entries = 0;
  RETURN_IF_ERROR(ForEachEntry(database, SELECT_ENTRIES "FROM log" WITH_OBJECT_AND_SOURCE, {},
                               [&entries](const LogEntry& /*entry*/) { ++entries; }));
  ASSIGN_OR_RETURN(const int64_t dangling, database.QueryInt(R"sql(
    SELECT (SELECT count(*) FROM log WHERE object IS NOT NULL AND NOT EXISTS (SELECT 1 FROM objects WHERE id = object))
         + (SELECT count(*) FROM heads WHERE deleted = 0 AND NOT EXISTS (SELECT 1 FROM log WHERE revision = record))
  )sql"));
  if (dangling != 0)
    return absl::DataLossError(
        "the log refers to a missing object, or the checkpoint to a missing entry");
  return entries;
}

absl::Status LoadCheckpoint(Connection& database, const std::function<void(LogEntry)>& on_entry) {
  for (const char* sql :
       {ENTRIES_AT(LATEST_DELETIONS) "ORDER BY record",
        ENTRIES_AT("SELECT record FROM heads WHERE deleted = 0"),
        ENTRIES_AT("SELECT verdict AS record FROM heads WHERE deleted = 0 AND verdict IS NOT NULL"),
        ENTRIES_AT("SELECT judgement AS record FROM heads WHERE deleted = 0 AND judgement > "
                   "coalesce(verdict, 0)")}) {
    RETURN_IF_ERROR(ForEachEntry(database, sql, {}, on_entry));
  }
  return absl::OkStatus();
}

absl::StatusOr<Revision> OldestDeletionToLoad(Connection& database) {
  return database.QueryInt("SELECT coalesce(min(record), 0) FROM (" LATEST_DELETIONS ") AS latest");
}

absl::Status LoadCheckpointOf(Connection& database, const std::string& source,
                              Revision oldest_deletion,
                              const std::function<void(LogEntry)>& on_entry) {
  std::vector<Revision> deletions;
  std::vector<Revision> records;
  std::vector<Revision> pool_entries;
  RETURN_IF_ERROR(database.Run(
      "SELECT record, deleted, coalesce(verdict, 0), coalesce(judgement, 0)"
      " FROM objects CROSS JOIN heads ON heads.object = objects.id"
      " WHERE source = (SELECT id FROM sources WHERE name = ?) AND (deleted = 0 OR record >= ?)",
      {source, oldest_deletion}, [&](const Row& row) {
        if (row.Int(1) != 0) return deletions.push_back(row.Int(0));
        records.push_back(row.Int(0));
        if (row.Int(2) != 0) pool_entries.push_back(row.Int(2));
        if (row.Int(3) > row.Int(2)) pool_entries.push_back(row.Int(3));
      }));
  for (std::vector<Revision>* revisions : {&deletions, &records, &pool_entries}) {
    std::sort(revisions->begin(), revisions->end());
    size_t missing = revisions->size();
    RETURN_IF_ERROR(ReadEntries(database, *revisions, [&](LogEntry entry) {
      --missing;
      on_entry(std::move(entry));
    }));
    if (missing > 0 && revisions != &deletions)
      return absl::DataLossError("it is damaged: the checkpoint refers to a missing entry");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<KnownObject>> FindObjects(Connection& database, const std::string& kind,
                                                     const std::string& name) {
  // An object's latest record is in the log after the checkpoint, or else the checkpoint names it.
  ASSIGN_OR_RETURN(const Revision checkpoint, database.QueryInt("SELECT checkpoint FROM meta"));
  std::map<int64_t, Revision> latest;
  const auto collect = [&latest](const Row& row) { latest[row.Int(0)] = row.Int(1); };
  const std::string lower_kind = absl::AsciiStrToLower(kind);
  if (kind.empty()) {
    RETURN_IF_ERROR(
        database.Run("SELECT object, record FROM heads WHERE verdict IS NOT NULL UNION"
                     " SELECT object, (SELECT record FROM heads WHERE object = log.object) FROM log"
                     " WHERE revision > ? AND " IS_VERDICT,
                     {checkpoint}, collect));
  } else if (name.empty()) {
    RETURN_IF_ERROR(database.Run(
        "SELECT id, (SELECT record FROM heads WHERE object = id) FROM objects WHERE kind = ?",
        {Key{lower_kind}}, collect));
  } else {
    RETURN_IF_ERROR(
        database.Run("SELECT id, (SELECT record FROM heads WHERE object = id) FROM objects WHERE "
                     "kind = ? AND name = ?",
                     {Key{lower_kind}, Key{name}}, collect));
  }
  if (latest.empty()) return std::vector<KnownObject>();
  RETURN_IF_ERROR(database.Run(
      "SELECT object, revision FROM log WHERE revision > ? AND " IS_DELTA
      " AND object BETWEEN ? AND ?",
      {checkpoint, latest.begin()->first, latest.rbegin()->first}, [&latest](const Row& row) {
        if (const auto found = latest.find(row.Int(0)); found != latest.end())
          found->second = std::max(found->second, row.Int(1));
      }));
  std::vector<Revision> revisions;
  revisions.reserve(latest.size());
  for (const auto& [object, revision] : latest) revisions.push_back(revision);
  std::vector<KnownObject> objects;
  RETURN_IF_ERROR(ReadEntries(database, revisions, [&objects](LogEntry entry) {
    objects.push_back({std::move(entry.source), *entry.record});
  }));
  return objects;
}

absl::StatusOr<Store::Page> ReadHistory(Connection& database, const std::vector<KnownObject>& roots,
                                        Revision after, absl::Time since, int limit) {
  ObjectsByOwner objects_by_owner;
  std::set<int64_t> complete_groups;
  for (const KnownObject& root : roots)
    RETURN_IF_ERROR(AddObjectsByOwner(database, root, objects_by_owner, complete_groups));
  for (const int64_t owner_group : complete_groups) objects_by_owner[owner_group].clear();

  ASSIGN_OR_RETURN(Store::Page page, EmptyPage(database));
  ASSIGN_OR_RETURN(const Revision start, StartRevision(database, roots, since, page.read_to));
  after = std::max(after, start);
  const int64_t end = page.read_to / kBucketSize;
  std::vector<Revision> revisions;
  for (int64_t first = after / kBucketSize, count = 1;
       first <= end && std::ssize(revisions) <= limit;
       first += std::exchange(count, NextBucketCount(count))) {
    ASSIGN_OR_RETURN(const auto found,
                     SearchBuckets(database, first, std::min(first + count - 1, end),
                                   objects_by_owner, after, since));
    revisions.insert(revisions.end(), found.begin(), found.end());
  }
  if (std::ssize(revisions) > limit) {
    page.read_to = revisions[limit] - 1;
    page.more = true;
    revisions.resize(limit);
  }
  RETURN_IF_ERROR(ReadEntries(
      database, revisions, [&page](LogEntry entry) { page.entries.push_back(std::move(entry)); }));
  return page;
}

absl::StatusOr<Store::Page> ReadSource(Connection& database, const std::string& source,
                                       Revision after, int limit) {
  ASSIGN_OR_RETURN(Store::Page page, EmptyPage(database));
  const Revision last = page.read_to;
  if (last - after > kMaxScanned) page.read_to = after + kMaxScanned;
  RETURN_IF_ERROR(ForEachEntry(
      database,
      SELECT_ENTRIES "FROM log" WITH_OBJECT_AND_SOURCE
                     "WHERE revision > ? AND revision <= ? AND coalesce(sources.name, '') = ? "
                     "AND" DELTAS_VERDICTS_AND_GAPS "ORDER BY revision LIMIT ?",
      {after, page.read_to, source, int64_t{limit}},
      [&page](LogEntry entry) { page.entries.push_back(std::move(entry)); }));
  if (std::ssize(page.entries) == limit) page.read_to = page.entries.back().revision;
  page.more = page.read_to < last;
  return page;
}

absl::StatusOr<Store::Page> ReadEvents(Connection& database, Revision after, int limit) {
  ASSIGN_OR_RETURN(Store::Page page, EmptyPage(database));
  const Revision last = page.read_to;
  if (last - after > kMaxScanned) page.read_to = after + kMaxScanned;

  RETURN_IF_ERROR(
      ForEachEntry(database,
                   SELECT_ENTRIES "FROM log" WITH_OBJECT_AND_SOURCE
                                  "WHERE revision > ? AND revision <= ? AND (" IS_ROLLOUT
                                  " OR (" IS_VERDICT " AND number = 1)) ORDER BY revision LIMIT ?",
                   {after, page.read_to, int64_t{limit}},
                   [&page](LogEntry entry) { page.entries.push_back(std::move(entry)); }));
  if (std::ssize(page.entries) == limit) page.read_to = page.entries.back().revision;
  page.more = page.read_to < last;
  return page;
}

absl::Status ReadLastVerdicts(Connection& database, const std::function<void(LogEntry)>& on_entry) {
  std::map<int64_t, Revision> latest;
  RETURN_IF_ERROR(
      database.Run("SELECT object, verdict FROM heads WHERE deleted = 0 AND verdict IS NOT NULL",
                   {}, [&latest](const Row& row) { latest[row.Int(0)] = row.Int(1); }));
  RETURN_IF_ERROR(database.Run(
      "SELECT object, revision, type FROM log WHERE revision > (SELECT checkpoint FROM meta)"
      " AND (" IS_VERDICT " OR " IS_DELETION ") ORDER BY revision",
      {}, [&latest](const Row& row) {
        if (row.Int(2) == static_cast<int>(LogEntry::Type::kVerdict)) {
          latest[row.Int(0)] = row.Int(1);
        } else {
          latest.erase(row.Int(0));
        }
      }));
  std::vector<Revision> revisions;
  revisions.reserve(latest.size());
  for (const auto& [object, revision] : latest) revisions.push_back(revision);
  return ReadEntries(database, revisions, on_entry);
}

absl::StatusOr<Store::Page> ReadVerdicts(Connection& database, Revision after, int limit) {
  ASSIGN_OR_RETURN(Store::Page page, EmptyPage(database));
  RETURN_IF_ERROR(ForEachEntry(
      database,
      SELECT_ENTRIES "FROM log" WITH_OBJECT_AND_SOURCE "WHERE revision > ? AND (" IS_DELETION
                     " OR " IS_VERDICT ") ORDER BY revision LIMIT ?",
      {after, int64_t{limit}},
      [&page](LogEntry entry) { page.entries.push_back(std::move(entry)); }));
  page.more = std::ssize(page.entries) == limit;
  if (page.more) page.read_to = page.entries.back().revision;
  return page;
}

}  // namespace rollcall::sql
