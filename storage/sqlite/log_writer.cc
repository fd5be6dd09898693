#include "storage/sqlite/log_writer.h"

#include <array>
#include <map>

#include <absl/strings/str_join.h>

#include "rollcall/v1/past.pb.h"
#include "services/common/status_macros.h"
#include "services/common/times.h"
#include "storage/sql/dictionary.h"
#include "storage/sql/rows.h"

namespace rollcall::sqlite {
namespace {

using sql::Blob;

constexpr size_t kColumns = 8;
// Much of an insert's cost is the statement's, not the row's.
constexpr size_t kRowsInStatement = 32;

// OR ROLLBACK spares SQLite a journal for undoing half a statement.
std::string InsertInLog(size_t rows) {
  return absl::StrCat(
      "INSERT OR ROLLBACK INTO log (type, stored, delay, folder, object, number, packed, body) "
      "VALUES ",
      absl::StrJoin(std::vector<absl::string_view>(rows, "(?, ?, ?, ?, ?, ?, ?, ?)"), ", "));
}

// The writes of one commit. What it has looked up is good for that alone.
class Appender {
 public:
  Appender(Connection& database, absl::Time now)
      : database_(database), now_(absl::ToUnixMillis(now)) {}

  absl::Status Save(const NamedSourceState& source) {
    return database_.Run(
        "INSERT INTO sources (name, state) VALUES (?, ?)"
        " ON CONFLICT (name) DO UPDATE SET state = excluded.state",
        {source.name, Blob{source.state.SerializeAsString()}});
  }

  absl::Status Append(absl::Span<LogEntry> entries) {
    static const std::string insert_one = InsertInLog(1);
    static const std::string insert_many = InsertInLog(kRowsInStatement);
    std::vector<sql::Value> values;
    std::array<std::string, kRowsInStatement> bodies;
    while (!entries.empty()) {
      const size_t count = entries.size() >= kRowsInStatement ? kRowsInStatement : 1;
      values.clear();
      for (size_t i = 0; i < count; ++i) RETURN_IF_ERROR(AddRow(entries[i], bodies[i], values));
      RETURN_IF_ERROR(
          database_.Execute((count == 1 ? insert_one : insert_many).c_str(), values, nullptr));
      Revision revision = database_.LastInsertId();
      for (size_t i = count; i > 0; --i) entries[i - 1].revision = revision--;
      entries.remove_prefix(count);
    }
    RETURN_IF_ERROR(Save("UPDATE folders SET lexicon = ? WHERE id = ?", of_owner_groups_));
    return Save("INSERT OR REPLACE INTO lexicons (lexicon, object) VALUES (?, ?)", of_objects_);
  }

 private:
  using Dictionaries = std::map<int64_t, sql::Dictionary>;

  // `values` comes to point into `body`.
  absl::Status AddRow(const LogEntry& entry, std::string& body, std::vector<sql::Value>& values) {
    ASSIGN_OR_RETURN(const int64_t source, SourceId(entry.source));
    ASSIGN_OR_RETURN(const int64_t owner_group, OwnerGroupId(source, sql::OwnerGroupOf(entry)));
    const sql::Content content = sql::ContentToCompress(entry);
    std::array<sql::Value, kColumns> row = {static_cast<int64_t>(entry.type),
                                            now_,
                                            now_ - absl::ToUnixMillis(entry.observed),
                                            owner_group,
                                            nullptr,
                                            content.number};
    if (entry.record != nullptr) {
      ASSIGN_OR_RETURN(const int64_t object, File(source, owner_group, entry));
      ASSIGN_OR_RETURN(
          sql::Dictionary * dictionary,
          entry.IsDelta()
              ? Load("SELECT lexicon FROM folders WHERE id = ?", owner_group, of_owner_groups_)
              : Load("SELECT lexicon FROM lexicons WHERE object = ?", object, of_objects_));
      body = dictionary->Compress(content.body);
      row[4] = object;
      row[6] = dictionary->size();
      row[7] = Blob{body};
    }
    values.insert(values.end(), row.begin(), row.end());
    return absl::OkStatus();
  }

