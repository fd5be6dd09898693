#include "storage/sqlite/log_writer.h"

#include "rollcall/v1/past.pb.h"
#include "services/common/status_macros.h"
#include "services/common/times.h"
#include "storage/sql/rows.h"

namespace rollcall::sqlite {
namespace {

using sql::Blob;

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
    ASSIGN_OR_RETURN(const int64_t folder, FolderId(source, sql::FolderOf(entry)));
    if (entry.record == nullptr)
      return Insert(entry, folder, nullptr, sql::ContentOf(entry, "").number, nullptr);

    int64_t object = 0;
    sql::Content content;
    RETURN_IF_ERROR(database_.Run("SELECT id, base FROM objects WHERE source = ? AND uid = ?",
                                  {source, entry.record->uid()}, [&](const sql::Row& row) {
                                    object = row.Int(0);
                                    content = sql::ContentOf(entry, row.Bytes(1));
                                  }));
    if (object == 0) {
      if (!entry.IsDelta()) return absl::InternalError("a judgement came before its object");
      const std::string base = entry.record->SerializeAsString();
      RETURN_IF_ERROR(database_.Run(
          "INSERT INTO objects (source, uid, kind, name, base) VALUES (?, ?, ?, ?, ?)",
          {source, entry.record->uid(), entry.record->kind(), entry.record->name(), Blob{base}}));
      object = database_.LastInsertId();
      content.number = std::ssize(base);
    }
    if (entry.IsDelta())
      RETURN_IF_ERROR(
          database_.Run("INSERT OR IGNORE INTO filings VALUES (?, ?)", {folder, object}));
    return Insert(entry, folder, object, content.number, Blob{content.body});
  }

 private:
  absl::Status Insert(LogEntry& entry, int64_t folder, sql::Value object, int64_t number,
                      sql::Value body) {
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

}  // namespace rollcall::sqlite
