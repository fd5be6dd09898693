#pragma once

// Encodes entries as rows of the log. docs/internals/storage-format.md describes the columns.

#include <string>

#include "rollcall/store.h"

namespace rollcall::sql {

// The key of the entry's owner group (table `folders`). Empty for a gap.
std::string OwnerGroupOf(const LogEntry& entry);
// The key of the owner group for objects that have no owner and are in `record`'s cluster.
std::string ClusterOwnerGroup(const v1::Record& record);

// The columns `number` and `body` of a row of the log.
struct EncodedEntry {
  int64_t number = 0;
  std::string body;
};

// Encodes an entry that is stored uncompressed. A record omits the prefix that it shares with
// `base`, its object's first record, and `number` is that prefix's length.
EncodedEntry PrefixEncode(const LogEntry& entry, absl::string_view base);

// Encodes an entry whose body the caller will compress. A record omits its uid, and `number` is the
// uid's offset.
EncodedEntry EncodeForCompression(const LogEntry& entry);
// The value of `objects.base` for an object whose entries are compressed: only the uid for a
// machine or Node, and otherwise the complete record.
std::string MinimalBaseOf(const v1::Record& record);

}  // namespace rollcall::sql
