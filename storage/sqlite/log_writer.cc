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
// Rows are inserted in batches, because much of an insert's cost is per statement.
constexpr size_t kRowsPerStatement = 32;

// With OR ROLLBACK, SQLite needs no statement journal to undo a partial insert.
std::string InsertLogRowsSql(size_t rows) {
  return absl::StrCat(
      "INSERT OR ROLLBACK INTO log (type, stored, delay, folder, object, number, packed, body) "
      "VALUES ",
      absl::StrJoin(std::vector<absl::string_view>(rows, "(?, ?, ?, ?, ?, ?, ?, ?)"), ", "));
}

// Performs the writes of one commit. Its cached ids and dictionaries are valid only for that
// commit.
class Appender {
 public:
  Appender(Connection& database, absl::Time now)
      : database_(database), now_(absl::ToUnixMillis(now)) {}

  absl::Status SaveSource(const NamedSourceState& source) {
    return database_.Run(
        "INSERT INTO sources (name, state) VALUES (?, ?)"
        " ON CONFLICT (name) DO UPDATE SET state = excluded.state",
        {source.name, Blob{source.state.SerializeAsString()}});
  }

  absl::Status Append(absl::Span<LogEntry> entries) {
    static const std::string insert_one = InsertLogRowsSql(1);
    static const std::string insert_many = InsertLogRowsSql(kRowsPerStatement);
    std::vector<sql::Value> values;
    std::array<std::string, kRowsPerStatement> bodies;
    while (!entries.empty()) {
      const size_t count = entries.size() >= kRowsPerStatement ? kRowsPerStatement : 1;
      values.clear();
      for (size_t i = 0; i < count; ++i) RETURN_IF_ERROR(AddRow(entries[i], bodies[i], values));
      RETURN_IF_ERROR(
          database_.Execute((count == 1 ? insert_one : insert_many).c_str(), values, nullptr));
      Revision revision = database_.LastInsertId();
      for (size_t i = count; i > 0; --i) entries[i - 1].revision = revision--;
      entries.remove_prefix(count);
    }
    RETURN_IF_ERROR(
        SaveDictionaries("UPDATE folders SET lexicon = ? WHERE id = ?", owner_group_dictionaries_));
    return SaveDictionaries("INSERT OR REPLACE INTO lexicons (lexicon, object) VALUES (?, ?)",
                            pool_dictionaries_);
  }

 private:
  using Dictionaries = std::map<int64_t, sql::Dictionary>;

  // Appends the entry's columns to `values`. They point into `body`, which must outlive them.
  absl::Status AddRow(const LogEntry& entry, std::string& body, std::vector<sql::Value>& values) {
    ASSIGN_OR_RETURN(const int64_t source, SourceId(entry.source));
    ASSIGN_OR_RETURN(const int64_t owner_group, OwnerGroupId(source, sql::OwnerGroupOf(entry)));
    const sql::EncodedEntry encoded = sql::EncodeForCompression(entry);
    std::array<sql::Value, kColumns> row = {static_cast<int64_t>(entry.type),
                                            now_,
                                            now_ - absl::ToUnixMillis(entry.observed),
                                            owner_group,
                                            nullptr,
                                            encoded.number};
    if (entry.record != nullptr) {
      ASSIGN_OR_RETURN(const int64_t object, FindOrAddObject(source, owner_group, entry));
      ASSIGN_OR_RETURN(sql::Dictionary * dictionary,
                       entry.IsDelta()
                           ? LoadDictionary("SELECT lexicon FROM folders WHERE id = ?", owner_group,
                                            owner_group_dictionaries_)
                           : LoadDictionary("SELECT lexicon FROM lexicons WHERE object = ?", object,
                                            pool_dictionaries_));
      // Without its dictionary, an entry is only larger.
      body = dictionary != nullptr ? dictionary->Compress(encoded.body)
                                   : Lz4Compressor().Compress(encoded.body);
      row[4] = object;
      row[6] = dictionary != nullptr ? dictionary->size() : 0;
      row[7] = Blob{body};
    }
    values.insert(values.end(), row.begin(), row.end());
    return absl::OkStatus();
  }

