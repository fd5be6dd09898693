#pragma once

// The SQL in this directory runs on both SQLite and PostgreSQL. It is written in SQLite's dialect,
// which the PostgreSQL connection translates: parameters are ? or ?N, CROSS JOIN with ON fixes the
// order of a join, and INDEXED BY picks an index.

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <variant>

#include <absl/status/statusor.h>
#include <absl/types/span.h>

namespace rollcall::sql {

struct Blob {
  absl::string_view bytes;
};
// Text from a cluster that is only compared for equality. If the database cannot index the text, it
// stores a hash of it instead.
struct Key {
  absl::string_view text;
};
using Value = std::variant<std::nullptr_t, int64_t, absl::string_view, Blob, Key>;

// One row of a result, valid until the next row is read.
class Row {
 public:
  virtual ~Row() = default;

  virtual bool IsNull(int column) const = 0;
  // Zero for null.
  virtual int64_t Int(int column) const = 0;
  // Text or a blob; empty for null.
  virtual absl::string_view Bytes(int column) const = 0;
};

// A database connection. Not thread-safe.
class Connection {
 public:
  using OnRow = std::function<void(const Row&)>;

  virtual ~Connection() = default;

  // Runs one statement, and caches it in prepared form. The cache is keyed by address, so `sql`
  // must live as long as the connection. `on_row` must not use the connection.
  absl::Status Run(const char* sql, std::initializer_list<Value> parameters = {},
                   const OnRow& on_row = nullptr) {
    return Execute(sql, parameters, on_row);
  }
  // Returns the first column of the last row, or 0 if there are no rows.
  absl::StatusOr<int64_t> QueryInt(const char* sql, std::initializer_list<Value> parameters = {}) {
    int64_t number = 0;
    const absl::Status status =
        Run(sql, parameters, [&number](const Row& row) { number = row.Int(0); });
    if (!status.ok()) return status;
    return number;
  }

  // Like Run(), with a parameter list that is built at run time.
  virtual absl::Status Execute(const char* sql, absl::Span<const Value> parameters,
                               const OnRow& on_row) = 0;
  // Runs any number of statements, without parameters or caching.
  virtual absl::Status RunScript(const std::string& script) = 0;
  // Runs `script` while appends to the log are locked out. It must be the transaction's last step,
  // because it may be deferred until the commit.
  virtual absl::Status RunBeforeCommit(const std::string& script) = 0;

  // Commits if `body` succeeds, and otherwise rolls back.
  virtual absl::Status Transact(const std::function<absl::Status()>& body) = 0;
};

}  // namespace rollcall::sql
