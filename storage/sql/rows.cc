#include "storage/sql/rows.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "services/common/times.h"

namespace rollcall::sql {

std::string OwnerGroupOf(const LogEntry& entry) {
  if (entry.record == nullptr) return "";
  const v1::Record& record = *entry.record;
  if (record.has_owner()) return record.owner().uid();
  if (IsFleetCluster(entry)) return record.uid();
  return record.cluster().empty() ? record.uid() : ClusterOwnerGroup(record);
}

std::string ClusterOwnerGroup(const v1::Record& record) {
  return absl::StrCat("cluster:", record.location(), "/", record.namespace_(), "/",
                      record.cluster());
}

EncodedEntry PrefixEncode(const LogEntry& entry, absl::string_view base) {
  if (entry.type == LogEntry::Type::kGap) return {absl::ToUnixMillis(entry.gap_since)};
  if (entry.IsDelta()) {
    std::string bytes = entry.record->SerializeAsString();
    const int64_t prefix_length =
        std::mismatch(base.begin(), base.end(), bytes.begin(), bytes.end()).first - base.begin();
    bytes.erase(0, prefix_length);
    return {prefix_length, std::move(bytes)};
  }
  // `number` has what queries need without decoding the body: whether a machine list is complete,
  // whether a verdict is an event, or when a rollout started.
  const PoolEntry& pool_entry = *entry.pool_entry;
  EncodedEntry content{pool_entry.roster().whole() || pool_entry.is_event() ? 1 : 0,
                       pool_entry.SerializeAsString()};
  if (pool_entry.has_rollout())
    content.number = absl::ToUnixMillis(FromProto(pool_entry.rollout().start_time()));
  return content;
}

EncodedEntry EncodeForCompression(const LogEntry& entry) {
  if (!entry.IsDelta()) return PrefixEncode(entry, "");
  std::string bytes = entry.record->SerializeAsString();
  const size_t offset = bytes.find(entry.record->uid());
  bytes.erase(offset, entry.record->uid().size());
  return {static_cast<int64_t>(offset), std::move(bytes)};
}

std::string MinimalBaseOf(const v1::Record& record) {
  // A pool entry is decoded with its object's base as the record. Machines and Nodes have no pool
  // entries, so they need only the uid.
  if (record.category() != v1::Record::CATEGORY_MACHINE &&
      record.category() != v1::Record::CATEGORY_NODE)
    return record.SerializeAsString();
  v1::Record minimal;
  minimal.set_uid(record.uid());
  return minimal.SerializeAsString();
}

}  // namespace rollcall::sql
