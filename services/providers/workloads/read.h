#pragma once

// Each function that takes a record parses `object` and sets the record's payload.

#include <vector>

#include "services/common/json.h"
#include "services/providers/common/workload.h"

namespace rollcall::workloads {

void ReadBudget(const Json& object, v1::Record& record);
void ReadAttachment(const Json& object, v1::Record& record);
void ReadStatefulSet(const Json& object, v1::Record& record);
void ReadDaemonSet(const Json& object, v1::Record& record);

// Returns the BoundPod of a pod that is on a Node, and its DaemonPod if a DaemonSet owns it.
std::vector<v1::Record> ReadPod(const Json& object, const v1::Record& metadata);

}  // namespace rollcall::workloads
