#include "services/providers/common/cloud_records.h"

#include <absl/strings/ascii.h>

#include "services/common/text.h"

namespace rollcall {

KindInfo CloudKind(absl::string_view cloud, Kind kind, v1::Record::Category category) {
  return {.group = std::string(kind.group),
          .name = std::string(kind.name),
          .plural = absl::AsciiStrToLower(kind.name) + "s",
          .category = category,
          .namespaced = false,
          .is_target = category != v1::Record::CATEGORY_SUPPORTING,
          .cloud = std::string(cloud),
          .cluster_provider = std::string(category == v1::Record::CATEGORY_CLUSTER ? cloud : "")};
}

v1::Record CloudPlace::NewRecord(Kind kind, v1::Record::Category category, const std::string& name,
                                 const std::string& uid) const {
  v1::Record record;
  record.set_group(std::string(kind.group));
  record.set_kind(std::string(kind.name));
  record.set_category(category);
  record.set_version("v1");
  record.set_namespace_(ns);
  record.set_location(location);
  record.set_cluster(cluster);
  record.set_name(name);
  record.set_uid(uid);
  return record;
}

void SetOwner(Kind kind, const std::string& name, const std::string& uid, v1::Record& record) {
  v1::Record::Owner& owner = *record.mutable_owner();
  owner.set_group(std::string(kind.group));
  owner.set_kind(std::string(kind.name));
  owner.set_name(name);
  owner.set_uid(uid);
}

void FinishRecord(JsonParser& parser, const google::protobuf::MessageLite& payload,
                  v1::Record& record) {
  record.set_payload(payload.SerializeAsString());
  MarkMalformed(Excerpt(parser.TakeMismatch()), record);
  if (record.ByteSizeLong() <= kMaxRecordBytes) return;
  record.clear_labels();
  record.clear_payload();
  MarkMalformed("the fields that Rollcall reads are over 2 MiB", record);
}

v1::Unread UnreadBecause(const absl::Status& error, const std::string& cluster,
                         const std::string& pool) {
  v1::Unread unread;
  unread.set_cluster(cluster);
  unread.set_pool(pool);
  unread.set_problem(Excerpt(error.message()));
  unread.set_forbidden(absl::IsPermissionDenied(error));
  return unread;
}

}  // namespace rollcall
