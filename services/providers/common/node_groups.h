#pragma once

#include <optional>
#include <string>
#include <vector>

#include "services/providers/common/node.h"

namespace rollcall::nodes {

// An API group without a dot cannot collide with that of a CRD.
inline constexpr int kNodeGroupReaderVersion = 1;
inline constexpr Kind kNodeGroup{"rollcall", "NodeGroup"};

// If `record` is a Node with a pool label and no owner, sets its owner to its node group and
// returns the group's record. The group's name is the value of the first of `labels` that the Node
// has.
std::optional<v1::Record> AssignGroup(v1::Record& record, const std::vector<std::string>& labels);

}  // namespace rollcall::nodes
