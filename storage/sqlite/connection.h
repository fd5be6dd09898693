#pragma once

#include <memory>
#include <string>

#include <absl/container/flat_hash_map.h>

#include "storage/sql/connection.h"

struct sqlite3;
struct sqlite3_stmt;

namespace rollcall::sqlite {

class Connection final : public sql::Connection {
 public:
  // `vfs` names a registered SQLite VFS. Null means the default one.
  static absl::StatusOr<std::unique_ptr<Connection>> Open(const std::string& path, bool read_only,
                                                          const char* vfs = nullptr);
  ~Connection() override;
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  absl::Status Execute(const char* sql, absl::Span<const sql::Value> parameters,
                       const OnRow& on_row) override;
  absl::Status RunScript(const std::string& script) override;
  absl::Status RunBeforeCommit(const std::string& script) override { return RunScript(script); }
  absl::Status Transact(const std::function<absl::Status()>& body) override;

  int64_t LastInsertId() const;
  // Sets whether closing the last connection checkpoints the write-ahead log into the database
  // file. By default it does.
  void SetWalCheckpointOnClose(bool enabled);

 private:
  explicit Connection(sqlite3* database) : database_(database) {}
  absl::Status Error() const;

  sqlite3* database_;
  absl::flat_hash_map<const char*, sqlite3_stmt*> statements_;
};

}  // namespace rollcall::sqlite
