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

// An index takes rows of up to 2,700 bytes, and some have two keys.
constexpr size_t kMaxKeyLength = 1000;
// While the server is away, callers that queue up do not each wait to find that out.
constexpr absl::Duration kBetweenAttempts = absl::Milliseconds(200);

// The statements are written for the plans that their indexes give, which statistics of a young or
// fast-growing table would lead the planner away from. An acknowledgement needs a commit to be on
// disk.
constexpr const char* kSession = R"sql(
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

// Nothing for null. `scratch` holds what the value itself does not.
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

std::string Translate(absl::string_view sql) {
  const std::string plain =
      absl::StrReplaceAll(sql, {{"CROSS JOIN", "JOIN"}, {"INDEXED BY log_by_folder", ""}});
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
  // Of any width, a boolean's included.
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

}  // namespace

Array::Array(Of type) {
  // Dimensions, flags, the elements' type, their number and the first index.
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

absl::Status Connection::Drop(absl::string_view why) {
  const absl::Status status = absl::UnavailableError(OneLine(why));
  PQfinish(std::exchange(connection_, nullptr));
  prepared_.clear();
  return status;
}

absl::Status Connection::Connect() {
  if (connection_ != nullptr) {
    // One that the server has closed in the meantime has its last words and then its end to be
    // read.
    for (int i = 0; i < 2 && !in_transaction_ && PQstatus(connection_) == CONNECTION_OK; ++i) {
      pollfd socket{.fd = PQsocket(connection_), .events = POLLIN};
      if (poll(&socket, 1, 0) <= 0) break;
      PQconsumeInput(connection_);
    }
    if (PQstatus(connection_) == CONNECTION_OK) return absl::OkStatus();
    Drop("").IgnoreError();
  }
  if (in_transaction_) return absl::UnavailableError("the connection to PostgreSQL was lost");
  if (absl::Now() < next_attempt_) return refusal_;

  // The URL comes last, and so outranks these. The environment must outrank them too.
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
    next_attempt_ = absl::Now() + kBetweenAttempts;
    return refusal_ = Drop(PQerrorMessage(connection_));
  }
  PQsetNoticeProcessor(
      connection_, [](void* /*unused*/, const char* /*message*/) {}, nullptr);
  ++sessions_;
  const absl::Status status = PQsendQuery(connection_, kSession) == 1
                                  ? Receive(nullptr)
                                  : Drop(PQerrorMessage(connection_));
  return status.ok() ? status : Drop(status.message());
}

absl::Status Connection::AwaitSocket(bool writing) {
  pollfd socket{.fd = PQsocket(connection_),
                .events = static_cast<int16_t>(writing ? POLLIN | POLLOUT : POLLIN)};
  const int ready = poll(&socket, 1, static_cast<int>(absl::ToInt64Milliseconds(options_.timeout)));
  if (ready == 0) {
    next_attempt_ = absl::Now() + kBetweenAttempts;
    return refusal_ = Drop("PostgreSQL did not answer");
  }
  return PQconsumeInput(connection_) == 1 ? absl::OkStatus() : Drop(PQerrorMessage(connection_));
}

absl::Status Connection::Receive(const OnRow& on_row) {
  for (int unsent = PQflush(connection_); unsent != 0; unsent = PQflush(connection_)) {
    RETURN_IF_ERROR(unsent < 0 ? Drop(PQerrorMessage(connection_)) : AwaitSocket(/*writing=*/true));
  }
  absl::Status status;
  while (true) {
    while (PQisBusy(connection_) != 0) RETURN_IF_ERROR(AwaitSocket(/*writing=*/false));
    const std::unique_ptr<PGresult, decltype(&PQclear)> result(PQgetResult(connection_), PQclear);
    if (result == nullptr) return status;
    if (PQresultStatus(result.get()) == PGRES_FATAL_ERROR) {
      // The details may quote a row.
      const char* message = PQresultErrorField(result.get(), PG_DIAG_MESSAGE_PRIMARY);
      status.Update(absl::UnavailableError(
          OneLine(message != nullptr ? message : PQresultErrorMessage(result.get()))));
      if (PQstatus(connection_) != CONNECTION_OK) return Drop(status.message());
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
    if (PQsendPrepare(connection_, name.c_str(), Translate(sql).c_str(), count, types.data()) != 1)
      return Drop(PQerrorMessage(connection_));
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
    return Drop(PQerrorMessage(connection_));
  PQsetSingleRowMode(connection_);  // A whole fleet may be coming.
  return Receive(on_row);
}

absl::Status Connection::RunScript(const std::string& script) {
  RETURN_IF_ERROR(Connect());
  return PQsendQuery(connection_, script.c_str()) == 1 ? Receive(nullptr)
                                                       : Drop(PQerrorMessage(connection_));
}

// It goes in one message with the COMMIT, so that a process that freezes cannot hold the lock.
absl::Status Connection::RunLast(const std::string& script) {
  absl::StrAppend(&last_script_, "SELECT FROM log_end FOR UPDATE;", script, ";");
  return absl::OkStatus();
}

absl::Status Connection::Transact(const std::function<absl::Status()>& body) {
  RETURN_IF_ERROR(
      RunScript(options_.snapshots ? "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" : "BEGIN"));
  in_transaction_ = true;
  last_script_.clear();
  absl::Status status = body();
  if (status.ok()) status = RunScript(last_script_ + "COMMIT");
  if (!status.ok()) RunScript("ROLLBACK").IgnoreError();
  in_transaction_ = false;
  return status;
}

absl::StatusOr<std::vector<std::string>> Connection::AwaitNotifications(absl::Duration wait) {
  if (connection_ == nullptr) return absl::UnavailableError("there is no connection");
  pollfd socket{.fd = PQsocket(connection_), .events = POLLIN};
  poll(&socket, 1, static_cast<int>(absl::ToInt64Milliseconds(wait)));
  if (PQconsumeInput(connection_) != 1) return Drop(PQerrorMessage(connection_));
  std::vector<std::string> payloads;
  while (PGnotify* notification = PQnotifies(connection_)) {
    payloads.emplace_back(notification->extra);
    PQfreemem(notification);
  }
  return payloads;
}

absl::StatusOr<std::string> Describe(const std::string& url) {
  // libpq's own account of a bad URL quotes it, password and all. And it would take the end of a
  // password that has a stray / or @ for a host, a port or a database, which errors name.
  const absl::Status bad = InvalidArgument(
      "the database's URL is malformed; write postgresql://USER@HOST:PORT/DATABASE, with the "
      "password in PGPASSWORD or ~/.pgpass, or else percent-encoded");
  const bool has_scheme = url.starts_with("postgresql://") || url.starts_with("postgres://");
  PQconninfoOption* options = has_scheme ? PQconninfoParse(url.c_str(), nullptr) : nullptr;
  if (options == nullptr) return bad;
  const absl::Cleanup free = [options] { PQconninfoFree(options); };
  std::map<std::string, std::string> given;
  for (const PQconninfoOption* option = options; option->keyword != nullptr; ++option) {
    if (option->val != nullptr) given[option->keyword] = option->val;
  }
  if ((given["host"] + given["dbname"]).find_first_of("@=") != std::string::npos ||
      absl::StrContains(given["user"], '?') || absl::StrContains(given["password"], "password=") ||
      given["port"].find_first_not_of("0123456789,") != std::string::npos)
    return bad;
  return Printable(absl::StrCat("postgresql://", given["host"], given["port"].empty() ? "" : ":",
                                given["port"], "/", given["dbname"]));
}

}  // namespace rollcall::postgres
