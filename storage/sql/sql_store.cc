#include "storage/sql/sql_store.h"

#include "storage/sql/log_reader.h"
#include "storage/sql/past_reader.h"

namespace rollcall::sql {

template <typename Query, typename... Arguments>
auto SqlStore::Read(Query query, const Arguments&... arguments) const {
  GuardedConnection& reader = Reader();
  absl::MutexLock lock(&reader.mutex);
  const auto run = [&] { return query(*reader.connection, arguments...); };
  if constexpr (std::is_same_v<decltype(run()), absl::Status>) {
    return reader.connection->Transact(run);
  } else {
    return InTransaction(*reader.connection, run);
  }
}

absl::StatusOr<std::vector<KnownObject>> SqlStore::FindObjects(const std::string& kind,
                                                               const std::string& name) const {
  return Read(&sql::FindObjects, kind, name);
}

absl::StatusOr<Store::Page> SqlStore::ReadHistory(const std::vector<KnownObject>& roots,
                                                  Revision after, absl::Time since,
                                                  int limit) const {
  return Read(&sql::ReadHistory, roots, after, since, limit);
}

absl::StatusOr<Store::Page> SqlStore::ReadSource(const std::string& source, Revision after,
                                                 int limit) const {
  return Read(&sql::ReadSource, source, after, limit);
}

absl::StatusOr<Store::Page> SqlStore::ReadVerdicts(Revision after, int limit) const {
  return Read(&sql::ReadVerdicts, after, limit);
}

absl::Status SqlStore::ReadPool(const KnownObject& pool, absl::Time from, absl::Time to,
                                const std::function<void(LogEntry)>& on_entry) const {
  return Read(&sql::ReadPool, pool, from, to, on_entry);
}

absl::Status SqlStore::ReadRollouts(
    const std::vector<KnownObject>& pools, RolloutCursor before, absl::Time since,
    const std::function<bool(RolloutCursor, const LogEntry&)>& take) const {
  return Read(&sql::ReadRollouts, pools, before, since, take);
}

absl::Status SqlStore::ReadWaits(int64_t before, absl::Time since,
                                 const std::function<bool(v1::FinishedWait&)>& take) const {
  return Read(&sql::ReadWaits, before, since, take);
}

}  // namespace rollcall::sql
