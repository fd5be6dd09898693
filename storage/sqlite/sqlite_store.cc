#include "storage/sqlite/sqlite_store.h"

#include <filesystem>

#include "services/common/status_macros.h"
#include "storage/sql/checkpoint.h"
#include "storage/sql/entries.h"
#include "storage/sql/log_reader.h"
#include "storage/sql/pruning.h"
#include "storage/sql/sql_store.h"
#include "storage/sqlite/file_lock.h"
#include "storage/sqlite/log_writer.h"
#include "storage/sqlite/reserve.h"
#include "storage/sqlite/schema.h"

namespace rollcall {
namespace {

using sqlite::Connection;

// A backup has an empty epoch, so that each restore starts a new one. Each source's collector run
// and coverage are out of date, and are reset so that its collector must send a snapshot.
absl::Status BeginNewEpoch(Connection& database) {
  std::vector<NamedSourceState> sources;
  RETURN_IF_ERROR(sql::ReadSources(database, [&sources](NamedSourceState source) {
    source.state.set_run("before a restore");
    source.state.clear_coverage();
    sources.push_back(std::move(source));
  }));
  std::vector<LogEntry> no_entries;
  RETURN_IF_ERROR(sqlite::AppendToLog(database, absl::UnixEpoch(), no_entries, sources));
  return database.Run("UPDATE meta SET epoch = lower(hex(randomblob(8)))");
}

class SqliteStore final : public sql::SqlStore {
 public:
  // An empty path opens an in-memory database, whose one connection also serves reads.
  absl::Status Open(const std::string& path, const char* vfs) {
    if (!path.empty()) {
      RETURN_IF_ERROR(lock_.Acquire(path));
      reserve_.emplace(path);
    }
    const auto open = [&] { return sqlite::OpenAndMigrate(path.empty() ? ":memory:" : path, vfs); };
    absl::StatusOr<std::unique_ptr<Connection>> attempt = open();
    if (ReleaseReserveIfFull(attempt.status())) attempt = open();
    ASSIGN_OR_RETURN(std::unique_ptr<Connection> opened, std::move(attempt));
    Connection& database = *(database_ = opened.get());
    writer_.connection = std::move(opened);
    ASSIGN_OR_RETURN(const int64_t restored, database.QueryInt("SELECT epoch = '' FROM meta"));
    if (restored != 0)
      RETURN_IF_ERROR(database.Transact([&database] { return BeginNewEpoch(database); }));
    RETURN_IF_ERROR(database.Run("SELECT epoch FROM meta", {}, [this](const sql::Row& row) {
      epoch_ = std::string(row.Bytes(0));
    }));
    if (path.empty()) return absl::OkStatus();
    for (GuardedConnection& reader : readers_) {
      ASSIGN_OR_RETURN(reader.connection, Connection::Open(path, /*read_only=*/true, vfs));
    }
    return absl::OkStatus();
  }

  const std::string& epoch() const override { return epoch_; }

  absl::Status Append(absl::Time now, std::vector<LogEntry>& entries,
                      const std::vector<NamedSourceState>& sources) override {
    absl::MutexLock lock(&writer_.mutex);
    RETURN_IF_ERROR(CheckSpace());
    entries_since_checkpoint_ += std::ssize(entries);
    return Write([&] {
      RETURN_IF_ERROR(sqlite::AppendToLog(*database_, now, entries, sources));
      if (entries_since_checkpoint_ < sql::kEntriesPerCheckpoint) return absl::OkStatus();
      entries_since_checkpoint_ = 0;
      return sql::Checkpoint(*database_).status();
    });
  }

  absl::Status AppendWaits(const std::vector<v1::FinishedWait>& waits) override {
    absl::MutexLock lock(&writer_.mutex);
    RETURN_IF_ERROR(CheckSpace());
    return Write([&] { return sqlite::AppendWaits(*database_, waits); });
  }

  absl::Status RenameSource(const NamedSourceState& from, const NamedSourceState& to) override {
    absl::MutexLock lock(&writer_.mutex);
    return Write([&] { return sqlite::RenameSource(*database_, from.name, to); });
  }

  absl::StatusOr<bool> Prune(absl::Time horizon, int limit) override {
    absl::MutexLock lock(&writer_.mutex);
    bool more = false;
    RETURN_IF_ERROR(Write([&]() -> absl::Status {
      ASSIGN_OR_RETURN(more, sql::Prune(*database_, horizon, limit));
      return absl::OkStatus();
    }));
    return more;
  }

  absl::StatusOr<Revision> Load(const std::function<void(NamedSourceState)>& on_source,
                                const std::function<void(LogEntry)>& on_entry) override {
    absl::MutexLock lock(&writer_.mutex);
    // This only saves time, so a full disk does not stop the service from starting.
    Write([this] { return sql::Checkpoint(*database_).status(); }).IgnoreError();
    return sql::InTransaction(*database_, [&]() -> absl::StatusOr<Revision> {
      ASSIGN_OR_RETURN(const Revision checkpoint,
                       database_->QueryInt("SELECT checkpoint FROM meta"));
      RETURN_IF_ERROR(sql::ReadSources(*database_, on_source));
      RETURN_IF_ERROR(sql::LoadCheckpoint(*database_, on_entry));
      RETURN_IF_ERROR(sql::ForEachEntry(*database_,
                                        SELECT_ENTRIES "FROM log" WITH_OBJECT_AND_SOURCE
                                                       "WHERE revision > ? ORDER BY revision",
                                        {checkpoint}, on_entry));
      return database_->QueryInt("SELECT revision FROM log_end");
    });
  }