  // Returns the id of the entry's object. For a delta, first adds the object and its membership of
  // `owner_group` if they are missing.
  absl::StatusOr<int64_t> FindOrAddObject(int64_t source, int64_t owner_group,
                                          const LogEntry& entry) {
    const v1::Record& record = *entry.record;
    int64_t object = 0;
    bool is_member = false;
    RETURN_IF_ERROR(database_.Run(
        "SELECT id, folder FROM objects LEFT JOIN filings ON folder = ? AND object = id"
        " WHERE source = ? AND uid = ?",
        {owner_group, source, record.uid()}, [&](const sql::Row& row) {
          object = row.Int(0);
          is_member = !row.IsNull(1);
        }));
    if (object == 0) {
      if (!entry.IsDelta())
        return absl::InternalError("a pool entry was appended before its pool's record");
      RETURN_IF_ERROR(database_.Run(
          "INSERT INTO objects (source, uid, kind, name, base) VALUES (?, ?, ?, ?, ?)",
          {source, record.uid(), record.kind(), record.name(), Blob{sql::MinimalBaseOf(record)}}));
      object = database_.LastInsertId();
    }
    if (entry.IsDelta() && !is_member)
      RETURN_IF_ERROR(database_.Run("INSERT INTO filings VALUES (?, ?)", {owner_group, object}));
    return object;
  }

  // Returns null if the dictionary is damaged.
  absl::StatusOr<sql::Dictionary*> LoadDictionary(const char* select, int64_t id,
                                                  Dictionaries& dictionaries) {
    if (const auto cached = dictionaries.find(id); cached != dictionaries.end())
      return &cached->second;
    std::optional<std::string> text = "";
    RETURN_IF_ERROR(database_.Run(select, {id}, [&text](const sql::Row& row) {
      text = sql::Dictionary::Deserialize(row.Bytes(0));
    }));
    if (!text) return nullptr;
    return &dictionaries.try_emplace(id, *std::move(text)).first->second;
  }

  absl::Status SaveDictionaries(const char* update, const Dictionaries& dictionaries) {
    for (const auto& [id, dictionary] : dictionaries) {
      if (dictionary.has_grown())
        RETURN_IF_ERROR(database_.Run(update, {Blob{dictionary.Serialize()}, id}));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<int64_t> SourceId(const std::string& name) {
    int64_t& id = sources_[name];
    if (id == 0) {
      RETURN_IF_ERROR(
          database_.Run("INSERT OR IGNORE INTO sources (name, state) VALUES (?, x'')", {name}));
      ASSIGN_OR_RETURN(id, database_.QueryInt("SELECT id FROM sources WHERE name = ?", {name}));
    }
    return id;
  }

  absl::StatusOr<int64_t> OwnerGroupId(int64_t source, const std::string& key) {
    int64_t& id = owner_groups_[{source, key}];
    if (id != 0) return id;
    ASSIGN_OR_RETURN(id, database_.QueryInt("SELECT id FROM folders WHERE source = ? AND key = ?",
                                            {source, key}));
    if (id != 0) return id;
    RETURN_IF_ERROR(
        database_.Run("INSERT INTO folders (source, key) VALUES (?, ?)", {source, key}));
    return id = database_.LastInsertId();
  }

  Connection& database_;
  int64_t now_;
  absl::flat_hash_map<std::string, int64_t> sources_;
  absl::flat_hash_map<std::pair<int64_t, std::string>, int64_t> owner_groups_;
  Dictionaries owner_group_dictionaries_;
  Dictionaries pool_dictionaries_;
};

}  // namespace

absl::Status AppendToLog(Connection& database, absl::Time now, std::vector<LogEntry>& entries,
                         const std::vector<NamedSourceState>& sources) {
  // An empty commit is a probe, and must write something to show that the disk accepts writes.
  if (entries.empty() && sources.empty())
    return database.Run("UPDATE meta SET probes = probes + 1");
  Appender appender(database, now);
  for (const NamedSourceState& source : sources) RETURN_IF_ERROR(appender.SaveSource(source));
  return appender.Append(absl::MakeSpan(entries));
}

absl::Status RenameSource(Connection& database, const std::string& from,
                          const NamedSourceState& to) {
  RETURN_IF_ERROR(database.Run(
      "UPDATE sources SET name = name || ':forgotten-' || id WHERE name = ?", {to.name}));
  return database.Run("UPDATE sources SET name = ?, state = ? WHERE name = ?",
                      {to.name, Blob{to.state.SerializeAsString()}, from});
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
