#pragma once

// Helpers for turning a cloud's replies into records.

#include <string>

#include "services/providers/common/provider.h"

namespace rollcall {

// Describes a kind that the cloud called `cloud` serves. Clusters and pools can be targets.
KindInfo CloudKind(absl::string_view cloud, Kind kind, v1::Record::Category category);

// Where a cloud object is.
struct CloudPlace {
  std::string ns;
  std::string location;
  std::string cluster;

  v1::Record NewRecord(Kind kind, v1::Record::Category category, const std::string& name,
                       const std::string& uid) const;
};

void SetOwner(Kind kind, const std::string& name, const std::string& uid, v1::Record& record);

// Stores `payload`. Marks the record as malformed if `parser` has met a value of the wrong type
// since the last record, or if the record is too large.
void FinishRecord(JsonParser& parser, const google::protobuf::MessageLite& payload,
                  v1::Record& record);

// Describes a cluster, or one pool of it, whose description failed with `error`.
v1::Unread UnreadBecause(const absl::Status& error, const std::string& cluster,
                         const std::string& pool = "");

}  // namespace rollcall