  absl::StatusOr<Revision> LoadStates(
      const std::function<void(NamedSourceState)>& on_source) override {
    absl::MutexLock lock(&writer_.mutex);
    // A source is loaded from the checkpoint alone, which a full disk may leave behind the log.
    if (!Write([this] { return sql::Checkpoint(*database_).status(); }).ok())
      return Store::LoadStates(on_source);
    ASSIGN_OR_RETURN(oldest_deletion_to_load_, sql::OldestDeletionToLoad(*database_));
    RETURN_IF_ERROR(sql::ReadSources(*database_, on_source));
    return database_->QueryInt("SELECT revision FROM log_end");
  }

  absl::Status LoadSource(const std::string& source,
                          const std::function<void(LogEntry)>& on_entry) override {
    absl::MutexLock lock(&writer_.mutex);
    return sql::LoadCheckpointOf(*database_, source, oldest_deletion_to_load_, on_entry);
  }

 private:
  bool ReleaseReserveIfFull(const absl::Status& status) {
    return absl::IsResourceExhausted(status) && reserve_ && reserve_->Release();
  }

  absl::Status Write(const std::function<absl::Status()>& body) {
    absl::Status status = database_->Transact(body);
    if (!absl::IsResourceExhausted(status)) return status;
    ReleaseReserveIfFull(status);
    // The write-ahead log's space can be reused only once its pages are in the database.
    database_->RunScript("PRAGMA wal_checkpoint(PASSIVE)").IgnoreError();
    return status;
  }

  // While the reserve is released, its space is for pruning. New entries may use only the pages
  // that pruning has freed.
  absl::Status CheckSpace() {
    constexpr int64_t kMinFreePages = 256;
    if (!reserve_ || reserve_->Acquire()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const int64_t free_pages, database_->QueryInt("PRAGMA freelist_count"));
    if (free_pages >= kMinFreePages) return absl::OkStatus();
    return absl::ResourceExhaustedError(
        "the database's disk is full; free some space, or shorten --retention");
  }
  absl::Span<GuardedConnection> Readers() const override {
    return readers_[0].connection != nullptr ? absl::MakeSpan(readers_)
                                             : absl::MakeSpan(&writer_, 1);
  }

  sqlite::FileLock lock_;                   // Declared first, so that it is closed last.
  std::optional<sqlite::Reserve> reserve_;  // Unset in memory.
  mutable GuardedConnection writer_;
  Connection* database_ = nullptr;  // Owned by `writer_`.
  mutable ReaderPool readers_;
  std::string epoch_;
  int64_t entries_since_checkpoint_ = 0;
  Revision oldest_deletion_to_load_ = 0;
};

// Opens `file` without locking it. Returns null if it needs a migration.
absl::StatusOr<std::unique_ptr<Connection>> OpenIfMigrated(const std::string& file) {
  ASSIGN_OR_RETURN(std::unique_ptr<Connection> database,
                   Connection::Open(file, /*read_only=*/false));
  ASSIGN_OR_RETURN(const int64_t version, sqlite::VersionOf(*database));
  if (version < std::ssize(sqlite::Migrations())) return nullptr;
  RETURN_IF_ERROR(database->RunScript("PRAGMA synchronous = FULL"));
  return database;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const std::string& path, const char* vfs) {
  auto store = std::make_unique<SqliteStore>();
  RETURN_IF_ERROR(sqlite::OpenError(path, store->Open(sqlite::AsFileName(path), vfs)));
  return store;
}

absl::StatusOr<std::unique_ptr<Store>> OpenMemoryStore() {
  auto store = std::make_unique<SqliteStore>();
  RETURN_IF_ERROR(store->Open("", nullptr));
  return store;
}

absl::StatusOr<std::unique_ptr<RouteStore>> OpenSqliteRoutes(const std::string& path) {
  absl::StatusOr<std::unique_ptr<Connection>> database = OpenIfMigrated(sqlite::AsFileName(path));
  if (database.ok() && *database == nullptr)
    database = absl::FailedPreconditionError("it has not been migrated");
  RETURN_IF_ERROR(sqlite::OpenError(path, database.status()));
  return sql::NewRouteStore(*std::move(database));
}

absl::StatusOr<std::unique_ptr<GrantStore>> OpenSqliteGrants(const std::string& path, bool create) {
  const std::string file = sqlite::AsFileName(path);
  std::error_code ignored;
  const bool exists = std::filesystem::exists(file, ignored);
  if (!exists && !create)
    return sqlite::OpenError(path, absl::NotFoundError("there is no such file; check --db"));
  absl::StatusOr<std::unique_ptr<Connection>> database = exists ? OpenIfMigrated(file) : nullptr;
  if (database.ok() && *database == nullptr) {
    // Migrating needs the file lock, which OpenSqliteStore() takes.
    RETURN_IF_ERROR(OpenSqliteStore(path).status());
    database = OpenIfMigrated(file);
  }
  RETURN_IF_ERROR(sqlite::OpenError(path, database.status()));
  return sql::NewGrantStore(*std::move(database));
}

}  // namespace rollcall
