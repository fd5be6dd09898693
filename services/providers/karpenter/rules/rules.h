#pragma once

// Declarations shared by the Karpenter rules, which docs/providers/karpenter.md describes.

#include <optional>
#include <string>
#include <vector>

#include "karpenter/payload.pb.h"
#include "services/fleet/view.h"
#include "services/providers/common/reports.h"
#include "services/providers/karpenter/codes.h"
#include "services/providers/karpenter/kinds.h"

namespace rollcall::karpenter {

inline constexpr const char* kGetAllCommand =
    "kubectl get nodepools,nodeclaims,nodes,pods,events -A -o yaml";

// The inputs and results of one evaluation of a NodePool.
struct PoolContext {
  // Reads the pool's NodeClaims and NodeClass, and updates `pool_state` from them.
  PoolContext(View& view, const Object& object, Findings& findings);

  View& view;
  const Object& object;
  const NodePool& pool;
  Findings& findings;
  const Object* node_class = nullptr;  // Null if the NodeClass is not available.
  View::Objects claims;
  Memory pool_state;

  std::string name() const { return ShortName(object.record()); }
  // When the pool or its NodeClass was last edited, according to `pool_state` and the conditions.
  int64_t LastEdit() const;
  // The creation time of the newest launched NodeClaim.
  int64_t LastLaunch() const;
  // When a NodeClaim last registered or initialized, or a registered one was drained or deleted.
  absl::Time LastProgress() const;
};

// ---- claim.cc

// A NodeClaim's life cycle stage, according to its own record and ignoring its Node.
struct MachineStatus {
  v1::Machine::Stage stage = v1::Machine::READY;
  const Code* code = nullptr;  // Null if the NodeClaim is ready.
  std::string condition = "ready";
  std::optional<absl::Time> since;
  const Condition* cause = nullptr;  // The startup condition that is not True yet, if any.
};
MachineStatus MachineStatusOf(const Object& object);

// Returns "Reason: message", or an empty string if the reason is AwaitingReconciliation.
std::string QuoteCondition(const Condition& condition);

// Returns null if the NodeClaim has no Node, or the input file has no Nodes.
const Object* NodeOf(View& view, const Object& claim);

// Reports why the NodeClaim is not in service, if its own record shows that it is not.
void ReportMachineStatus(View& view, const Object& claim, Findings& findings);
// Counts the NodeClaim, and reports any problem with it or its Node. `outdated_reason` completes
// "is outdated (...)", and is empty if the NodeClaim is up to date.
void InspectClaim(View& view, const Object& claim, const std::string& outdated_reason,
                  Findings& findings);

// The rule for a NodeClaim that is itself the target.
Findings JudgeNodeClaim(View& view, const Object& claim);

// ---- drift.cc

// Returns why the NodeClaim will be replaced, even if Karpenter has not marked it Drifted yet.
// Returns an empty string if it is up to date.
std::string WhyOutdated(const PoolContext& context, const Object& claim);
// Reports what keeps the outdated NodeClaims from being replaced.
void ExplainDrift(PoolContext& context);
// For a preflight check, reports the budgets and limits that would keep them from being replaced.
void CheckBeforeRollout(PoolContext& context);
// Reports that the pool's limits "leave no room `purpose`", such as "for a replacement".
Finding& ReportLimit(PoolContext& context, absl::string_view purpose);

// ---- demand.cc

// Returns the newest Event with this secondary key and reason, or null. An empty `reason` matches
// any.
const Event* NewestEvent(View& view, absl::string_view ns, const std::string& secondary_key,
                         absl::string_view reason = "");

// An unschedulable pod, and Karpenter's latest Events for it.
struct WaitingPod {
  const Object* pod = nullptr;
  const Event* nominated = nullptr;
  const Event* failed_scheduling = nullptr;  // Null if the pod has been nominated since.

  // Returns nullopt unless the pod is unschedulable and is not being deleted.
  static std::optional<WaitingPod> Of(View& view, const Object& pod);
  // The NodeClaim that the pod is nominated to; null if there is none or it has been deleted.
  const Object* Claim(View& view) const;
  // Whether the pod is waiting for `pool`, according to its Events or else its node selector.
  bool IsAssignedTo(View& view, const Object& pool) const;
  // A superset of the pools that it may be assigned to. Each is a pool's name, or the prefix of its
  // NodeClaims' names.
  std::vector<std::string> CandidatePools(View& view) const;
  // Whether Karpenter failed to schedule the pod because of the limits of `pool`.
  bool IsOverLimitOf(const Object& pool) const;
  std::optional<absl::Time> Since() const;
};

// Reports "pod shop/web-1 is CONDITION" or "2 pods are CONDITION: shop/web-1, shop/web-2".
Finding& ReportPods(const Code& code, const View::Objects& pods, absl::string_view condition,
                    Findings& findings);

// Reports the pods that are waiting for this pool, and what keeps it from launching machines.
void ExplainDemand(PoolContext& context, const std::vector<WaitingPod>& pods, bool needs_claims);

// ---- waiting_pods.cc

// The pods that are waiting for this pool, by namespace and name.
std::vector<WaitingPod> FindWaitingPods(PoolContext& context);

// ---- failures.cc

// Updates the list of unregistered NodeClaims in the pool state, so that they outlast their
// deletion.
void TrackAttempts(PoolContext& context);
// Reports the NodeClaims that were deleted without registering, since the last successful
// registration. Returns how many of them are about to be replaced.
int CheckFailures(PoolContext& context, const std::vector<WaitingPod>& pods);

// ---- pool.cc

// Reports an edit that Karpenter has not observed, or a pool that cannot launch machines.
void CheckPoolIsUsable(PoolContext& context);
Findings JudgeNodePool(View& view, const Object& object);

// ---- deployment.cc

// Reports why the pods of a Deployment, StatefulSet or DaemonSet have not started.
void ExplainPendingPods(View& view, const Object& workload, Findings& findings);
Findings JudgeDeployment(View& view, const Object& object);

}  // namespace rollcall::karpenter
