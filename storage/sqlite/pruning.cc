// Walks the log from its old end. Each entry survives until the next of its sort for the same
// object comes past the horizon too.

#include "storage/sqlite/pruning.h"

#include "services/common/status_macros.h"
#include "storage/sqlite/log_writer.h"

namespace rollcall::sqlite {
namespace {

using Type = LogEntry::Type;

// Why an entry is kept. These numbers are on disk.
enum Sort : int64_t {
  kRecord = 1,
  kVerdict = 2,
  kMemory = 3,
  kRoster = 6,
  kRunningRollout = 7,
  kEndedRollout = 8
};

// Some limit is needed, or the file would grow for ever.
constexpr int64_t kRolloutsKept = 20;

struct OldEntry {
  LogEntry entry;  // Only its type and revision.
  int64_t object = 0;
  bool whole = false;  // Of a roster.
};

class Pruner {
 public:
  explicit Pruner(Connection& database) : database_(database) {}

  absl::Status Take(const OldEntry& old) {
    const LogEntry& entry = old.entry;
    if (entry.type == Type::kGap) return Erase(entry.revision);
    if (entry.IsDeletion()) return Bury(old.object, entry.revision);
    if (entry.IsDelta()) return Keep(old, kRecord, 1);
    if (entry.type == Type::kRoster) {
      // One that is not whole needs all before it, back to one that is.
      return old.whole ? Keep(old, kRoster, 1) : Spare(old, kRoster);
    }
    if (entry.type == Type::kRollout) return Keep(old, kRunningRollout, 1);
    if (entry.type == Type::kRolloutEnded) {
      RETURN_IF_ERROR(Trim(old.object, kRunningRollout, 0));
      return Keep(old, kEndedRollout, kRolloutsKept);
    }
    if (entry.type == Type::kMemory) return Keep(old, kMemory, 1);
    RETURN_IF_ERROR(Trim(old.object, kMemory, 0));
    return Keep(old, kVerdict, 1);
  }

 private:
  absl::Status Erase(Revision revision) {
    return database_.Run("DELETE FROM log WHERE revision = ?", {revision});
  }

  absl::Status Spare(const OldEntry& old, int64_t sort) {
    return database_.Run("INSERT INTO survivors VALUES (?, ?, ?)",
                         {old.object, sort, old.entry.revision});
  }

  absl::Status Keep(const OldEntry& old, int64_t sort, int64_t how_many) {
    RETURN_IF_ERROR(Spare(old, sort));
    return Trim(old.object, sort, how_many);
  }

  // Lets go of all but the newest of one sort.
  absl::Status Trim(int64_t object, int64_t sort, int64_t how_many) {
    std::vector<Revision> surplus;
    RETURN_IF_ERROR(database_.Run(
        "SELECT revision FROM survivors WHERE object = ? AND sort = ? ORDER BY revision DESC LIMIT "
        "-1 OFFSET ?",
        {object, sort, how_many}, [&surplus](const Row& row) { surplus.push_back(row.Int(0)); }));
    for (const Revision revision : surplus) {
      RETURN_IF_ERROR(
          database_.Run("DELETE FROM survivors WHERE object = ? AND sort = ? AND revision = ?",
                        {object, sort, revision}));
      RETURN_IF_ERROR(Erase(revision));
    }
    return absl::OkStatus();
  }

  // An object that was gone by the horizon leaves nothing, unless its uid has come back since.
  absl::Status Bury(int64_t object, Revision deletion) {
    RETURN_IF_ERROR(database_.Run(
        "DELETE FROM log WHERE revision IN (SELECT revision FROM survivors WHERE object = ?)",
        {object}));
    RETURN_IF_ERROR(database_.Run("DELETE FROM survivors WHERE object = ?", {object}));
    RETURN_IF_ERROR(Erase(deletion));
    ASSIGN_OR_RETURN(const Revision latest,
                     database_.Number("SELECT record FROM heads WHERE object = ?", {object}));
    if (latest != deletion) return absl::OkStatus();
    for (const char* sql :
         {"DELETE FROM folders WHERE id IN (SELECT folder FROM filings WHERE object = ?1)"
          " AND NOT EXISTS (SELECT 1 FROM filings WHERE folder = folders.id AND object != ?1)",
          "DELETE FROM filings WHERE object = ?", "DELETE FROM heads WHERE object = ?",
          "DELETE FROM objects WHERE id = ?"}) {
      RETURN_IF_ERROR(database_.Run(sql, {object}));
    }
    return absl::OkStatus();
  }

  Connection& database_;
};

}  // namespace

absl::StatusOr<bool> Prune(Connection& database, absl::Time horizon, int limit) {
  // An entry that a wrong clock put after the newest one must not stop the walk for ever.
  ASSIGN_OR_RETURN(const int64_t newest,
                   database.Number("SELECT stored FROM log ORDER BY revision DESC LIMIT 1"));
  const int64_t before = absl::ToUnixMillis(horizon);
  const int64_t implausible = newest + absl::ToInt64Milliseconds(absl::Hours(24));
  std::vector<OldEntry> entries;
  int64_t until = 0;
  bool reached = false;
  RETURN_IF_ERROR(database.Run(
      "SELECT revision, type, object, stored, number FROM log"
      " WHERE revision > (SELECT pruned FROM meta) ORDER BY revision LIMIT ?",
      {int64_t{limit}}, [&](const Row& row) {
        const int64_t stored = row.Int(3);
        reached |= stored >= before && stored <= implausible;
        if (reached) return;
        if (stored < before) until = std::max(until, stored);
        entries.push_back({{.type = static_cast<Type>(row.Int(1)), .revision = row.Int(0)},
                           row.Int(2),
                           row.Int(4) != 0});
      }));
  int waits = 0;
  RETURN_IF_ERROR(database.Run(
      "DELETE FROM waits WHERE id IN (SELECT id FROM waits WHERE ended < ? LIMIT ?) RETURNING id",
      {before, int64_t{limit}}, [&waits](const Row& /*row*/) { ++waits; }));
  if (entries.empty()) return waits == limit;

  RETURN_IF_ERROR(Checkpoint(database).status());
  Pruner pruner(database);
  for (const OldEntry& old : entries) RETURN_IF_ERROR(pruner.Take(old));
  RETURN_IF_ERROR(database.Run("UPDATE meta SET pruned = ?, pruned_until = max(pruned_until, ?)",
                               {entries.back().entry.revision, until}));
  return std::ssize(entries) == limit || waits == limit;
}

}  // namespace rollcall::sqlite
