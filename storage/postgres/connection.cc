#include "storage/postgres/connection.h"

#include <map>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/time/clock.h>
#include <libpq-fe.h>
#include <openssl/sha.h>
#include <poll.h>

#include "services/common/files.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"

namespace rollcall::postgres {
namespace {

// PostgreSQL limits an index row to about 2,700 bytes, and some indexes have two keys.
constexpr size_t kMaxKeyLength = 1000;
// After a failure to reach the server, calls fail at once for this long, so that queued callers do
// not each wait for a timeout.
constexpr absl::Duration kReconnectBackoff = absl::Milliseconds(200);

// The statements are written for index scans in a fixed join order. The planner's alternatives are
// disabled, because the statistics of a new or fast-growing table would mislead it. Commits must be
// synchronous, because a batch is acknowledged only once it is on disk.
constexpr const char* kSessionSettings = R"sql(
  SET search_path = rollcall; SET client_min_messages = error; SET jit = off;
  SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
  SET enable_bitmapscan = off; SET enable_material = off; SET join_collapse_limit = 1; SET plan_cache_mode = force_generic_plan;
  SET default_transaction_isolation = 'read committed'; SET idle_in_transaction_session_timeout = '60s';
  SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
)sql";

void AppendBigEndian(uint64_t value, int bytes, std::string& out) {
  for (int shift = 8 * (bytes - 1); shift >= 0; shift -= 8)
    out.push_back(static_cast<char>(value >> shift));
}

// Returns the value in binary format, or nullopt for NULL. The result may point into `scratch`. A
// key is replaced by its SHA-256 hash if it is too long, contains NUL or looks like such a hash.
std::optional<absl::string_view> Encode(const sql::Value& value, std::string& scratch) {
  if (const auto* text = std::get_if<absl::string_view>(&value)) return *text;
  if (const auto* blob = std::get_if<sql::Blob>(&value)) return blob->bytes;
  if (const auto* number = std::get_if<int64_t>(&value)) {
    AppendBigEndian(*number, 8, scratch);
    return scratch;
  }
  const auto* key = std::get_if<sql::Key>(&value);
  if (key == nullptr) return std::nullopt;
  if (key->text.size() <= kMaxKeyLength && key->text.find('\0') == absl::string_view::npos &&
      !absl::StartsWith(key->text, "sha256:"))
    return key->text;
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(key->text.data()), key->text.size(), digest.data());
  return scratch = "sha256:" + absl::BytesToHexString(
                                   {reinterpret_cast<const char*>(digest.data()), digest.size()});
}

// A blob's type is left to the statement, since it may be an Array.
Oid TypeOf(const sql::Value& value) {
  if (std::holds_alternative<int64_t>(value)) return static_cast<Oid>(Array::Of::kBigint);
  const bool is_text =
      std::holds_alternative<absl::string_view>(value) || std::holds_alternative<sql::Key>(value);
  return is_text ? static_cast<Oid>(Array::Of::kText) : 0;
}

std::string TranslateFromSqlite(absl::string_view sql) {
  const std::string plain = absl::StrReplaceAll(sql, {{"CROSS JOIN", "JOIN"},
                                                      {"INDEXED BY log_by_folder", ""},
                                                      {"INDEXED BY gaps_by_source", ""}});
  std::string translated;
  int count = 0;
  for (size_t i = 0; i < plain.size(); ++i) {
    translated += plain[i] == '?' ? '$' : plain[i];
    if (plain[i] == '?' && !absl::ascii_isdigit(plain[i + 1]))
      absl::StrAppend(&translated, ++count);
  }
  return translated;
}

class ResultRow final : public sql::Row {
 public:
  ResultRow(const PGresult* result, int row) : result_(result), row_(row) {}

  bool IsNull(int column) const override { return PQgetisnull(result_, row_, column) != 0; }
  absl::string_view Bytes(int column) const override {
    return {PQgetvalue(result_, row_, column),
            static_cast<size_t>(PQgetlength(result_, row_, column))};
  }
  // Decodes a big-endian integer of any width, or a boolean.
  int64_t Int(int column) const override {
    const absl::string_view bytes = Bytes(column);
    uint64_t value = !bytes.empty() && (bytes[0] & 0x80) != 0 ? UINT64_MAX : 0;
    for (const char byte : bytes) value = value << 8U | static_cast<unsigned char>(byte);
    return static_cast<int64_t>(value);
  }

 private:
  const PGresult* result_;
  int row_;
};

std::string OneLine(absl::string_view message) {
  return Excerpt(
      absl::StrJoin(absl::StrSplit(message, absl::ByAnyChar(" \t\n"), absl::SkipEmpty()), " "),
      500);
}

constexpr absl::string_view kReadOnlyError = "25006";

// The server reports changes of this setting from PostgreSQL 14 on.
bool IsReadOnly(const PGconn* connection) {
  const char* value = PQparameterStatus(connection, "default_transaction_read_only");
  return value != nullptr && absl::string_view(value) == "on";
}

}  // namespace

