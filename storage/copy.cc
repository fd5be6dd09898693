#include "storage/copy.h"

#include <deque>
#include <filesystem>

#include <absl/hash/hash.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "services/common/status_macros.h"
#include "storage/postgres/schema.h"
#include "storage/sqlite/schema.h"
#include "storage/sqlite/sqlite_store.h"

namespace rollcall {
namespace {

using postgres::Array;

constexpr int kMaxRowsPerStatement = 5'000;
constexpr size_t kMaxBytesPerStatement = size_t{16} << 20U;

struct Table {
  const char* name;
  const char* columns;
  absl::string_view types;               // One letter per column: integer, text, key or blob.
  const char* sqlite_columns = columns;  // The select list that reads `columns` from SQLite.
};

constexpr Table kTables[] = {
    {"meta", "epoch, checkpoint, pruned, pruned_until", "tiii"},
    {"sources", "id, name, state", "itb"},
    {"objects", "id, source, uid, kind, name, base", "iikkkb",
     "id, source, uid, lower(kind), name, base"},
    {"lexicons", "object, lexicon", "ib"},
    {"folders", "id, source, key, lexicon", "iikb"},
    {"filings", "folder, object", "ii"},
    {"log", "revision, type, stored, delay, folder, object, number, packed, body", "iiiiiiiib"},
    {"heads", "object, record, deleted, verdict, judgement", "iiiii"},
    {"survivors", "object, sort, revision", "iii"},
    {"waits", "id, ended, body", "iib"},
    {"grants", "id, name, credential, role, scopes, created, revoked, expires", "ittitiii"},
    {"retired_dictionaries", "is_pool, owner, last_revision, dictionary", "iiib"},
    {"routes", "name, holder, expires, state", "ttib"},
};

// A batch of rows of one table, as one PostgreSQL array per column.
class RowBatch {
 public:
  explicit RowBatch(const Table& table) : table_(table) {
    for (const char type : table.types)
      columns_.emplace_back(type == 'i' ? Array::Of::kBigint
                                        : (type == 'b' ? Array::Of::kBytea : Array::Of::kText));
  }

  void Add(const sql::Row& row) {
    for (int i = 0; i < std::ssize(columns_); ++i) columns_[i].Add(ValueOf(row, i));
  }
  int size() const { return columns_[0].size(); }
  size_t bytes() { return columns_.back().Bytes().bytes.size(); }
  std::vector<sql::Value> AsParameters() {
    std::vector<sql::Value> parameters(columns_.size());
    std::transform(columns_.begin(), columns_.end(), parameters.begin(),
                   [](Array& column) { return column.Bytes(); });
    return parameters;
  }

  // Equal rows have the same hash, whichever database they were read from.
  static size_t HashOf(const Table& table, const sql::Row& row) {
    RowBatch batch(table);
    batch.Add(row);
    size_t hash = 0;
    for (Array& column : batch.columns_) hash = absl::HashOf(hash, column.Bytes().bytes);
    return hash;
  }

 private:
  sql::Value ValueOf(const sql::Row& row, int column) const {
    const char type = table_.types[column];
    if (row.IsNull(column)) return nullptr;
    if (type == 'i') return row.Int(column);
    if (type == 'k') return sql::Key{row.Bytes(column)};
    return type == 'b' ? sql::Value(sql::Blob{row.Bytes(column)}) : row.Bytes(column);
  }

  const Table& table_;
  std::vector<Array> columns_;
};

class Copier {
 public:
  Copier(sql::Connection& from, postgres::Connection& to,
         const std::function<void(int64_t, int64_t)>& progress)
      : from_(from), to_(to), progress_(progress) {}

  absl::StatusOr<std::vector<CopiedTable>> Run() {
    RETURN_IF_ERROR(CheckEmpty());
    std::vector<CopiedTable> copied;
    for (const Table& table : kTables) {
      ASSIGN_OR_RETURN(const int64_t rows,
                       from_.QueryInt(Sql("SELECT count(*) FROM ", table.name)));
      copied.push_back({table.name, rows});
      total_ += 2 * rows;
    }
    for (const Table& table : kTables) RETURN_IF_ERROR(Copy(table));
    for (const Table& table : kTables) RETURN_IF_ERROR(Compare(table));
    // Revisions continue from SQLite's last one, even if that entry has been pruned.
    ASSIGN_OR_RETURN(const int64_t end, from_.QueryInt("SELECT revision FROM log_end"));
    RETURN_IF_ERROR(to_.Run("UPDATE log_end SET revision = ?", {end}));
    for (const char* name : {"sources", "objects", "folders", "waits", "grants"})
      RETURN_IF_ERROR(to_.Run(
          Sql("SELECT setval(pg_get_serial_sequence('", name, "', 'id'), max(id)) FROM ", name)));
    RETURN_IF_ERROR(to_.RunScript("ANALYZE log, objects, folders, filings, heads"));
    progress_(total_, total_);
    return copied;
  }

