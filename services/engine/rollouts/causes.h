#pragma once

// Reduces findings to v1::Causes, which history keeps after the pods and budgets are gone.

#include <optional>

#include "rollcall/v1/rollout.pb.h"
#include "services/providers/common/findings.h"

namespace rollcall {

// Sets the `cause` of each machine that is out of service, if a finding gives one.
void AssignCauses(Findings& findings);

// The cause of the leading blocker, if there is one.
std::optional<v1::Cause> LeadingCause(const Findings& findings);

// For a machine that was discarded, if nothing gave a better cause.
v1::Cause NeverJoinedCause();

// "18 min lost to workers-x (draining): pod shop/cart-0, budget shop/cart", in printable text.
std::string DescribeLoss(const v1::Loss& loss);

// The losses that a timeline shows, largest first, for a rollout that recorded none itself.
google::protobuf::RepeatedPtrField<v1::Loss> LossesIn(const v1::Timeline& timeline);

// Whether `a` and `b` are added up together.
bool IsSameCause(const v1::Cause& a, const v1::Cause& b);

// Whether the cause says only that the machine is being removed.
bool IsRemoval(const v1::Cause& cause);

// Whether the cause is only that an ordinary step has become slow, or has stalled its pool.
bool IsLateStep(const v1::Cause& cause);

}  // namespace rollcall
