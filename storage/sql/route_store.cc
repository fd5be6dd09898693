#include <absl/algorithm/container.h>

#include "services/common/status_macros.h"
#include "storage/sql/sql_store.h"

namespace rollcall::sql {
namespace {

class SqlRoutes final : public RouteStore {
 public:
  explicit SqlRoutes(std::unique_ptr<Connection> database) : database_(std::move(database)) {}

  absl::StatusOr<std::optional<std::string>> Acquire(const std::string& route,
                                                     const std::string& holder, absl::Time now,
                                                     absl::Time expires) override {
    absl::MutexLock lock(&mutex_);
    std::optional<std::string> state;
    RETURN_IF_ERROR(database_->Run(
        "INSERT INTO routes (name, holder, expires, state) VALUES (?1, ?2, ?3, ?4)"
        " ON CONFLICT (name) DO UPDATE SET holder = excluded.holder, expires = excluded.expires"
        " WHERE routes.holder = excluded.holder OR routes.expires <= ?5 RETURNING state",
        {route, holder, absl::ToUnixMillis(expires), Blob{""}, absl::ToUnixMillis(now)},
        [&state](const Row& row) { state = std::string(row.Bytes(0)); }));
    return state;
  }

  absl::Status Save(const std::string& route, const std::string& holder, const std::string& state,
                    absl::Time expires) override {
    absl::MutexLock lock(&mutex_);
    ASSIGN_OR_RETURN(
        const int64_t saved,
        database_->QueryInt(
            "UPDATE routes SET state = ?, expires = ? WHERE name = ? AND holder = ? RETURNING 1",
            {Blob{state}, absl::ToUnixMillis(expires), route, holder}));
    return saved != 0 ? absl::OkStatus() : absl::AbortedError("another replica has its lease");
  }

  absl::Status DeleteUnused(const std::vector<std::string>& keep, absl::Time before) override {
    absl::MutexLock lock(&mutex_);
    const int64_t before_ms = absl::ToUnixMillis(before);
    std::vector<std::string> expired;
    RETURN_IF_ERROR(database_->Run("SELECT name FROM routes WHERE expires < ?", {before_ms},
                                   [&](const Row& row) { expired.emplace_back(row.Bytes(0)); }));
    for (const std::string& route : expired) {
      if (absl::c_linear_search(keep, route)) continue;
      RETURN_IF_ERROR(
          database_->Run("DELETE FROM routes WHERE name = ? AND expires < ?", {route, before_ms}));
    }
    return absl::OkStatus();
  }

 private:
  absl::Mutex mutex_;
  std::unique_ptr<Connection> database_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

std::unique_ptr<RouteStore> NewRouteStore(std::unique_ptr<Connection> database) {
  return std::make_unique<SqlRoutes>(std::move(database));
}

}  // namespace rollcall::sql