Array::Array(Of type) {
  // The header: dimensions, flags, element type, element count (set by Bytes()) and lower bound.
  for (const int word : {1, 0, static_cast<int>(type), 0, 1}) AppendBigEndian(word, 4, bytes_);
}

void Array::Add(const sql::Value& value) {
  std::string scratch;
  const std::optional<absl::string_view> bytes = Encode(value, scratch);
  AppendBigEndian(bytes ? bytes->size() : UINT32_MAX, 4, bytes_);
  if (bytes) bytes_.append(bytes->data(), bytes->size());
  ++size_;
}

sql::Blob Array::Bytes() {
  std::string size;
  AppendBigEndian(size_, 4, size);
  return {bytes_.replace(12, 4, size)};
}

Connection::~Connection() { PQfinish(connection_); }

absl::Status Connection::Disconnect(absl::string_view why) {
  const absl::Status status = absl::UnavailableError(OneLine(why));
  PQfinish(std::exchange(connection_, nullptr));
  prepared_.clear();
  return status;
}

absl::Status Connection::Connect() {
  if (connection_ != nullptr) {
    // Detect a connection that the server closed while it was idle. That takes two reads: the
    // server's final message, and then the end of the stream.
    for (int i = 0; i < 2 && !in_transaction_ && PQstatus(connection_) == CONNECTION_OK; ++i) {
      pollfd socket{.fd = PQsocket(connection_), .events = POLLIN};
      if (poll(&socket, 1, 0) <= 0) break;
      PQconsumeInput(connection_);
    }
    // libpq looks for a writable server only as it connects. A former primary may keep its
    // connections, and would then serve old data to those that only read.
    const bool demoted = !in_transaction_ && IsReadOnly(connection_) && !was_read_only_;
    if (PQstatus(connection_) == CONNECTION_OK && !demoted) return absl::OkStatus();
    Disconnect("").IgnoreError();
  }
  if (in_transaction_) return absl::UnavailableError("the connection to PostgreSQL was lost");
  if (absl::Now() < next_attempt_) return connect_error_;

  // These are defaults. The URL overrides them because it comes last. An empty value lets the
  // environment variable apply.
  std::vector<const char*> keys = {"fallback_application_name"};
  std::vector<const char*> values = {"rollcall"};
  for (const auto& [key, variable, value] :
       {std::tuple("connect_timeout", "PGCONNECT_TIMEOUT", "3"),
        {"target_session_attrs", "PGTARGETSESSIONATTRS", "read-write"}}) {
    keys.push_back(key);
    values.push_back(Environment(variable).empty() ? value : "");
  }
  keys.insert(keys.end(), {"dbname", "client_encoding", nullptr});
  values.insert(values.end(), {url_.c_str(), "UTF8", nullptr});
  connection_ = PQconnectdbParams(keys.data(), values.data(), /*expand_dbname=*/1);
  if (PQstatus(connection_) != CONNECTION_OK || PQsetnonblocking(connection_, 1) != 0) {
    next_attempt_ = absl::Now() + kReconnectBackoff;
    return connect_error_ = Disconnect(PQerrorMessage(connection_));
  }
  PQsetNoticeProcessor(
      connection_, [](void* /*unused*/, const char* /*message*/) {}, nullptr);
  ++sessions_;
  was_read_only_ = IsReadOnly(connection_);
  const absl::Status status = PQsendQuery(connection_, kSessionSettings) == 1
                                  ? Receive(nullptr)
                                  : Disconnect(PQerrorMessage(connection_));
  return status.ok() ? status : Disconnect(status.message());
}

absl::Status Connection::AwaitSocket(bool writing) {
  pollfd socket{.fd = PQsocket(connection_),
                .events = static_cast<int16_t>(writing ? POLLIN | POLLOUT : POLLIN)};
  const int ready = poll(&socket, 1, static_cast<int>(absl::ToInt64Milliseconds(options_.timeout)));
  if (ready == 0) {
    next_attempt_ = absl::Now() + kReconnectBackoff;
    return connect_error_ = Disconnect("PostgreSQL did not answer");
  }
  return PQconsumeInput(connection_) == 1 ? absl::OkStatus()
                                          : Disconnect(PQerrorMessage(connection_));
}

absl::Status Connection::Receive(const OnRow& on_row) {
  for (int unsent = PQflush(connection_); unsent != 0; unsent = PQflush(connection_)) {
    RETURN_IF_ERROR(unsent < 0 ? Disconnect(PQerrorMessage(connection_))
                               : AwaitSocket(/*writing=*/true));
  }
  absl::Status status;
  while (true) {
    while (PQisBusy(connection_) != 0) RETURN_IF_ERROR(AwaitSocket(/*writing=*/false));
    const std::unique_ptr<PGresult, decltype(&PQclear)> result(PQgetResult(connection_), PQclear);
    if (result == nullptr) return status;
    if (PQresultStatus(result.get()) == PGRES_FATAL_ERROR) {
      // Use only the primary message, because the details may quote a row.
      const char* message = PQresultErrorField(result.get(), PG_DIAG_MESSAGE_PRIMARY);
      status.Update(absl::UnavailableError(
          OneLine(message != nullptr ? message : PQresultErrorMessage(result.get()))));
      const char* state = PQresultErrorField(result.get(), PG_DIAG_SQLSTATE);
      if (PQstatus(connection_) != CONNECTION_OK || (state != nullptr && state == kReadOnlyError))
        return Disconnect(status.message());
    }
    for (int row = 0; on_row && row < PQntuples(result.get()); ++row)
      on_row(ResultRow(result.get(), row));
  }
}

