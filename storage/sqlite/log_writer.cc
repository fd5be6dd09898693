#include "storage/sqlite/log_writer.h"

#include <algorithm>

#include "rollcall/v1/past.pb.h"
#include "services/common/status_macros.h"
#include "services/common/times.h"
#include "storage/sqlite/schema.h"

namespace rollcall::sqlite {
namespace {

// What a reader needs to know without decoding the body.
int64_t NumberOf(const v1::Judgement& judgement) {
  if (judgement.has_rollout())
    return absl::ToUnixMillis(FromProto(judgement.rollout().start_time()));
  return judgement.roster().whole() ? 1 : 0;
}

class Appender {
 public:
  Appender(Connection& database, absl::Time now) : database_(database), now_(now) {}

  absl::Status Save(const NamedSourceState& source) {
    return database_.Run(
        "INSERT INTO sources (name, state) VALUES (?, ?)"
        " ON CONFLICT (name) DO UPDATE SET state = excluded.state",
        {source.name, Blob{source.state.SerializeAsString()}});
  }

  absl::Status Append(LogEntry& entry) {
    ASSIGN_OR_RETURN(const int64_t source, SourceId(entry.source));
    ASSIGN_OR_RETURN(const int64_t folder,
                     FolderId(source, entry.record ? FolderOf(*entry.record) : ""));
    if (entry.type == LogEntry::Type::kGap) {
      return Insert(entry, folder, nullptr, absl::ToUnixMillis(entry.gap_since), nullptr);
    }

    const std::string bytes =
        entry.IsDelta() ? entry.record->SerializeAsString() : entry.judgement->SerializeAsString();
    int64_t object = 0;
    int64_t shared = 0;
    RETURN_IF_ERROR(database_.Run(
        "SELECT id, base FROM objects WHERE source = ? AND uid = ?", {source, entry.record->uid()},
        [&](const Row& row) {
          object = row.Int(0);
          const absl::string_view base = row.Bytes(1);
          shared = std::mismatch(base.begin(), base.end(), bytes.begin(), bytes.end()).first -
                   base.begin();
        }));
    if (!entry.IsDelta()) {
      if (object == 0) return absl::InternalError("a judgement came before its object");
      return Insert(entry, folder, object, NumberOf(*entry.judgement), Blob{bytes});
    }
    if (object == 0) {
      RETURN_IF_ERROR(database_.Run(
          "INSERT INTO objects (source, uid, kind, name, base) VALUES (?, ?, ?, ?, ?)",
          {source, entry.record->uid(), entry.record->kind(), entry.record->name(), Blob{bytes}}));
      object = database_.LastInsertId();
      shared = std::ssize(bytes);
    }
    RETURN_IF_ERROR(database_.Run("INSERT OR IGNORE INTO filings VALUES (?, ?)", {folder, object}));
    return Insert(entry, folder, object, shared, Blob{absl::string_view(bytes).substr(shared)});
  }

 private:
  absl::Status Insert(LogEntry& entry, int64_t folder, Value object, int64_t number, Value body) {
    const int64_t stored = absl::ToUnixMillis(now_);
    RETURN_IF_ERROR(
        database_.Run("INSERT INTO log (type, stored, delay, folder, object, number, body) VALUES "
                      "(?, ?, ?, ?, ?, ?, ?)",
                      {static_cast<int64_t>(entry.type), stored,
                       stored - absl::ToUnixMillis(entry.observed), folder, object, number, body}));
    entry.revision = database_.LastInsertId();
    return absl::OkStatus();
  }

  absl::StatusOr<int64_t> SourceId(const std::string& name) {
    int64_t& id = sources_[name];
    if (id == 0) {
      RETURN_IF_ERROR(
          database_.Run("INSERT OR IGNORE INTO sources (name, state) VALUES (?, x'')", {name}));
      ASSIGN_OR_RETURN(id, database_.Number("SELECT id FROM sources WHERE name = ?", {name}));
    }
    return id;
  }

  absl::StatusOr<int64_t> FolderId(int64_t source, const std::string& key) {
    ASSIGN_OR_RETURN(
        const int64_t id,
        database_.Number("SELECT id FROM folders WHERE source = ? AND key = ?", {source, key}));
    if (id != 0) return id;
    RETURN_IF_ERROR(
        database_.Run("INSERT INTO folders (source, key) VALUES (?, ?)", {source, key}));
    return database_.LastInsertId();
  }

  Connection& database_;
  absl::Time now_;
  absl::flat_hash_map<std::string, int64_t> sources_;
};

}  // namespace

absl::Status AppendToLog(Connection& database, absl::Time now, std::vector<LogEntry>& entries,
                         const std::vector<NamedSourceState>& sources) {
  if (entries.empty() && sources.empty())
    return database.Run("UPDATE meta SET probes = probes + 1");
  Appender appender(database, now);
  for (const NamedSourceState& source : sources) RETURN_IF_ERROR(appender.Save(source));
  for (LogEntry& entry : entries) RETURN_IF_ERROR(appender.Append(entry));
  return absl::OkStatus();
}

absl::Status KeepWaits(Connection& database, const std::vector<v1::FinishedWait>& waits) {
  for (const v1::FinishedWait& wait : waits) {
    RETURN_IF_ERROR(database.Run(
        "INSERT INTO waits (ended, body) VALUES (?, ?)",
        {absl::ToUnixMillis(FromProto(wait.end_time())), Blob{wait.SerializeAsString()}}));
  }
  return absl::OkStatus();
}

absl::StatusOr<Revision> Checkpoint(Connection& database) {
  // Types 1 to 4 are records, of which 3 and 4 are deletions; 5 is a verdict and 6 a memory.
  RETURN_IF_ERROR(database.RunScript(R"sql(
    INSERT INTO heads (object, record, deleted)
      SELECT object, max(revision), type >= 3 FROM log
      WHERE revision > (SELECT checkpoint FROM meta) AND type <= 4 GROUP BY object
      ON CONFLICT (object) DO UPDATE SET record = excluded.record, deleted = excluded.deleted;
    UPDATE heads SET verdict = coalesce(latest.verdict, heads.verdict), judgement = latest.judgement
      FROM (SELECT object, max(revision) AS judgement, max(iif(type = 5, revision, NULL)) AS verdict
            FROM log WHERE revision > (SELECT checkpoint FROM meta) AND type IN (5, 6)
            GROUP BY object) AS latest
      WHERE heads.object = latest.object;
    UPDATE meta SET checkpoint = max(checkpoint, (SELECT coalesce(max(revision), 0) FROM log));
  )sql"));
  return database.Number("SELECT checkpoint FROM meta");
}

}  // namespace rollcall::sqlite
