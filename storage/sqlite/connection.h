#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <variant>

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

struct sqlite3;
struct sqlite3_stmt;

namespace rollcall::sqlite {

struct Blob {
  absl::string_view bytes;
};
using Value = std::variant<std::nullptr_t, int64_t, absl::string_view, Blob>;

// One row of a result, valid until the next.
class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

  int64_t Int(int column) const;
  // Text or a blob; empty for null.
  absl::string_view Bytes(int column) const;

 private:
  sqlite3_stmt* statement_;
};

// A connection that keeps its statements prepared. For one thread at a time.
class Connection {
 public:
  // `vfs` names a registered file system of SQLite's; null means the usual one.
  static absl::StatusOr<std::unique_ptr<Connection>> Open(const std::string& path, bool read_only,
                                                          const char* vfs = nullptr);
  ~Connection();
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  // Runs one statement. `sql` must be a literal: its address keys the cache.
  absl::Status Run(const char* sql, std::initializer_list<Value> parameters = {},
                   const std::function<void(const Row&)>& on_row = nullptr);
  // The first column of the first row, or 0 if there is none.
  absl::StatusOr<int64_t> Number(const char* sql, std::initializer_list<Value> parameters = {});
  absl::Status RunScript(const std::string& sql);

  // Commits if `body` succeeds, and otherwise rolls back.
  absl::Status Transact(const std::function<absl::Status()>& body);

  int64_t LastInsertId() const;
  // Whether closing the last connection folds the write-ahead log into the file, as it usually
  // does.
  void SetFoldsLogOnClose(bool folds);

 private:
  explicit Connection(sqlite3* database) : database_(database) {}
  absl::Status Error() const;

  sqlite3* database_;
  absl::flat_hash_map<const char*, sqlite3_stmt*> statements_;
};

}  // namespace rollcall::sqlite
