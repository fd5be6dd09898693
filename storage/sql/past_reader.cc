#include "storage/sql/past_reader.h"

#include <algorithm>
#include <map>

#include "rollcall/v1/past.pb.h"
#include "services/common/status_macros.h"
#include "services/common/times.h"
#include "storage/sql/entries.h"
#include "storage/sql/log_reader.h"

namespace rollcall::sql {
namespace {

using Type = LogEntry::Type;

constexpr int64_t kRowsPerRead = 256;
// Equal to the time after which a source counts as silent.
constexpr absl::Duration kOpenGapAfter = absl::Seconds(30);

// Visits one pool's entries from newest to oldest. Keeps those that give its state at `from`, and
// its verdicts, machine lists and deletion from then until `to`.
class BackwardScan {
 public:
  BackwardScan(int64_t from, int64_t to, bool needs_machine_list)
      : from_(from), to_(to), has_machine_list_(!needs_machine_list) {}

  bool has_pool_entries() const { return has_verdict_ && has_machine_list_; }
  bool done() const { return has_record_ && has_pool_entries(); }
  std::vector<Revision> KeptInOrder() { return {kept_.rbegin(), kept_.rend()}; }

  void Visit(Revision revision, Type type, int64_t number, int64_t time) {
    if (time > to_ || done()) return;
    const bool is_record = type <= Type::kFoundMissing;
    const bool is_deletion = type == Type::kDeleted || type == Type::kFoundMissing;
    if (time > from_) {
      if (is_deletion || type == Type::kVerdict || type == Type::kMachineList)
        kept_.push_back(revision);
      return;
    }
    if ((is_record && !std::exchange(has_record_, true)) ||
        (type == Type::kVerdict && !std::exchange(has_verdict_, true)) ||
        (type == Type::kMachineList && !has_machine_list_)) {
      kept_.push_back(revision);
      has_machine_list_ |= type == Type::kMachineList && number != 0;
    }
    // No earlier verdict or machine list applies across the pool's creation or deletion.
    if (type == Type::kAdded || is_deletion) has_verdict_ = has_machine_list_ = true;
  }