absl::Status Connection::Execute(const char* sql, absl::Span<const sql::Value> parameters,
                                 const OnRow& on_row) {
  RETURN_IF_ERROR(Connect());
  const int count = static_cast<int>(parameters.size());
  if (!prepared_.contains(sql)) {
    std::vector<Oid> types(count);
    std::transform(parameters.begin(), parameters.end(), types.begin(), TypeOf);
    const std::string name = absl::StrCat("s", prepared_.size());
    if (PQsendPrepare(connection_, name.c_str(), TranslateFromSqlite(sql).c_str(), count,
                      types.data()) != 1)
      return Disconnect(PQerrorMessage(connection_));
    RETURN_IF_ERROR(Receive(nullptr));
    prepared_[sql] = name;
  }
  std::vector<std::string> scratch(count);
  std::vector<const char*> values(count);
  std::vector<int> lengths(count);
  for (int i = 0; i < count; ++i) {
    if (const auto bytes = Encode(parameters[i], scratch[i])) {
      values[i] = bytes->empty() ? "" : bytes->data();
      lengths[i] = static_cast<int>(bytes->size());
    }
  }
  const std::vector<int> binary(count, 1);
  if (PQsendQueryPrepared(connection_, prepared_[sql].c_str(), count, values.data(), lengths.data(),
                          binary.data(), 1) != 1)
    return Disconnect(PQerrorMessage(connection_));
  PQsetSingleRowMode(connection_);  // The result may be as large as the fleet.
  return Receive(on_row);
}

absl::Status Connection::RunScript(const std::string& script) {
  RETURN_IF_ERROR(Connect());
  return PQsendQuery(connection_, script.c_str()) == 1 ? Receive(nullptr)
                                                       : Disconnect(PQerrorMessage(connection_));
}

// The script is sent in one message with the COMMIT, so that a frozen process cannot keep the lock.
absl::Status Connection::RunBeforeCommit(const std::string& script) {
  absl::StrAppend(&commit_script_, "SELECT FROM log_end FOR UPDATE;", script, ";");
  return absl::OkStatus();
}

absl::Status Connection::Transact(const std::function<absl::Status()>& body) {
  RETURN_IF_ERROR(
      RunScript(options_.snapshots ? "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" : "BEGIN"));
  in_transaction_ = true;
  commit_script_.clear();
  absl::Status status = body();
  if (status.ok()) status = RunScript(commit_script_ + "COMMIT");
  if (!status.ok()) RunScript("ROLLBACK").IgnoreError();
  in_transaction_ = false;
  return status;
}

absl::StatusOr<std::vector<std::string>> Connection::AwaitNotifications(absl::Duration timeout) {
  if (connection_ == nullptr) return absl::UnavailableError("not connected to PostgreSQL");
  pollfd socket{.fd = PQsocket(connection_), .events = POLLIN};
  poll(&socket, 1, static_cast<int>(absl::ToInt64Milliseconds(timeout)));
  if (PQconsumeInput(connection_) != 1) return Disconnect(PQerrorMessage(connection_));
  std::vector<std::string> payloads;
  while (PGnotify* notification = PQnotifies(connection_)) {
    payloads.emplace_back(notification->extra);
    PQfreemem(notification);
  }
  return payloads;
}

absl::StatusOr<std::string> Describe(const std::string& url) {
  // libpq's error for a bad URL quotes the password, so it is not passed on. libpq also parses the
  // end of a password with an unescaped / or @ as a host, port or database, which errors quote, so
  // such URLs are rejected too.
  const absl::Status malformed = InvalidArgument(
      "the database's URL is malformed; write postgresql://USER@HOST:PORT/DATABASE, with the "
      "password in PGPASSWORD or ~/.pgpass, or else percent-encoded");
  const bool has_scheme = url.starts_with("postgresql://") || url.starts_with("postgres://");
  PQconninfoOption* options = has_scheme ? PQconninfoParse(url.c_str(), nullptr) : nullptr;
  if (options == nullptr) return malformed;
  const absl::Cleanup free = [options] { PQconninfoFree(options); };
  std::map<std::string, std::string> parts;
  for (const PQconninfoOption* option = options; option->keyword != nullptr; ++option) {
    if (option->val != nullptr) parts[option->keyword] = option->val;
  }
  if ((parts["host"] + parts["dbname"]).find_first_of("@=") != std::string::npos ||
      absl::StrContains(parts["user"], '?') || absl::StrContains(parts["password"], "password=") ||
      parts["port"].find_first_not_of("0123456789,") != std::string::npos)
    return malformed;
  return Printable(absl::StrCat("postgresql://", parts["host"], parts["port"].empty() ? "" : ":",
                                parts["port"], "/", parts["dbname"]));
}

}  // namespace rollcall::postgres
