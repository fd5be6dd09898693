#pragma once

#include <optional>
#include <string>
#include <vector>

#include "aks/payload.pb.h"
#include "services/providers/aks/kinds.h"
#include "services/providers/common/provider.h"

namespace rollcall::aks {

// The ID of a cluster, or of something in one. Azure compares IDs without case.
struct ResourceId {
  std::string subscription;    // In lower case.
  std::string resource_group;  // In lower case.
  std::string cluster;
  std::string child_type;  // In lower case. Empty for the cluster itself.
  std::string child;
  bool is_deeper = false;  // It is something inside that child.

  static std::optional<ResourceId> Parse(absl::string_view text);
  // The path of the cluster, with `escape` applied to each name.
  std::string ClusterPath(std::string (*escape)(absl::string_view)) const;
};

// Reads a cluster with its pools, a pool, a maintenance configuration, or a list of any of them, as
// the API sends it or as `az` prints it. Keeps only the fields that the rules use, so SSH keys and
// identities are dropped. Fails with NOT_FOUND if `value` is none of those.
absl::StatusOr<CloudReply> ReadReply(JsonParser& parser, const Json& value);

// Reads one item of a list.
absl::Status ReadResource(JsonParser& parser, const Json& value, std::vector<v1::Record>& records);

}  // namespace rollcall::aks
