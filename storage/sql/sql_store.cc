#include "storage/sql/sql_store.h"

#include <absl/algorithm/container.h>
#include <absl/cleanup/cleanup.h>

#include "rollcall/v1/past.pb.h"
#include "storage/sql/log_reader.h"
#include "storage/sql/past_reader.h"

namespace rollcall::sql {

template <typename Query, typename... Arguments>
auto SqlStore::Read(Query query, const Arguments&... arguments) const {
  // The first that is free, or else the last, so that a quiet service uses only one.
  const absl::Span<GuardedConnection> readers = Readers();
  const auto free =
      absl::c_find_if(readers, [](GuardedConnection& each) { return each.mutex.TryLock(); });
  GuardedConnection& reader = free != readers.end() ? *free : readers.back();
  if (free == readers.end()) reader.mutex.Lock();
  const absl::Cleanup unlock = [&reader] { reader.mutex.Unlock(); };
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

absl::Status SqlStore::ReadWaits(int64_t before, absl::Time since, absl::Time until,
                                 const std::function<bool(v1::FinishedWait&)>& take) const {
  return Read(&sql::ReadWaits, before, since, until, take);
}

absl::StatusOr<std::vector<v1::FinishedWait>> SqlStore::ReadWaitsAfter(int64_t after,
                                                                       int limit) const {
  return Read(&sql::ReadWaitsAfter, after, limit);
}

absl::StatusOr<Store::Page> SqlStore::ReadEvents(Revision after, int limit) const {
  return Read(&sql::ReadEvents, after, limit);
}

absl::Status SqlStore::ReadGaps(absl::Time from, absl::Time to,
                                const std::function<void(LogEntry)>& on_entry) const {
  return Read(&sql::ReadGaps, from, to, on_entry);
}

absl::Status SqlStore::ReadLastVerdicts(const std::function<void(LogEntry)>& on_entry) const {
  return Read(&sql::ReadLastVerdicts, on_entry);
}

}  // namespace rollcall::sql
