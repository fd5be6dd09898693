#pragma once

#include <optional>
#include <string>
#include <vector>

#include "services/providers/common/node.h"

namespace rollcall::nodes {

// A group without a dot cannot be a CRD's.
inline constexpr Kind kNodeGroup{"rollcall", "NodeGroup"};

// If `record` is a Node with a pool label and no owner, makes its group its owner and returns that
// group's record. The first of `labels` that the Node has names the group.
std::optional<v1::Record> AssignGroup(v1::Record& record, const std::vector<std::string>& labels);

}  // namespace rollcall::nodes
