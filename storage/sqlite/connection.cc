#include "storage/sqlite/connection.h"

#include <cerrno>

#include <absl/cleanup/cleanup.h>
#include <sqlite3.h>

#include "services/common/status_macros.h"

namespace rollcall::sqlite {
namespace {

// SQLite binds a null pointer as NULL, and an empty string_view may have a null pointer.
const char* NonNull(absl::string_view text) { return text.empty() ? "" : text.data(); }

void Bind(sqlite3_stmt* statement, int index, const sql::Value& value) {
  if (const auto* key = std::get_if<sql::Key>(&value)) {
    Bind(statement, index, key->text);
  } else if (const auto* number = std::get_if<int64_t>(&value)) {
    sqlite3_bind_int64(statement, index, *number);
  } else if (const auto* text = std::get_if<absl::string_view>(&value)) {
    sqlite3_bind_text64(statement, index, NonNull(*text), text->size(), SQLITE_STATIC, SQLITE_UTF8);
  } else if (const auto* blob = std::get_if<sql::Blob>(&value)) {
    sqlite3_bind_blob64(statement, index, NonNull(blob->bytes), blob->bytes.size(), SQLITE_STATIC);
  } else {
    sqlite3_bind_null(statement, index);
  }
}

class StatementRow final : public sql::Row {
 public:
  explicit StatementRow(sqlite3_stmt* statement) : statement_(statement) {}

  bool IsNull(int column) const override {
    return sqlite3_column_type(statement_, column) == SQLITE_NULL;
  }
  int64_t Int(int column) const override { return sqlite3_column_int64(statement_, column); }
  absl::string_view Bytes(int column) const override {
    const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    return {data, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
  }

 private:
  sqlite3_stmt* statement_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(const std::string& path,
                                                             bool read_only, const char* vfs) {
  // Turn off memory statistics, which take a global lock on every allocation.
  [[maybe_unused]] static const int configured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  sqlite3* database = nullptr;
  const int mode = read_only ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  const int result = sqlite3_open_v2(path.c_str(), &database, mode | SQLITE_OPEN_NOMUTEX, vfs);
  std::unique_ptr<Connection> connection(new Connection(database));
  if (result != SQLITE_OK) return connection->Error();
  sqlite3_busy_timeout(database, 5000);
  return connection;
}

Connection::~Connection() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  sqlite3_close(database_);
}

absl::Status Connection::Error() const {
  const char* message = sqlite3_errmsg(database_);
  // A full disk shows as an I/O error when the shared-memory file cannot be made.
  if (sqlite3_errcode(database_) == SQLITE_IOERR &&
      (sqlite3_system_errno(database_) == ENOSPC ||
       sqlite3_extended_errcode(database_) == SQLITE_IOERR_SHMSIZE))
    return absl::ResourceExhaustedError("database or disk is full");
  switch (sqlite3_errcode(database_)) {
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      return absl::DataLossError(message);
    case SQLITE_FULL:
      return absl::ResourceExhaustedError(message);
    case SQLITE_CANTOPEN:
    case SQLITE_PERM:
    case SQLITE_READONLY:
    case SQLITE_ERROR:  // Such as a table that is missing.
      return absl::FailedPreconditionError(message);
    default:
      return absl::UnavailableError(message);
  }
}

absl::Status Connection::Execute(const char* sql, absl::Span<const sql::Value> parameters,
                                 const OnRow& on_row) {
  sqlite3_stmt*& statement = statements_[sql];
  if (statement == nullptr && sqlite3_prepare_v3(database_, sql, -1, SQLITE_PREPARE_PERSISTENT,
                                                 &statement, nullptr) != SQLITE_OK) {
    return Error();
  }
  const absl::Cleanup reset = [statement] { sqlite3_reset(statement); };
  int index = 0;
  for (const sql::Value& value : parameters) Bind(statement, ++index, value);
  int result = SQLITE_ROW;
  while ((result = sqlite3_step(statement)) == SQLITE_ROW) {
    if (on_row) on_row(StatementRow(statement));
  }
  return result == SQLITE_DONE ? absl::OkStatus() : Error();
}

absl::Status Connection::RunScript(const std::string& script) {
  const int result = sqlite3_exec(database_, script.c_str(), nullptr, nullptr, nullptr);
  return result == SQLITE_OK ? absl::OkStatus() : Error();
}

absl::Status Connection::Transact(const std::function<absl::Status()>& body) {
  RETURN_IF_ERROR(Run(sqlite3_db_readonly(database_, "main") == 1 ? "BEGIN" : "BEGIN IMMEDIATE"));
  absl::Status status = body();
  if (status.ok()) status = Run("COMMIT");
  // Some errors roll back the transaction automatically.
  if (sqlite3_get_autocommit(database_) == 0) Run("ROLLBACK").IgnoreError();
  return status;
}

int64_t Connection::LastInsertId() const { return sqlite3_last_insert_rowid(database_); }

void Connection::SetWalCheckpointOnClose(bool enabled) {
  sqlite3_db_config(database_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, enabled ? 0 : 1, nullptr);
}

}  // namespace rollcall::sqlite
