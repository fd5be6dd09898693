#pragma once

#include <string>
#include <vector>

#include "rollcall/v1/record.pb.h"

namespace rollcall {

// Parsed, the lists of a large cluster would be most of a collector's memory.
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

inline v1::Record DecodeRecord(const std::string& bytes) {
  v1::Record record;
  if (!record.ParseFromString(bytes)) record.set_problem("its text is not UTF-8");
  return record;
}

}  // namespace rollcall