 private:
  // Builds a statement and keeps its text alive, because connections cache statements by address.
  template <typename... Parts>
  const char* Sql(const Parts&... parts) {
    return statements_.emplace_back(absl::StrCat(parts...)).c_str();
  }

  absl::Status CheckEmpty() {
    RETURN_IF_ERROR(to_.RunScript(
        "SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL enable_seqscan = on;"
        "LOCK TABLE log_end, meta, grants, replicas"));
    ASSIGN_OR_RETURN(const int64_t has_data,
                     to_.QueryInt("SELECT EXISTS (SELECT FROM sources) OR EXISTS (SELECT FROM "
                                  "grants) OR EXISTS (SELECT FROM waits)"));
    if (has_data != 0)
      return InvalidArgument(
          "it already has sources, tokens or waits; choose a new database, or drop its schema "
          "'rollcall'");
    ASSIGN_OR_RETURN(
        const int64_t replicas,
        to_.QueryInt("SELECT count(*) FROM replicas WHERE seen > now() - interval '10 seconds'"));
    if (replicas != 0) return InvalidArgument("a service is using it; stop that first");
    return to_.Run("DELETE FROM meta");
  }

  void Advance() {
    if (++done_ % 1000 == 0) progress_(done_, total_);
  }

  absl::Status Copy(const Table& table) {
    const auto cast = [](std::string* out, char type) {
      *out += type == 'i' ? "?::bigint[]" : (type == 'b' ? "?::bytea[]" : "?::text[]");
    };
    const char* insert =
        Sql("INSERT INTO ", table.name, " (", table.columns, ") SELECT * FROM unnest(",
            absl::StrJoin(table.types, ", ", cast), ")");
    absl::Status status;
    std::optional<RowBatch> rows(table);
    const auto flush = [&] {
      if (status.ok()) status = to_.Execute(insert, rows->AsParameters(), nullptr);
      rows.emplace(table);
    };
    RETURN_IF_ERROR(from_.Run(
        Sql("SELECT ", table.sqlite_columns, " FROM ", table.name), {}, [&](const sql::Row& row) {
          if (!status.ok()) return;
          rows->Add(row);
          if (rows->size() == kMaxRowsPerStatement || rows->bytes() > kMaxBytesPerStatement)
            flush();
          Advance();
        }));
    flush();
    return status;
  }

  // Compares sums of row hashes, so that neither database has to sort.
  absl::Status Compare(const Table& table) {
    size_t hashes = 0;
    int64_t rows = 0;
    RETURN_IF_ERROR(from_.Run(Sql("SELECT ", table.sqlite_columns, " FROM ", table.name), {},
                              [&](const sql::Row& row) {
                                hashes += RowBatch::HashOf(table, row);
                                ++rows;
                              }));
    // PostgreSQL's long keys are already hashed, so read them as text to avoid hashing them again.
    const std::string types = absl::StrReplaceAll(table.types, {{"k", "t"}});
    const Table stored{table.name, table.columns, types};
    RETURN_IF_ERROR(
        to_.Run(Sql("SELECT ", table.columns, " FROM ", table.name), {}, [&](const sql::Row& row) {
          hashes -= RowBatch::HashOf(stored, row);
          --rows;
          Advance();
        }));
    if (hashes == 0 && rows == 0) return absl::OkStatus();
    return absl::InternalError(
        absl::StrCat("its table ", table.name,
                     " differs from the original after the copy, so nothing was kept"));
  }

  sql::Connection& from_;
  postgres::Connection& to_;
  const std::function<void(int64_t, int64_t)>& progress_;
  std::deque<std::string> statements_;
  int64_t done_ = 0;
  int64_t total_ = 0;
};

}  // namespace

absl::StatusOr<std::vector<CopiedTable>> CopyToPostgres(
    const std::string& path, const std::string& url,
    const std::function<void(int64_t done, int64_t total)>& progress) {
  ASSIGN_OR_RETURN(const std::string name, postgres::Describe(url));
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored))
    return sqlite::OpenError(path, absl::NotFoundError("there is no such file"));
  // Checks and migrates the file, and locks out any service during the copy.
  ASSIGN_OR_RETURN(const std::unique_ptr<Store> locked_store, OpenSqliteStore(path));
  ASSIGN_OR_RETURN(const auto from,
                   sqlite::Connection::Open(sqlite::AsFileName(path), /*read_only=*/true));
  ASSIGN_OR_RETURN(const auto to, postgres::OpenAndMigrate(url, {.timeout = absl::Minutes(30)}));
  Copier copier(*from, *to, progress);
  std::vector<CopiedTable> copied;
  const auto copy = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(copied, copier.Run());
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(
      Annotate("cannot copy to " + name, from->Transact([&] { return to->Transact(copy); })));
  return copied;
}

}  // namespace rollcall
