#pragma once

// Each function that takes a record parses `object` and sets the record's payload.

#include "karpenter/payload.pb.h"
#include "rollcall/v1/record.pb.h"
#include "services/common/json.h"

namespace rollcall::karpenter {

// ---- read.cc: the only place that knows how v1 and v1beta1 differ

void ReadNodePool(const Json& object, v1::Record& record);
void ReadNodeClaim(const Json& object, v1::Record& record);
void ReadNodeClass(const Json& object, v1::Record& record);

Condition ReadCondition(const Json& condition);

// ---- read_workloads.cc

bool IsPending(const Json& pod);
// Whether the Event is from Karpenter, and either nominates a pod or explains a failure or block.
bool IsUsefulEvent(const Json& event);

void ReadDeployment(const Json& object, v1::Record& record);
void ReadPod(const Json& object, v1::Record& record);
void ReadKarpenterEvent(const Json& object, v1::Record& record);

}  // namespace rollcall::karpenter
