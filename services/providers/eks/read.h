#pragma once

#include <optional>
#include <string>
#include <vector>

#include "eks/payload.pb.h"
#include "services/providers/common/provider.h"
#include "services/providers/eks/kinds.h"

namespace rollcall::eks {

// "arn:PARTITION:SERVICE:REGION:ACCOUNT:RESOURCE".
struct Arn {
  std::string service;
  std::string region;
  std::string account;
  std::string resource;

  static std::optional<Arn> Parse(absl::string_view text);
};

// These keep only the fields that the rules use, so certificates and activation codes are dropped.
// If `ns` is empty, the namespace comes from the object's ARN.
absl::StatusOr<v1::Record> ReadCluster(JsonParser& parser, const Json& json, const std::string& ns);
absl::StatusOr<v1::Record> ReadNodeGroup(JsonParser& parser, const Json& json,
                                         const std::string& ns);

// The result has no owner until it is passed to PlaceUpdate().
absl::StatusOr<v1::Record> ReadUpdate(JsonParser& parser, const Json& json);
// Stands for the updates that may not be read.
v1::Record RefusedUpdates(const std::string& refusal);
v1::Record PlaceUpdate(v1::Record update, const v1::Record& owner);

// Reads one page of DescribeClusterVersions. Leaves out versions that have no date.
std::vector<SupportPeriod> ReadSupportPeriods(const Json& page);

// Reads the output of an `aws eks` command, or the API's reply. Fails with NOT_FOUND if `value` is
// neither.
absl::StatusOr<CloudReply> ReadReply(JsonParser& parser, const Json& value);

}  // namespace rollcall::eks
