#include "storage/postgres/postgres_store.h"

#include <absl/strings/match.h>
#include <spdlog/spdlog.h>

#include "services/common/status_macros.h"
#include "storage/postgres/log_writer.h"
#include "storage/postgres/replica_coordinator.h"
#include "storage/postgres/schema.h"
#include "storage/sql/checkpoint.h"
#include "storage/sql/log_reader.h"
#include "storage/sql/pruning.h"
#include "storage/sql/sql_store.h"

namespace rollcall {
namespace {

using postgres::Connection;

constexpr Connection::Options kDefaultOptions{.snapshots = true};
constexpr Connection::Options kFullScanOptions{.snapshots = true, .timeout = absl::Minutes(30)};

class PostgresStore final : public sql::SqlStore {
 public:
  PostgresStore(const std::string& url, std::unique_ptr<Connection> writer, std::string epoch,
                absl::Duration lease_duration)
      : epoch_(std::move(epoch)),
        writer_(std::move(writer)),
        coordinator_(url, *writer_, lease_duration) {
    for (GuardedConnection& reader : readers_)
      reader.connection = std::make_unique<Connection>(url, kDefaultOptions);
  }

  Replication& replication() { return coordinator_; }
  const std::string& epoch() const override { return epoch_; }

  absl::Status Append(absl::Time now, std::vector<LogEntry>& entries,
                      const std::vector<NamedSourceState>& sources) override {
    RETURN_IF_ERROR(coordinator_.Append(now, entries, sources));
    // The replica whose commit crosses a multiple of kEntriesPerCheckpoint advances the checkpoint.
    // If that fails, the next checkpoint covers these entries too.
    if (!entries.empty() && (entries.front().revision - 1) / sql::kEntriesPerCheckpoint !=
                                entries.back().revision / sql::kEntriesPerCheckpoint) {
      const absl::Status status =
          WithMaintenanceLock([this] { return sql::Checkpoint(*writer_); }).status();
      if (!status.ok())
        spdlog::warn("cannot advance the checkpoint, which slows the next start: {}",
                     std::string(status.message()));
    }
    return absl::OkStatus();
  }

  absl::Status RenameSource(const NamedSourceState& from, const NamedSourceState& to) override {
    return coordinator_.RenameSource(from, to);
  }

  absl::Status AppendWaits(const std::vector<v1::FinishedWait>& waits) override {
    return postgres::AppendWaits(*writer_, waits);
  }

  absl::StatusOr<bool> Prune(absl::Time horizon, int limit) override {
    return WithMaintenanceLock([&] { return sql::Prune(*writer_, horizon, limit); });
  }

  absl::StatusOr<Revision> Load(const std::function<void(NamedSourceState)>& on_source,
                                const std::function<void(LogEntry)>& on_entry) override {
    writer_->set_options(kFullScanOptions);
    absl::StatusOr<Revision> last = coordinator_.Load(on_source, on_entry);
    writer_->set_options(kDefaultOptions);
    return last;
  }

 private:
  absl::Span<GuardedConnection> Readers() const override { return absl::MakeSpan(readers_); }

  // Runs `work` in a transaction, or skips it if another replica has the maintenance lock. The
  // server disconnects a replica that freezes while it has the lock.
  template <typename Work>
  std::invoke_result_t<Work> WithMaintenanceLock(const Work& work) {
    writer_->set_options({});
    auto result = sql::InTransaction(*writer_, [&]() -> std::invoke_result_t<Work> {
      ASSIGN_OR_RETURN(
          const int64_t locked,
          writer_->QueryInt("SELECT pg_try_advisory_xact_lock(?), "
                            "set_config('idle_in_transaction_session_timeout', '5s', true)",
                            {postgres::kMaintenanceLock}));
      if (locked == 0) return 0;
      return work();
    });
    writer_->set_options(kDefaultOptions);
    return result;
  }

  const std::string epoch_;
  std::unique_ptr<Connection> writer_;
  postgres::ReplicaCoordinator coordinator_;
  mutable ReaderPool readers_;
};

}  // namespace

bool IsPostgresUrl(absl::string_view text) {
  return absl::StartsWithIgnoreCase(text, "postgresql:") ||
         absl::StartsWithIgnoreCase(text, "postgres:");
}

absl::StatusOr<std::string> DescribePostgres(const std::string& url) {
  return postgres::Describe(url);
}

absl::StatusOr<SharedStore> OpenPostgresStore(const std::string& url,
                                              absl::Duration lease_duration) {
  ASSIGN_OR_RETURN(std::unique_ptr<Connection> writer,
                   postgres::OpenAndMigrate(url, kDefaultOptions));
  std::string epoch;
  RETURN_IF_ERROR(writer->Run("SELECT epoch FROM meta", {}, [&epoch](const sql::Row& row) {
    epoch = std::string(row.Bytes(0));
  }));
  auto store =
      std::make_unique<PostgresStore>(url, std::move(writer), std::move(epoch), lease_duration);
  Replication& replication = store->replication();
  return SharedStore{std::move(store), &replication};
}

absl::StatusOr<std::unique_ptr<GrantStore>> OpenPostgresGrants(const std::string& url,
                                                               bool create) {
  ASSIGN_OR_RETURN(std::unique_ptr<Connection> database,
                   postgres::OpenAndMigrate(url, {.timeout = absl::Seconds(3)}, create));
  return sql::NewGrantStore(std::move(database));
}

absl::StatusOr<std::unique_ptr<RouteStore>> OpenPostgresRoutes(const std::string& url) {
  ASSIGN_OR_RETURN(std::unique_ptr<Connection> database,
                   postgres::OpenAndMigrate(url, {.timeout = absl::Seconds(3)}, /*create=*/false));
  return sql::NewRouteStore(std::move(database));
}

absl::StatusOr<int64_t> CheckPostgres(const std::string& url) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Connection> database,
                   postgres::OpenAndMigrate(url, kFullScanOptions, /*create=*/false));
  return sql::InTransaction(*database, [&database] { return sql::CheckLog(*database); });
}

}  // namespace rollcall
