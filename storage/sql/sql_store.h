#pragma once

#include <memory>

#include <absl/synchronization/mutex.h>

#include "rollcall/grants.h"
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
  absl::Status ReadWaits(int64_t before, absl::Time since,
                         const std::function<bool(v1::FinishedWait&)>& take) const final;

 protected:
  // A connection, and the mutex that serializes its use.
  struct GuardedConnection {
    absl::Mutex mutex;
    std::unique_ptr<Connection> connection;
  };

  // The connection for reads. Each of its transactions must see a consistent snapshot.
  virtual GuardedConnection& Reader() const = 0;

 private:
  template <typename Query, typename... Arguments>
  auto Read(Query query, const Arguments&... arguments) const;
};

// `database` must have the current schema version.
std::unique_ptr<GrantStore> NewGrantStore(std::unique_ptr<Connection> database);

}  // namespace rollcall::sql
