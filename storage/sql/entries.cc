#include "storage/sql/entries.h"

#include "services/common/status_macros.h"

namespace rollcall::sql {
namespace {

absl::Status Damaged(Revision revision) {
  return absl::DataLossError(absl::StrCat("entry ", revision, " of the log is damaged"));
}

absl::StatusOr<LogEntry> Decode(const Row& row) {
  LogEntry entry{.type = static_cast<LogEntry::Type>(row.Int(1)),
                 .revision = row.Int(0),
                 .source = std::string(row.Bytes(6)),
                 .observed = absl::FromUnixMillis(row.Int(2))};
  if (row.IsNull(6) || entry.type < LogEntry::Type::kAdded ||
      entry.type > LogEntry::Type::kRolloutEnded)
    return Damaged(entry.revision);
  if (entry.type == LogEntry::Type::kGap) {
    entry.gap_since = absl::FromUnixMillis(row.Int(3));
    return entry;
  }
  const absl::string_view body = row.Bytes(4);
  std::string bytes(row.Bytes(5));
  if (!entry.IsDelta()) {
    auto judgement = std::make_shared<v1::Judgement>();
    if (!judgement->ParseFromString(std::string(body))) return Damaged(entry.revision);
    entry.judgement = std::move(judgement);
  } else {
    bytes = absl::StrCat(absl::string_view(bytes).substr(0, row.Int(3)), body);
  }
  auto record = std::make_shared<v1::Record>();
  if (!record->ParseFromString(bytes)) return Damaged(entry.revision);
  entry.record = std::move(record);
  return entry;
}

}  // namespace

absl::Status ForEachEntry(Connection& database, const char* sql,
                          std::initializer_list<Value> parameters,
                          const std::function<void(LogEntry)>& on_entry) {
  absl::Status status;
  status.Update(database.Run(sql, parameters, [&](const Row& row) {
    absl::StatusOr<LogEntry> entry = Decode(row);
    status.Update(entry.status());
    if (status.ok()) on_entry(*std::move(entry));
  }));
  return status;
}

absl::StatusOr<Store::Page> EmptyPage(Connection& database) {
  Store::Page page;
  RETURN_IF_ERROR(
      database.Run("SELECT (SELECT revision FROM log_end), pruned, pruned_until FROM meta", {},
                   [&page](const Row& row) {
                     page.read_to = row.Int(0);
                     page.pruned_to = row.Int(1);
                     if (page.pruned_to > 0) page.pruned_until = absl::FromUnixMillis(row.Int(2));
                   }));
  return page;
}

absl::Status ReadEntry(Connection& database, Revision revision,
                       const std::function<void(LogEntry)>& on_entry) {
  return ForEachEntry(database,
                      SELECT_ENTRIES "FROM log" WITH_OBJECT_AND_SOURCE "WHERE revision = ?",
                      {revision}, on_entry);
}

absl::StatusOr<int64_t> IdOf(Connection& database, const KnownObject& object) {
  return database.Number(
      "SELECT id FROM objects WHERE source = (SELECT id FROM sources WHERE name = ?) AND uid = ?",
      {object.source, Key{object.record.uid()}});
}

}  // namespace rollcall::sql
