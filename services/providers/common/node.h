#pragma once

// Node helpers for the rules of every provider.

#include <string>

#include "common/node.pb.h"
#include "services/providers/common/findings.h"

namespace rollcall::nodes {

// A Node record's secondary key is the provider ID, and its payload is a nodes::Node.
inline constexpr Kind kNode{"", "Node"};

inline constexpr absl::string_view kRolePrefix = "node-role.kubernetes.io/";

// Return the well-known zone or instance type label of a Node, or of an object that becomes one.
// Empty if the label is absent.
absl::string_view ZoneOf(const v1::Record& record);
absl::string_view InstanceTypeOf(const v1::Record& record);

// Returns the role in the node-role label keys, or empty if there is none. Any other role takes
// precedence over "worker", which most Nodes also have.
std::string RoleOf(const std::vector<absl::string_view>& label_keys);
// Returns a Node's role, which defaults to "worker".
std::string RoleOf(const v1::Record& node);

bool HasTaint(const Object& node, absl::string_view key);

// Reports problems with a machine's Node, which shows them before the machine object does. `node`
// is null if it no longer exists. Returns whether the Node is ready and not being deleted.
bool CheckNodeOf(const v1::Record& machine, const Object* node, Findings& findings);

}  // namespace rollcall::nodes
