#pragma once

// What any provider's rule may ask of a Node.

#include <string>

#include "common/node.pb.h"
#include "services/providers/common/findings.h"

namespace rollcall::nodes {

// Its record's alias is the provider ID, and its payload a nodes::Node.
inline constexpr Kind kNode{"", "Node"};

inline constexpr absl::string_view kRolePrefix = "node-role.kubernetes.io/";

// By the well-known labels, on a Node or on what becomes one. Empty if there is none.
absl::string_view ZoneOf(const v1::Record& record);
absl::string_view SizeOf(const v1::Record& record);

// The role that some label keys give. Any other outranks "worker", which most Nodes also have.
// Empty if they give none.
std::string RoleOf(const std::vector<absl::string_view>& label_keys);
// The same for a Node, which is a worker unless it says otherwise.
std::string RoleOf(const v1::Record& node);

bool HasTaint(const Object& node, absl::string_view key);

// The Node hears of trouble before its machine does. Reports on `node`, which is null if it is
// gone, and returns whether it is in service.
bool CheckNodeOf(const v1::Record& machine, const Object* node, Findings& findings);

}  // namespace rollcall::nodes
