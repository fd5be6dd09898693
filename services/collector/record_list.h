#pragma once

#include <string>
#include <vector>

#include "services/fleet/records.h"

namespace rollcall {

// A serialized record. As parsed messages, the lists of a large cluster would take most of a
// collector's memory.
struct EncodedRecord {
  explicit EncodedRecord(const v1::Record& record)
      : uid(record.uid()), bytes(record.SerializeAsString()) {}

  std::string uid;
  std::string bytes;
};

using RecordList = std::vector<EncodedRecord>;

inline RecordList Encode(const std::vector<v1::Record>& records) {
  return RecordList(records.begin(), records.end());
}

}  // namespace rollcall