 private:
  int64_t from_;
  int64_t to_;
  bool has_machine_list_;
  bool has_record_ = false;
  bool has_verdict_ = false;
  std::vector<Revision> kept_;
};

// A gap is logged only when it ends, so one that is still open comes from the source's state.
void ReportOpenGap(const std::string& source, const v1::SourceState& state, absl::Time to,
                   const std::function<void(LogEntry)>& on_entry) {
  const absl::Time last_heard = absl::FromUnixMillis(state.last_heard());
  if (state.last_heard() == 0 || to - last_heard <= kOpenGapAfter) return;
  on_entry({.type = Type::kGap,
            .source = source,
            .observed = absl::InfiniteFuture(),
            .gap_since = last_heard});
}

// Decodes a row of id and body.
absl::StatusOr<v1::FinishedWait> DecodeWait(const Row& row) {
  v1::FinishedWait wait;
  if (!wait.ParseFromString(std::string(row.Bytes(1))))
    return absl::DataLossError(absl::StrCat("wait ", row.Int(0), " is damaged"));
  wait.set_id(row.Int(0));
  return wait;
}

// OUT_OF_RANGE if pruning may have removed entries that are needed for the object's state at
// `from`.
absl::Status CheckNotPruned(Connection& database, int64_t object, const Store::Page& log,
                            absl::Time from) {
  if (from >= log.pruned_until) return absl::OkStatus();
  ASSIGN_OR_RETURN(const int64_t has_retained_entries,
                   database.QueryInt("SELECT 1 FROM survivors WHERE object = ? LIMIT 1", {object}));
  if (has_retained_entries == 0) return absl::OkStatus();
  return absl::OutOfRangeError(
      absl::StrCat("history before ", FormatUtc(log.pruned_until),
                   " has been pruned; the service's --retention says how much is kept"));
}

}  // namespace

absl::Status ReadPool(Connection& database, const KnownObject& pool, absl::Time from, absl::Time to,
                      const std::function<void(LogEntry)>& on_entry) {
  ASSIGN_OR_RETURN(const int64_t object, ObjectIdOf(database, pool));
  ASSIGN_OR_RETURN(const Store::Page log, EmptyPage(database));
  RETURN_IF_ERROR(CheckNotPruned(database, object, log, from));
  v1::SourceState source;
  int64_t gap_group = 0;
  RETURN_IF_ERROR(
      database.Run("SELECT state, (SELECT id FROM folders WHERE source = sources.id AND key = '') "
                   "FROM sources WHERE name = ?",
                   {pool.source}, [&](const Row& row) {
                     source.ParseFromString(std::string(row.Bytes(0)));
                     gap_group = row.Int(1);
                   }));

  const int64_t from_ms = absl::ToUnixMillis(from);
  const int64_t to_ms = absl::ToUnixMillis(to);
  // A recording can be stored long after the times in it, so all of the log must be searched.
  Revision end = log.read_to;
  if (!source.recorded()) {
    ASSIGN_OR_RETURN(end, RevisionAt(database, to_ms, end));
  }
  // The pool has no delta between these two revisions, so a scan that only lacks its record can
  // skip that range.
  Revision record_revision = 0;
  Revision checkpoint = 0;
  RETURN_IF_ERROR(
      database.Run("SELECT record, (SELECT checkpoint FROM meta) FROM heads WHERE object = ?",
                   {object}, [&](const Row& row) {
                     record_revision = row.Int(0);
                     checkpoint = row.Int(1);
                   }));
  BackwardScan scan(from_ms, to_ms, pool.record.category() != v1::Record::CATEGORY_FLEET_CLUSTER);
  for (int64_t newest = end / kBucketSize, count = 1; newest >= 0 && !scan.done();
       newest -= std::exchange(count, NextBucketCount(count))) {
    if (scan.has_pool_entries() && record_revision / kBucketSize < newest &&
        newest < checkpoint / kBucketSize) {
      newest = record_revision / kBucketSize;
      count = 1;
    }
    RETURN_IF_ERROR(database.Run(
        WITH_BUCKETS
        "SELECT revision, type, number, stored, delay FROM filings CROSS JOIN buckets ON true"
        " CROSS JOIN log INDEXED BY log_by_folder ON revision >> 12 = bucket AND log.folder = "
        "filings.folder"
        " WHERE filings.object = ?3 AND log.object = ?3 AND revision <= ?4 ORDER BY revision + 0 "
        "DESC",
        {std::max<int64_t>(0, newest - count + 1), newest, object, end}, [&](const Row& row) {
          scan.Visit(row.Int(0), static_cast<Type>(row.Int(1)), row.Int(2),
                     row.Int(3) - (source.recorded() ? row.Int(4) : 0));
        }));
  }
  RETURN_IF_ERROR(ReadEntries(database, scan.KeptInOrder(), on_entry));
  ReportOpenGap(pool.source, source, to, on_entry);
  return ForEachEntry(database,
                      SELECT_ENTRIES
                      "FROM log" WITH_OBJECT_AND_SOURCE "WHERE " IS_GAP
                      " AND log.folder = ? AND number <= ? AND stored > ? ORDER BY revision",
                      {gap_group, to_ms, from_ms}, on_entry);
}

// A later entry of the same rollout replaces an earlier one.
#define CURRENT_ROLLOUT_ENTRIES                                         \
  " " IS_ROLLOUT                                                        \
  " AND (number, object) < (?1, ?2)"                                    \
  " AND (type = " TYPE_ROLLOUT                                          \
  " OR stored - delay >= ?3)"                                           \
  " AND NOT EXISTS (SELECT 1 FROM log AS later WHERE later." IS_ROLLOUT \
  " AND later.object = log.object AND later.number = log.number"        \
  " AND later.revision > log.revision)"                                 \
  " ORDER BY number DESC, object DESC LIMIT ?4"

absl::Status ReadRollouts(Connection& database, const std::vector<KnownObject>& pools,
                          Store::RolloutCursor before, absl::Time since,
                          const std::function<bool(Store::RolloutCursor, const LogEntry&)>& take) {
  std::vector<int64_t> objects;
  for (const KnownObject& pool : pools) {
    ASSIGN_OR_RETURN(objects.emplace_back(), ObjectIdOf(database, pool));
  }
  const int64_t ended = absl::ToUnixMillis(since);
  for (bool more = true; more;) {
    std::vector<std::tuple<int64_t, int64_t, Revision>> found;
    const auto collect = [&found](const Row& row) {
      found.emplace_back(row.Int(0), row.Int(1), row.Int(2));
    };
    if (pools.empty()) {
      RETURN_IF_ERROR(
          database.Run("SELECT number, object, revision FROM log WHERE" CURRENT_ROLLOUT_ENTRIES,
                       {before.start, before.tiebreaker, ended, kRowsPerRead}, collect));
    }
    for (const int64_t object : objects) {
      RETURN_IF_ERROR(database.Run(
          "SELECT number, object, revision FROM log WHERE object = ?5 AND" CURRENT_ROLLOUT_ENTRIES,
          {before.start, before.tiebreaker, ended, kRowsPerRead, object}, collect));
    }
    std::sort(found.rbegin(), found.rend());
    more = std::ssize(found) >= kRowsPerRead;
    if (more) found.resize(kRowsPerRead);
    std::vector<Revision> revisions;
    std::map<Revision, Store::RolloutCursor> cursors;
    for (const auto& [start, object, revision] : found) {
      revisions.push_back(revision);
      before = cursors[revision] = {start, object};
    }
    bool wanted = true;
    RETURN_IF_ERROR(ReadEntries(database, revisions, [&](const LogEntry& entry) {
      wanted = wanted && take(cursors[entry.revision], entry);
    }));
    more &= wanted;
  }
  return absl::OkStatus();
}

absl::Status ReadWaits(Connection& database, int64_t before, absl::Time since, absl::Time until,
                       const std::function<bool(v1::FinishedWait&)>& take) {
  // IDs rise with time, but not strictly, since replicas' clocks differ.
  int64_t first = 0;
  RETURN_IF_ERROR(
      database.Run("SELECT min(id + 0), max(id + 0) FROM waits WHERE ended >= ? AND ended < ?",
                   {absl::ToUnixMillis(since), absl::ToUnixMillis(until)}, [&](const Row& row) {
                     first = row.Int(0);
                     before = std::min(before, row.Int(1) + 1);
                   }));
  bool wanted = true;
  absl::Status status;
  for (int64_t rows = kRowsPerRead; wanted && rows == kRowsPerRead;) {
    rows = 0;
    RETURN_IF_ERROR(database.Run(
        "SELECT id, body FROM waits WHERE id >= ? AND id < ? AND ended + 0 >= ? AND ended + 0 < ?"
        " ORDER BY id DESC LIMIT ?",
        {first, before, absl::ToUnixMillis(since), absl::ToUnixMillis(until), kRowsPerRead},
        [&](const Row& row) {
          ++rows;
          if (!wanted) return;
          before = row.Int(0);
          absl::StatusOr<v1::FinishedWait> wait = DecodeWait(row);
          status = wait.status();
          wanted = wait.ok() && take(*wait);
        }));
  }
  return status;
}

absl::StatusOr<std::vector<v1::FinishedWait>> ReadWaitsAfter(Connection& database, int64_t after,
                                                             int limit) {
  std::vector<v1::FinishedWait> waits;
  absl::Status status;
  RETURN_IF_ERROR(database.Run("SELECT id, body FROM waits WHERE id > ? ORDER BY id LIMIT ?",
                               {after, int64_t{limit}}, [&](const Row& row) {
                                 absl::StatusOr<v1::FinishedWait> wait = DecodeWait(row);
                                 status.Update(wait.status());
                                 if (wait.ok()) waits.push_back(*std::move(wait));
                               }));
  RETURN_IF_ERROR(status);
  return waits;
}

absl::Status ReadGaps(Connection& database, absl::Time from, absl::Time to,
                      const std::function<void(LogEntry)>& on_entry) {
  RETURN_IF_ERROR(ReadSources(database, [&](const NamedSourceState& source) {
    if (!source.state.forgotten()) ReportOpenGap(source.name, source.state, to, on_entry);
  }));
  return ForEachEntry(database,
                      SELECT_ENTRIES "FROM log INDEXED BY gaps_by_source" WITH_OBJECT_AND_SOURCE
                                     "WHERE " IS_GAP " AND number <= ? AND stored > ?",
                      {absl::ToUnixMillis(to), absl::ToUnixMillis(from)}, on_entry);
}

}  // namespace rollcall::sql
