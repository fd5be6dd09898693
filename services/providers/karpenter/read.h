#pragma once

// Each Read function gives `record` its payload.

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
// Whether it is Karpenter's, and says where a pod is to go or why something cannot happen.
bool IsUsefulEvent(const Json& event);

void ReadDeployment(const Json& object, v1::Record& record);
void ReadPod(const Json& object, v1::Record& record);
void ReadEvent(const Json& object, v1::Record& record);

}  // namespace rollcall::karpenter
