#include "storage/sqlite/sqlite_store.h"

#include <system_error>

#include <absl/synchronization/mutex.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "services/common/status_macros.h"
#include "storage/sqlite/log_reader.h"
#include "storage/sqlite/log_writer.h"
#include "storage/sqlite/schema.h"

namespace rollcall {
namespace {

using sqlite::Connection;

// Bounds the part of the log that start-up and FindObjects must scan.
constexpr int64_t kEntriesPerCheckpoint = 20'000;

// Keeps a second service off the file. SQLite's own locks are of another sort, and do not mind it.
class FileLock {
 public:
  FileLock() = default;
  ~FileLock() {
    if (descriptor_ >= 0) close(descriptor_);
  }
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

  absl::Status Acquire(const std::string& path) {
    descriptor_ = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0640);
    if (descriptor_ < 0) {
      return Invalid(std::generic_category().message(errno),
                     "; name a file in a directory that exists and that you may write to");
    }
    if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0) {
      return Invalid("another service is using it; stop that one, or choose another file");
    }
    return absl::OkStatus();
  }

 private:
  int descriptor_ = -1;
};

// A connection, and the turn to use it.
struct Guarded {
  absl::Mutex mutex;
  std::unique_ptr<Connection> connection;

  // Runs `body` in a transaction, and returns what it returns.
  template <typename Body>
  auto Transact(const Body& body) {
    absl::MutexLock lock(&mutex);
    decltype(body(*connection)) result;
    const absl::Status status = connection->Transact([&] {
      result = body(*connection);
      return result.status();
    });
    if (!status.ok()) result = status;
    return result;
  }
};

class SqliteStore final : public Store {
 public:
  // An empty path means memory, which has no second connection.
  absl::Status Open(const std::string& path) {
    if (!path.empty()) RETURN_IF_ERROR(lock_.Acquire(path));
    ASSIGN_OR_RETURN(writer_.connection, Connection::Open(path.empty() ? ":memory:" : path, false));
    RETURN_IF_ERROR(sqlite::Migrate(*writer_.connection, sqlite::Migrations()));
    RETURN_IF_ERROR(writer_.connection->Run(
        "SELECT epoch FROM meta", {},
        [this](const sqlite::Row& row) { epoch_ = std::string(row.Bytes(0)); }));
    if (!path.empty()) {
      ASSIGN_OR_RETURN(reader_.connection, Connection::Open(path, true));
    }
    return absl::OkStatus();
  }

  const std::string& epoch() const override { return epoch_; }

  absl::Status Append(absl::Time now, std::vector<LogEntry>& entries,
                      const std::vector<NamedSourceState>& sources) override {
    since_checkpoint_ += std::ssize(entries);
    return writer_
        .Transact([&](Connection& database) -> absl::StatusOr<Revision> {
          RETURN_IF_ERROR(sqlite::AppendToLog(database, now, entries, sources));
          if (since_checkpoint_ < kEntriesPerCheckpoint) return 0;
          since_checkpoint_ = 0;
          return sqlite::Checkpoint(database);
        })
        .status();
  }

  absl::StatusOr<Revision> Load(const std::function<void(NamedSourceState)>& on_source,
                                const std::function<void(LogEntry)>& on_entry) override {
    return writer_.Transact([&](Connection& database) -> absl::StatusOr<Revision> {
      ASSIGN_OR_RETURN(const Revision last, sqlite::Checkpoint(database));
      RETURN_IF_ERROR(sqlite::LoadPresent(database, on_source, on_entry));
      return last;
    });
  }

  absl::StatusOr<std::vector<KnownObject>> FindObjects(const std::string& kind,
                                                       const std::string& name) const override {
    return Reader().Transact(
        [&](Connection& database) { return sqlite::FindObjects(database, kind, name); });
  }

  absl::StatusOr<Page> ReadHistory(const std::vector<KnownObject>& roots, Revision after,
                                   absl::Time since, int limit) const override {
    return Reader().Transact([&](Connection& database) {
      return sqlite::ReadHistory(database, roots, after, since, limit);
    });
  }

  absl::StatusOr<Page> ReadVerdicts(Revision after, int limit) const override {
    return Reader().Transact(
        [&](Connection& database) { return sqlite::ReadVerdicts(database, after, limit); });
  }

 private:
  Guarded& Reader() const { return reader_.connection != nullptr ? reader_ : writer_; }

  // First, so that it is closed last: closing any descriptor of a file drops SQLite's locks on it.
  FileLock lock_;
  mutable Guarded writer_;
  mutable Guarded reader_;
  std::string epoch_;
  int64_t since_checkpoint_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const std::string& path) {
  if (path.empty()) return Invalid("the database's path is empty; name a file");
  auto store = std::make_unique<SqliteStore>();
  // The prefix keeps SQLite from reading ":memory:" or "file:" as anything but a file's name.
  const absl::Status status = store->Open(path[0] == '/' ? path : "./" + path);
  if (status.ok()) return store;
  return Invalid(
      "cannot use the database ", path, ": ", status.message(),
      absl::IsDataLoss(status) ? "; restore it from a backup, or choose another file" : "");
}

absl::StatusOr<std::unique_ptr<Store>> OpenMemoryStore() {
  auto store = std::make_unique<SqliteStore>();
  RETURN_IF_ERROR(store->Open(""));
  return store;
}

}  // namespace rollcall
