#pragma once

#include <array>
#include <memory>

#include <absl/synchronization/mutex.h>

#include "rollcall/grants.h"
#include "rollcall/routes.h"
#include "rollcall/store.h"
#include "storage/sql/connection.h"

namespace rollcall::sql {

// Runs `body` in a transaction, and returns the StatusOr that it returns.
template <typename Body>
auto InTransaction(Connection& database, const Body& body) {
  decltype(body()) result;
  const absl::Status status = database.Transact([&] {
    result = body();
    return result.status();
  });
  if (!status.ok()) result = status;
  return result;
}

// Implements Store's read methods, which are the same for every database.
class SqlStore : public Store {
 public:
  absl::StatusOr<std::vector<KnownObject>> FindObjects(const std::string& kind,
                                                       const std::string& name) const final;
  absl::StatusOr<Page> ReadHistory(const std::vector<KnownObject>& roots, Revision after,
                                   absl::Time since, int limit) const final;
  absl::StatusOr<Page> ReadSource(const std::string& source, Revision after, int limit) const final;
  absl::StatusOr<Page> ReadVerdicts(Revision after, int limit) const final;
  absl::Status ReadPool(const KnownObject& pool, absl::Time from, absl::Time to,
                        const std::function<void(LogEntry)>& on_entry) const final;
  absl::Status ReadRollouts(
      const std::vector<KnownObject>& pools, RolloutCursor before, absl::Time since,
      const std::function<bool(RolloutCursor, const LogEntry&)>& take) const final;
  absl::Status ReadWaits(int64_t before, absl::Time since, absl::Time until,
                         const std::function<bool(v1::FinishedWait&)>& take) const final;
  absl::StatusOr<std::vector<v1::FinishedWait>> ReadWaitsAfter(int64_t after,
                                                               int limit) const final;
  absl::StatusOr<Page> ReadEvents(Revision after, int limit) const final;
  absl::Status ReadGaps(absl::Time from, absl::Time to,
                        const std::function<void(LogEntry)>& on_entry) const final;
  absl::Status ReadLastVerdicts(const std::function<void(LogEntry)>& on_entry) const final;

 protected:
  // A connection, and the mutex that serializes its use.
  struct GuardedConnection {
    absl::Mutex mutex;
    std::unique_ptr<Connection> connection;
  };

  // Enough for a watch, a query, a report and a notification to read at the same time.
  using ReaderPool = std::array<GuardedConnection, 4>;

  // The connections for reads. Each of their transactions must see a consistent snapshot.
  virtual absl::Span<GuardedConnection> Readers() const = 0;

 private:
  template <typename Query, typename... Arguments>
  auto Read(Query query, const Arguments&... arguments) const;
};

// `database` must have the current schema version.
std::unique_ptr<GrantStore> NewGrantStore(std::unique_ptr<Connection> database);
std::unique_ptr<RouteStore> NewRouteStore(std::unique_ptr<Connection> database);

}  // namespace rollcall::sql
