#include "storage/postgres/postgres_store.h"

#include <absl/strings/match.h>

#include "services/common/status_macros.h"
#include "storage/postgres/log_writer.h"
#include "storage/postgres/membership.h"
#include "storage/postgres/schema.h"
#include "storage/sql/checkpoint.h"
#include "storage/sql/log_reader.h"
#include "storage/sql/pruning.h"
#include "storage/sql/sql_store.h"

namespace rollcall {
namespace {

using postgres::Connection;

constexpr Connection::Options kUsual{.snapshots = true};
constexpr Connection::Options kWholeTables{.snapshots = true, .timeout = absl::Minutes(30)};

class PostgresStore final : public sql::SqlStore {
 public:
  PostgresStore(const std::string& url, std::unique_ptr<Connection> writer, std::string epoch,
                absl::Duration lease)
      : epoch_(std::move(epoch)), writer_(std::move(writer)), membership_(url, *writer_, lease) {
    reader_.connection = std::make_unique<Connection>(url, kUsual);
  }

  Replication& replication() { return membership_; }
  const std::string& epoch() const override { return epoch_; }

  absl::Status Append(absl::Time now, std::vector<LogEntry>& entries,
                      const std::vector<NamedSourceState>& sources) override {
    RETURN_IF_ERROR(membership_.Append(now, entries, sources));
    // Whoever passes a round number makes the checkpoint. If that fails, the next will do.
    if (!entries.empty() && (entries.front().revision - 1) / sql::kEntriesPerCheckpoint !=
                                entries.back().revision / sql::kEntriesPerCheckpoint)
      WithMaintenanceLock([this] { return sql::Checkpoint(*writer_); }).IgnoreError();
    return absl::OkStatus();
  }

  absl::Status AppendWaits(const std::vector<v1::FinishedWait>& waits) override {
    return postgres::AppendWaits(*writer_, waits);
  }

  absl::StatusOr<bool> Prune(absl::Time horizon, int limit) override {
    return WithMaintenanceLock([&] { return sql::Prune(*writer_, horizon, limit); });
  }

  absl::StatusOr<Revision> Load(const std::function<void(NamedSourceState)>& on_source,
                                const std::function<void(LogEntry)>& on_entry) override {
    writer_->set_options(kWholeTables);
    absl::StatusOr<Revision> last = membership_.Load(on_source, on_entry);
    writer_->set_options(kUsual);
    return last;
  }

 private:
  Guarded& Reader() const override { return reader_; }

  // Runs `work`, unless another replica is at such work already. One that freezes in it is cut off.
  template <typename Work>
  std::invoke_result_t<Work> WithMaintenanceLock(const Work& work) {
    writer_->set_options({});
    auto result = sql::InTransaction(*writer_, [&]() -> std::invoke_result_t<Work> {
      ASSIGN_OR_RETURN(
          const int64_t chosen,
          writer_->Number("SELECT pg_try_advisory_xact_lock(?), "
                          "set_config('idle_in_transaction_session_timeout', '5s', true)",
                          {postgres::kMaintenanceLock}));
      if (chosen == 0) return 0;
      return work();
    });
    writer_->set_options(kUsual);
    return result;
  }

  const std::string epoch_;
  std::unique_ptr<Connection> writer_;
  postgres::Membership membership_;
  mutable Guarded reader_;
};

}  // namespace

bool IsPostgresUrl(absl::string_view text) {
  return absl::StartsWithIgnoreCase(text, "postgresql:") ||
         absl::StartsWithIgnoreCase(text, "postgres:");
}

absl::StatusOr<std::string> DescribePostgres(const std::string& url) {
  return postgres::Describe(url);
}

absl::StatusOr<SharedStore> OpenPostgresStore(const std::string& url, absl::Duration lease) {
  ASSIGN_OR_RETURN(std::unique_ptr<Connection> writer, postgres::OpenCurrent(url, kUsual));
  std::string epoch;
  RETURN_IF_ERROR(writer->Run("SELECT epoch FROM meta", {}, [&epoch](const sql::Row& row) {
    epoch = std::string(row.Bytes(0));
  }));
  auto store = std::make_unique<PostgresStore>(url, std::move(writer), std::move(epoch), lease);
  Replication& replication = store->replication();
  return SharedStore{std::move(store), &replication};
}

absl::StatusOr<std::unique_ptr<GrantStore>> OpenPostgresGrants(const std::string& url,
                                                               bool create) {
  ASSIGN_OR_RETURN(std::unique_ptr<Connection> database,
                   postgres::OpenCurrent(url, {.timeout = absl::Seconds(3)}, create));
  return sql::NewGrantStore(std::move(database));
}

absl::StatusOr<int64_t> CheckPostgres(const std::string& url) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Connection> database,
                   postgres::OpenCurrent(url, kWholeTables, /*create=*/false));
  return sql::InTransaction(*database, [&database] { return sql::CheckLog(*database); });
}

}  // namespace rollcall
