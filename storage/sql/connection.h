#pragma once

// The SQL in this folder runs on both SQLite and PostgreSQL. It is written as SQLite would have it:
// parameters are ? or ?N, CROSS JOIN with ON fixes the order of a join, and INDEXED BY picks an
// index.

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
// Text from a cluster that is only ever compared. A database that cannot index some text keeps a
// digest of it instead.
struct Key {
  absl::string_view text;
};
using Value = std::variant<std::nullptr_t, int64_t, absl::string_view, Blob, Key>;

// One row of a result, valid until the next.
class Row {
 public:
  virtual ~Row() = default;

  virtual bool IsNull(int column) const = 0;
  // Zero for null.
  virtual int64_t Int(int column) const = 0;
  // Text or a blob; empty for null.
  virtual absl::string_view Bytes(int column) const = 0;
};

// For one thread at a time.
class Connection {
 public:
  using OnRow = std::function<void(const Row&)>;

  virtual ~Connection() = default;

  // Runs one statement, and keeps it prepared. `sql` must last as long as the connection, since its
  // address keys the cache. `on_row` may not use the connection.
  absl::Status Run(const char* sql, std::initializer_list<Value> parameters = {},
                   const OnRow& on_row = nullptr) {
    return Execute(sql, parameters, on_row);
  }
  // The first column of the last row, or 0 if there is none.
  absl::StatusOr<int64_t> Number(const char* sql, std::initializer_list<Value> parameters = {}) {
    int64_t number = 0;
    const absl::Status status =
        Run(sql, parameters, [&number](const Row& row) { number = row.Int(0); });
    if (!status.ok()) return status;
    return number;
  }

  // Run(), for any number of parameters.
  virtual absl::Status Execute(const char* sql, absl::Span<const Value> parameters,
                               const OnRow& on_row) = 0;
  virtual absl::Status RunScript(const std::string& script) = 0;
  // Runs statements as the last of the transaction, while nobody else can append to the log.
  virtual absl::Status RunLast(const std::string& script) = 0;

  // Commits if `body` succeeds, and otherwise rolls back.
  virtual absl::Status Transact(const std::function<absl::Status()>& body) = 0;
};

}  // namespace rollcall::sql
