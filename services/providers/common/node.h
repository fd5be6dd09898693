#pragma once

// Node helpers for the rules of every provider.

#include <string>

#include "common/node.pb.h"
#include "services/fleet/view.h"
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

// Whether `text` matches a pattern, which may begin or end with `*`.
bool MatchesAny(absl::Span<const absl::string_view> patterns, absl::string_view text);

bool HasTaint(const Object& node, absl::string_view key);

// Reports why ordinary pods cannot use a Node whose Ready condition is True, and warns of its other
// problems. Returns READY, JOINING or UNHEALTHY. `machine` may be the Node's own record.
v1::Machine::Stage CheckUsable(const v1::Record& machine, const Object& node, Findings& findings);

// Returns the key of the taint, label or annotation that marks the Node for replacement. Empty if
// there is none.
absl::string_view ReplacementMarkOf(const Object& node);

// Reports the machine as outdated, and returns true, if its Node is marked for replacement. `node`
// may be null.
bool CheckMarkedForReplacement(const v1::Record& machine, const Object* node, Findings& findings);

// Reports problems with a machine's Node, which shows them before the machine object does. `node`
// is null if it no longer exists. Returns READY, JOINING or UNHEALTHY.
v1::Machine::Stage CheckNodeOf(const v1::Record& machine, const Object* node, Findings& findings);

// Whether a pool's rule should read the source's Nodes. If the permission was lost, it needs them
// back, unless the source had none.
bool AreNodesAvailable(View& view);

}  // namespace rollcall::nodes
