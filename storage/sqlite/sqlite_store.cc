#include "storage/sqlite/sqlite_store.h"

#include <absl/synchronization/mutex.h>

#include "services/common/status_macros.h"
#include "storage/sqlite/file_lock.h"
#include "storage/sqlite/log_reader.h"
#include "storage/sqlite/log_writer.h"
#include "storage/sqlite/past_reader.h"
#include "storage/sqlite/pruning.h"
#include "storage/sqlite/schema.h"

namespace rollcall {
namespace {

using sqlite::Connection;

// Bounds the part of the log that start-up and FindObjects must scan.
constexpr int64_t kEntriesPerCheckpoint = 20'000;

// A backup has no epoch, so that each restore begins a history of its own. What its collectors had
// sent, and could see, says nothing of the present.
absl::Status BeginNewEpoch(Connection& database) {
  std::vector<NamedSourceState> sources;
  RETURN_IF_ERROR(sqlite::ReadSources(database, [&sources](NamedSourceState source) {
    source.state.set_run("before a restore");
    source.state.clear_coverage();
    sources.push_back(std::move(source));
  }));
  std::vector<LogEntry> nothing;
  RETURN_IF_ERROR(sqlite::AppendToLog(database, absl::UnixEpoch(), nothing, sources));
  return database.Run("UPDATE meta SET epoch = lower(hex(randomblob(8)))");
}

// A connection, and the turn to use it.
struct Guarded {
  absl::Mutex mutex;
  std::unique_ptr<Connection> connection;

  absl::Status Do(const std::function<absl::Status(Connection&)>& body) {
    absl::MutexLock lock(&mutex);
    return connection->Transact([&] { return body(*connection); });
  }

  // Runs `body` in a transaction, and returns what it returns.
  template <typename Body>
  auto Transact(const Body& body) {
    decltype(body(*connection)) result;
    const absl::Status status = Do([&](Connection& database) {
      result = body(database);
      return result.status();
    });
    if (!status.ok()) result = status;
    return result;
  }
};

class SqliteStore final : public Store {
 public:
  // An empty path means memory, which has no second connection.
  absl::Status Open(const std::string& path, const char* vfs) {
    if (!path.empty()) RETURN_IF_ERROR(lock_.Acquire(path));
    ASSIGN_OR_RETURN(writer_.connection,
                     sqlite::OpenCurrent(path.empty() ? ":memory:" : path, vfs));
    Connection& database = *writer_.connection;
    ASSIGN_OR_RETURN(const int64_t restored, database.Number("SELECT epoch = '' FROM meta"));
    if (restored != 0)
      RETURN_IF_ERROR(database.Transact([&database] { return BeginNewEpoch(database); }));
    RETURN_IF_ERROR(database.Run("SELECT epoch FROM meta", {}, [this](const sqlite::Row& row) {
      epoch_ = std::string(row.Bytes(0));
    }));
    if (!path.empty()) {
      ASSIGN_OR_RETURN(reader_.connection, Connection::Open(path, /*read_only=*/true, vfs));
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

  absl::Status KeepWaits(const std::vector<v1::FinishedWait>& waits) override {
    return writer_.Do([&](Connection& database) { return sqlite::KeepWaits(database, waits); });
  }

  absl::StatusOr<bool> Prune(absl::Time horizon, int limit) override {
    return writer_.Transact(
        [&](Connection& database) { return sqlite::Prune(database, horizon, limit); });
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

  absl::StatusOr<Page> ReadSource(const std::string& source, Revision after,
                                  int limit) const override {
    return Reader().Transact(
        [&](Connection& database) { return sqlite::ReadSource(database, source, after, limit); });
  }

  absl::Status ReadPool(const KnownObject& pool, absl::Time from, absl::Time to,
                        const std::function<void(LogEntry)>& on_entry) const override {
    return Reader().Do(
        [&](Connection& database) { return sqlite::ReadPool(database, pool, from, to, on_entry); });
  }

  absl::Status ReadRollouts(
      const std::vector<KnownObject>& pools, RolloutPlace before, absl::Time since,
      const std::function<bool(RolloutPlace, const LogEntry&)>& take) const override {
    return Reader().Do([&](Connection& database) {
      return sqlite::ReadRollouts(database, pools, before, since, take);
    });
  }

  absl::Status ReadWaits(int64_t before, absl::Time since,
                         const std::function<bool(v1::FinishedWait&)>& take) const override {
    return Reader().Do(
        [&](Connection& database) { return sqlite::ReadWaits(database, before, since, take); });
  }

  absl::StatusOr<Page> ReadVerdicts(Revision after, int limit) const override {
    return Reader().Transact(
        [&](Connection& database) { return sqlite::ReadVerdicts(database, after, limit); });
  }

 private:
  Guarded& Reader() const { return reader_.connection != nullptr ? reader_ : writer_; }

  sqlite::FileLock lock_;  // First, so that it is closed last.
  mutable Guarded writer_;
  mutable Guarded reader_;
  std::string epoch_;
  int64_t since_checkpoint_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const std::string& path, const char* vfs) {
  auto store = std::make_unique<SqliteStore>();
  RETURN_IF_ERROR(sqlite::Refusal(path, store->Open(sqlite::AsFileName(path), vfs)));
  return store;
}

absl::StatusOr<std::unique_ptr<Store>> OpenMemoryStore() {
  auto store = std::make_unique<SqliteStore>();
  RETURN_IF_ERROR(store->Open("", nullptr));
  return store;
}

}  // namespace rollcall
