#pragma once

// What the Karpenter rules share. docs/providers/karpenter.md says the same in words.

#include <optional>
#include <string>
#include <vector>

#include "karpenter/payload.pb.h"
#include "services/fleet/view.h"
#include "services/providers/common/reports.h"
#include "services/providers/karpenter/codes.h"
#include "services/providers/karpenter/kinds.h"

namespace rollcall::karpenter {

// The state of judging one NodePool.
struct PoolContext {
  // Reads the pool's claims, and brings its memory up to date.
  PoolContext(View& view, const Object& object, Findings& findings);

  View& view;
  const Object& object;
  const NodePool& pool;
  Findings& findings;
  const Object* node_class = nullptr;  // Null if it is not among the data.
  View::Objects claims;
  Memory memory;

  std::string name() const { return ShortName(object.record()); }
  // When the pool or its class was last edited, as far as history or a condition shows.
  int64_t LastEdit() const;
  // When the newest claim that got an instance was made.
  int64_t LastLaunch() const;
  // When a machine last arrived or was retired.
  absl::Time LastProgress() const;
};

// ---- claim.cc

// Where a claim is in its life, by its own record.
struct MachineStatus {
  v1::Machine::Stage stage = v1::Machine::READY;
  const Code* code = nullptr;  // Null if it is ready.
  std::string condition = "ready";
  std::optional<absl::Time> since;
  const Condition* cause = nullptr;
};
MachineStatus MachineStatusOf(const Object& object);

// "Reason: message"; empty if it only says that Karpenter has yet to look.
std::string QuoteCondition(const Condition& condition);

// Null if the claim has none, or Nodes are not in the file.
const Object* NodeOf(View& view, const Object& claim);

// Reports why the claim is not in service, if its own record says that it is not.
void ReportMachineStatus(View& view, const Object& claim, Findings& findings);
// Counts the claim, and reports what is wrong with it and its Node. `outdated` completes "is
// outdated (...)", and is empty if it is not.
void InspectClaim(View& view, const Object& claim, const std::string& outdated, Findings& findings);

Findings JudgeLoneClaim(View& view, const Object& claim);

// ---- drift.cc

// Why the claim will be replaced, whether or not Karpenter has noticed yet. Empty if it will not.
std::string WhyOutdated(const PoolContext& context, const Object& claim);
// Reports what keeps the outdated claims from being replaced.
void ExplainDrift(PoolContext& context);
// Reports the pool's limits, as what keeps it from doing `what`.
Finding& ReportLimit(PoolContext& context, absl::string_view what);

// ---- demand.cc

// The newest Event under `secondary_key` with this reason, or with any if that is empty.
const Event* NewestEvent(View& view, absl::string_view ns, const std::string& secondary_key,
                         absl::string_view reason = "");

// A pod that has no Node, and what Karpenter last said of it.
struct WaitingPod {
  const Object* pod = nullptr;
  const Event* nominated = nullptr;
  const Event* refused = nullptr;  // Null if it has been nominated since.

  static std::optional<WaitingPod> Of(View& view, const Object& pod);
  // The claim that it has been nominated to; null if there is none, or no longer.
  const Object* Claim(View& view) const;
  bool IsTiedTo(View& view, const Object& pool) const;
  bool IsOverLimitOf(const Object& pool) const;
  std::optional<absl::Time> Since() const;
};

// "pod shop/web-1 is CONDITION", "2 pods are CONDITION: shop/web-1, shop/web-2".
Finding& ReportPods(const Code& code, const View::Objects& pods, absl::string_view condition,
                    Findings& findings);

// Reports the pods that wait for this pool, and what keeps it from making machines for them.
void ExplainDemand(PoolContext& context, const std::vector<WaitingPod>& pods, bool short_of_claims);

// ---- failures.cc

// Reports the claims that died before they registered, since one last did. Returns how many of them
// are about to be replaced.
int CheckFailures(PoolContext& context, const std::vector<WaitingPod>& pods);

// ---- pool.cc

// Reports an edit that Karpenter has not seen, or a pool from which it will not launch.
void CheckPoolIsUsable(PoolContext& context);
Findings JudgeNodePool(View& view, const Object& object);

// ---- deployment.cc

Findings JudgeDeployment(View& view, const Object& object);

}  // namespace rollcall::karpenter