  // Returns the id of the entry's object.
  absl::StatusOr<int64_t> File(int64_t source, int64_t owner_group, const LogEntry& entry) {
    const v1::Record& record = *entry.record;
    int64_t object = 0;
    bool filed = false;
    RETURN_IF_ERROR(database_.Run(
        "SELECT id, folder FROM objects LEFT JOIN filings ON folder = ? AND object = id"
        " WHERE source = ? AND uid = ?",
        {owner_group, source, record.uid()}, [&](const sql::Row& row) {
          object = row.Int(0);
          filed = !row.IsNull(1);
        }));
    if (object == 0) {
      if (!entry.IsDelta()) return absl::InternalError("a judgement came before its object");
      RETURN_IF_ERROR(database_.Run(
          "INSERT INTO objects (source, uid, kind, name, base) VALUES (?, ?, ?, ?, ?)",
          {source, record.uid(), record.kind(), record.name(), Blob{sql::LeanBaseOf(record)}}));
      object = database_.LastInsertId();
    }
    if (entry.IsDelta() && !filed)
      RETURN_IF_ERROR(database_.Run("INSERT INTO filings VALUES (?, ?)", {owner_group, object}));
    return object;
  }

  absl::StatusOr<sql::Dictionary*> Load(const char* select, int64_t id,
                                        Dictionaries& dictionaries) {
    if (const auto known = dictionaries.find(id); known != dictionaries.end())
      return &known->second;
    std::optional<std::string> text = "";
    RETURN_IF_ERROR(database_.Run(select, {id}, [&text](const sql::Row& row) {
      text = sql::Dictionary::Read(row.Bytes(0));
    }));
    if (!text) return absl::DataLossError("a lexicon of the log is damaged");
    return &dictionaries.try_emplace(id, *std::move(text)).first->second;
  }

  absl::Status Save(const char* update, const Dictionaries& dictionaries) {
    for (const auto& [id, dictionary] : dictionaries) {
      if (dictionary.has_grown())
        RETURN_IF_ERROR(database_.Run(update, {Blob{dictionary.Stored()}, id}));
    }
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

  absl::StatusOr<int64_t> OwnerGroupId(int64_t source, const std::string& key) {
    int64_t& id = owner_groups_[{source, key}];
    if (id != 0) return id;
    ASSIGN_OR_RETURN(
        id, database_.Number("SELECT id FROM folders WHERE source = ? AND key = ?", {source, key}));
    if (id != 0) return id;
    RETURN_IF_ERROR(
        database_.Run("INSERT INTO folders (source, key) VALUES (?, ?)", {source, key}));
    return id = database_.LastInsertId();
  }

  Connection& database_;
  int64_t now_;
  absl::flat_hash_map<std::string, int64_t> sources_;
  absl::flat_hash_map<std::pair<int64_t, std::string>, int64_t> owner_groups_;
  Dictionaries of_owner_groups_;
  Dictionaries of_objects_;
};

}  // namespace

absl::Status AppendToLog(Connection& database, absl::Time now, std::vector<LogEntry>& entries,
                         const std::vector<NamedSourceState>& sources) {
  if (entries.empty() && sources.empty())
    return database.Run("UPDATE meta SET probes = probes + 1");
  Appender appender(database, now);
  for (const NamedSourceState& source : sources) RETURN_IF_ERROR(appender.Save(source));
  return appender.Append(absl::MakeSpan(entries));
}

absl::Status AppendWaits(Connection& database, const std::vector<v1::FinishedWait>& waits) {
  for (const v1::FinishedWait& wait : waits) {
    RETURN_IF_ERROR(database.Run(
        "INSERT INTO waits (ended, body) VALUES (?, ?)",
        {absl::ToUnixMillis(FromProto(wait.end_time())), Blob{wait.SerializeAsString()}}));
  }
  return absl::OkStatus();
}

}  // namespace rollcall::sqlite
