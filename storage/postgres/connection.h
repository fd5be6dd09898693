#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/time/time.h>

#include "storage/sql/connection.h"

struct pg_conn;

namespace rollcall::postgres {

// An array parameter in PostgreSQL's binary format. The statement must cast it to its type.
class Array {
 public:
  // The element type. The values are PostgreSQL's type OIDs.
  enum class Of { kBytea = 17, kBigint = 20, kText = 25 };

  explicit Array(Of type);
  void Add(const sql::Value& value);
  int size() const { return size_; }
  // The encoded array, to be passed as a parameter. Valid until the next Add().
  sql::Blob Bytes();

 private:
  std::string bytes_;
  int size_ = 0;
};

// Connects on first use, and reconnects after the connection is lost, but never during a
// transaction. A call fails if the server is unresponsive for Options::timeout. Errors are
// UNAVAILABLE, and never contain the password.
class Connection final : public sql::Connection {
 public:
  struct Options {
    // Makes each transaction a read-only snapshot. Statements outside a transaction can still
    // write.
    bool snapshots = false;
    absl::Duration timeout = absl::Seconds(10);
  };

  Connection(std::string url, Options options) : url_(std::move(url)), options_(options) {}
  ~Connection() override;
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  void set_options(Options options) { options_ = options; }

  absl::Status Execute(const char* sql, absl::Span<const sql::Value> parameters,
                       const OnRow& on_row) override;
  absl::Status RunScript(const std::string& script) override;
  absl::Status RunBeforeCommit(const std::string& script) override;
  absl::Status Transact(const std::function<absl::Status()>& body) override;

  // How many times this has connected. After a reconnection, the server may be a different one.
  int64_t sessions() const { return sessions_; }

  // Waits up to `timeout` for notifications, and returns their payloads.
  absl::StatusOr<std::vector<std::string>> AwaitNotifications(absl::Duration timeout);

 private:
  absl::Status Connect();
  // Finishes sending the pending query, and reads all of its results.
  absl::Status Receive(const OnRow& on_row);
  absl::Status AwaitSocket(bool writing);
  // Closes the connection, and returns `why` as an UNAVAILABLE error.
  absl::Status Disconnect(absl::string_view why);

  std::string url_;
  Options options_;
  pg_conn* connection_ = nullptr;
  absl::flat_hash_map<const char*, std::string> prepared_;
  bool in_transaction_ = false;
  bool was_read_only_ = false;  // When it connected, which the URL may allow.
  std::string commit_script_;
  int64_t sessions_ = 0;
  absl::Status connect_error_;  // What Connect() returns until `next_attempt_`.
  absl::Time next_attempt_ = absl::InfinitePast();
};

// Returns the database's name for messages, without user or password. INVALID_ARGUMENT if the URL
// is malformed.
absl::StatusOr<std::string> Describe(const std::string& url);

}  // namespace rollcall::postgres
