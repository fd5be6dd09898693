#pragma once

// From entries to rows of the log. migrations/ in each store's folder explains the columns.

#include <string>

#include "rollcall/store.h"

namespace rollcall::sql {

// The key of the folder in which the entry is filed.
std::string OwnerGroupOf(const LogEntry& entry);
// The key of the folder of those objects of a cluster that have no owner.
std::string ClusterOwnerGroup(const v1::Record& record);

struct Content {
  int64_t number = 0;
  std::string body;
};

// `base` is the first record of the entry's object.
Content ContentOf(const LogEntry& entry, absl::string_view base);

// The same for an entry whose body is to be packed.
Content ContentToCompress(const LogEntry& entry);
// What packed entries need of their object's first record.
std::string LeanBaseOf(const v1::Record& record);

}  // namespace rollcall::sql
