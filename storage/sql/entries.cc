#include "storage/sql/entries.h"

#include <bit>
#include <map>

#include <absl/strings/str_join.h>

#include "services/common/status_macros.h"
#include "storage/sql/dictionary.h"

namespace rollcall::sql {
namespace {

absl::Status Damaged(Revision revision) {
  return absl::DataLossError(absl::StrCat("entry ", revision, " of the log is damaged"));
}

class Decoder {
 public:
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
    const bool compressed = !row.IsNull(7);
    std::optional<std::string> body = compressed ? DecompressBody(row) : std::string(row.Bytes(4));
    const absl::string_view base = row.Bytes(5);
    const auto offset = static_cast<size_t>(row.Int(3));
    auto record = std::make_shared<v1::Record>();
    if (!body || ((compressed || !entry.IsDelta()) && !Parse(base, *record)))
      return Damaged(entry.revision);
    if (entry.IsDelta()) {
      if (offset > (compressed ? body->size() : base.size())) return Damaged(entry.revision);
      compressed ? body->insert(offset, record->uid()) : body->insert(0, base.data(), offset);
      if (!Parse(*body, *record)) return Damaged(entry.revision);
    } else {
      auto pool_entry = std::make_shared<PoolEntry>();
      if (!Parse(*body, *pool_entry)) return Damaged(entry.revision);
      SetSourceName(entry.source, *pool_entry);
      entry.pool_entry = std::move(pool_entry);
    }
    entry.record = std::move(record);
    return entry;
  }

 private:
  static bool Parse(absl::string_view bytes, google::protobuf::MessageLite& message) {
    return message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
  }

  std::optional<std::string> DecompressBody(const Row& row) {
    if (const absl::string_view stored = row.Bytes(8); stored != stored_dictionary_) {
      stored_dictionary_ = std::string(stored);
      dictionary_ = Dictionary::Deserialize(stored).value_or("");
    }
    const auto length = static_cast<size_t>(row.Int(7));
    if (length > dictionary_.size()) return std::nullopt;
    return Decompress(row.Bytes(4), absl::string_view(dictionary_).substr(0, length));
  }

  // Caches the last dictionary used, because consecutive rows often share one.
  std::string stored_dictionary_;
  std::string dictionary_;
};

absl::Status DecodeRows(Connection& database, const char* sql, absl::Span<const Value> parameters,
                        const std::function<void(LogEntry)>& on_entry) {
  absl::Status status;
  Decoder decoder;
  status.Update(database.Execute(sql, parameters, [&](const Row& row) {
    absl::StatusOr<LogEntry> entry = decoder.Decode(row);
    status.Update(entry.status());
    if (status.ok()) on_entry(*std::move(entry));
  }));
  return status;
}

}  // namespace

absl::Status ForEachEntry(Connection& database, const char* sql,
                          std::initializer_list<Value> parameters,
                          const std::function<void(LogEntry)>& on_entry) {
  return DecodeRows(database, sql, parameters, on_entry);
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

absl::Status ReadEntries(Connection& database, absl::Span<const Revision> revisions,
                         const std::function<void(LogEntry)>& on_entry) {
  constexpr size_t kBatchSize = 32;
  static const std::string select_batch =
      absl::StrCat(SELECT_ENTRIES "FROM log" WITH_OBJECT_AND_SOURCE "WHERE revision IN (",
                   absl::StrJoin(std::vector<absl::string_view>(kBatchSize, "?"), ", "), ")");
  for (size_t first = 0; first < revisions.size(); first += kBatchSize) {
    const absl::Span<const Revision> batch = revisions.subspan(first, kBatchSize);
    std::vector<Value> parameters(batch.begin(), batch.end());
    parameters.resize(kBatchSize, batch.back());
    std::map<Revision, LogEntry> entries;
    RETURN_IF_ERROR(
        DecodeRows(database, select_batch.c_str(), parameters, [&entries](LogEntry entry) {
          const Revision revision = entry.revision;
          entries.emplace(revision, std::move(entry));
        }));
    for (const Revision revision : batch) {
      if (auto found = entries.extract(revision)) on_entry(std::move(found.mapped()));
    }
  }
  return absl::OkStatus();
}

// A binary search, which skips the holes that pruning leaves. It is one statement, so that it takes
// one round trip.
absl::StatusOr<Revision> RevisionAt(Connection& database, int64_t time, Revision last) {
  return database.QueryInt(
      R"sql(
    WITH RECURSIVE probes (low, step) AS (
      SELECT CAST(0 AS BIGINT), CAST(?3 AS BIGINT)
      UNION ALL
      SELECT CASE WHEN low + step <= ?2 AND coalesce(
               (SELECT stored FROM log WHERE revision <= low + step ORDER BY revision DESC LIMIT 1), 0) <= ?1
             THEN low + step ELSE low END, step / 2
      FROM probes WHERE step > 0)
    SELECT max(low) FROM probes
  )sql",
      {time, last, static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(last)))});
}

absl::StatusOr<int64_t> ObjectIdOf(Connection& database, const KnownObject& object) {
  return database.QueryInt(
      "SELECT id FROM objects WHERE source = (SELECT id FROM sources WHERE name = ?) AND uid = ?",
      {object.source, Key{object.record.uid()}});
}

}  // namespace rollcall::sql
