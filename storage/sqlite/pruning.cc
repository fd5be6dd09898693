// Walks the log from its old end. Each entry survives until the next of its sort for the same
// object comes past the horizon too.

#include "storage/sqlite/pruning.h"

#include "services/common/status_macros.h"
#include "storage/sqlite/log_writer.h"

namespace rollcall::sqlite {
namespace {

using Type = LogEntry::Type;

// Why an entry is kept. These numbers are on disk.
enum Sort : int64_t { kRecord = 1, kVerdict = 2, kMemory = 3, kRolloutStart = 4, kRolloutEnd = 5 };

// Some limit is needed, or the file would grow for ever.
constexpr int64_t kRolloutsKept = 20;

struct OldEntry {
  LogEntry entry;  // Only its type and revision.
  int64_t object = 0;
  v1::State state = v1::STATE_UNSPECIFIED;  // Of a verdict.
};

class Pruner {
 public:
  explicit Pruner(Connection& database) : database_(database) {}

  absl::Status Take(const OldEntry& old) {
    const LogEntry& entry = old.entry;
    if (entry.type == Type::kGap) return Erase(entry.revision);
    if (entry.IsDeletion()) return Bury(old.object, entry.revision);
    if (!entry.IsJudgement()) return Keep(old, kRecord, 1);
    if (entry.type == Type::kMemory) return Keep(old, kMemory, 1);
    RETURN_IF_ERROR(Trim(old.object, kMemory, 0));
    RETURN_IF_ERROR(Keep(old, kVerdict, 1));
    if (old.state == v1::UNKNOWN) return absl::OkStatus();
    ASSIGN_OR_RETURN(const int64_t last,
                     database_.Number("SELECT sort FROM survivors WHERE object = ? AND sort >= ? "
                                      "ORDER BY revision DESC LIMIT 1",
                                      {old.object, int64_t{kRolloutStart}}));
    const bool rolling = last == kRolloutStart;
    if (rolling == (old.state != v1::READY)) return absl::OkStatus();
    return Keep(old, rolling ? kRolloutEnd : kRolloutStart, kRolloutsKept);
  }

 private:
  absl::Status Erase(Revision revision) {
    return database_.Run("DELETE FROM log WHERE revision = ?", {revision});
  }

  absl::Status Keep(const OldEntry& old, int64_t sort, int64_t how_many) {
    RETURN_IF_ERROR(database_.Run("INSERT INTO survivors VALUES (?, ?, ?)",
                                  {old.object, sort, old.entry.revision}));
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
      ASSIGN_OR_RETURN(
          const int64_t other_reasons,
          database_.Number("SELECT count(*) FROM survivors WHERE object = ? AND revision = ?",
                           {object, revision}));
      if (other_reasons == 0) RETURN_IF_ERROR(Erase(revision));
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
      "SELECT revision, type, object, stored, iif(type = 5, body, NULL) FROM log"
      " WHERE revision > (SELECT pruned FROM meta) ORDER BY revision LIMIT ?",
      {int64_t{limit}}, [&](const Row& row) {
        const int64_t stored = row.Int(3);
        reached |= stored >= before && stored <= implausible;
        if (reached) return;
        if (stored < before) until = std::max(until, stored);
        v1::Judgement judgement;
        judgement.ParseFromString(std::string(row.Bytes(4)));
        entries.push_back({{.type = static_cast<Type>(row.Int(1)), .revision = row.Int(0)},
                           row.Int(2),
                           judgement.verdict().state()});
      }));
  if (entries.empty()) return false;

  RETURN_IF_ERROR(Checkpoint(database).status());
  Pruner pruner(database);
  for (const OldEntry& old : entries) RETURN_IF_ERROR(pruner.Take(old));
  RETURN_IF_ERROR(database.Run("UPDATE meta SET pruned = ?, pruned_until = max(pruned_until, ?)",
                               {entries.back().entry.revision, until}));
  return std::ssize(entries) == limit;
}

}  // namespace rollcall::sqlite
