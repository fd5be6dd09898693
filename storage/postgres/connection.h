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

// A parameter that is an array, in PostgreSQL's binary form. The statement must cast it to its
// type.
class Array {
 public:
  enum class Of { kBytea = 17, kBigint = 20, kText = 25 };

  explicit Array(Of type);
  void Add(const sql::Value& value);
  int size() const { return size_; }
  // It is no blob, but travels as one does.
  sql::Blob Bytes();

 private:
  std::string bytes_;
  int size_ = 0;
};

// Connects when it is first used, and again after the connection has been lost, though never in
// mid-transaction. No call waits on a server that has gone quiet for longer than its patience. A
// failure is UNAVAILABLE, and has no password in it.
class Connection final : public sql::Connection {
 public:
  struct Options {
    // Transactions see one moment, and cannot write. Statements outside one can.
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
  absl::Status RunLast(const std::string& script) override;
  absl::Status Transact(const std::function<absl::Status()>& body) override;

  // Rises with each new connection, between which the server may have become another.
  int64_t sessions() const { return sessions_; }

  // The payloads of the notifications that arrive within `wait`.
  absl::StatusOr<std::vector<std::string>> AwaitNotifications(absl::Duration wait);

 private:
  absl::Status Connect();
  // Reads what has been sent for to its end.
  absl::Status Receive(const OnRow& on_row);
  absl::Status AwaitSocket(bool writing);
  absl::Status Drop(absl::string_view why);

  std::string url_;
  Options options_;
  pg_conn* connection_ = nullptr;
  absl::flat_hash_map<const char*, std::string> prepared_;
  bool in_transaction_ = false;
  std::string last_script_;
  int64_t sessions_ = 0;
  absl::Status refusal_;
  absl::Time next_attempt_ = absl::InfinitePast();
};

// INVALID_ARGUMENT if libpq cannot read the URL. Otherwise how to name its database to people.
absl::StatusOr<std::string> Describe(const std::string& url);

}  // namespace rollcall::postgres
