#pragma once

#include <functional>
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

// If `group` is a node group whose Nodes a linked cloud pool has too, returns whether `is_listed`
// accepts that pool. A list that has the pool then leaves the group out.
bool IsListedAsCloudPool(const Source& source, const v1::Record& group,
                         const std::function<bool(const Source&, const Object&)>& is_listed);

}  // namespace rollcall::nodes
