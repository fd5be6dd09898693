// The rule for a Deployment, which traces its pending pods to the machines they are waiting for.

#include <absl/algorithm/container.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/providers/karpenter/rules/rules.h"

namespace rollcall::karpenter {
namespace {

// Reports only what affects new machines. The pool's drift is irrelevant to these pods.
void ExplainPoolForPods(View& view, const Object& pool, const std::vector<WaitingPod>& pods,
                        Findings& findings) {
  PoolContext context(view, pool, findings);
  CheckPoolIsUsable(context);
  CheckFailures(context, pods);
  for (const Object* claim : context.claims) {
    // A pod that is not nominated to a NodeClaim may be scheduled on any of them.
    const bool awaited = absl::c_any_of(pods, [&](const WaitingPod& waiting) {
      const Object* nominated_claim = waiting.Claim(view);
      return nominated_claim == nullptr || nominated_claim == claim;
    });
    if (awaited && MachineStatusOf(*claim).cause != nullptr)
      ReportMachineStatus(view, *claim, findings);
  }
  ExplainDemand(context, pods, /*needs_claims=*/false);
}

void CountPods(const Deployment& payload, v1::Counts& counts) {
  counts.set_desired(payload.desired());
  counts.set_total(payload.replicas());
  counts.set_ready(payload.available());
  counts.set_up_to_date(payload.updated());
  counts.set_outdated(std::max(0, payload.replicas() - payload.updated()));
  // At worst, every outdated pod is among the available ones.
  counts.set_up_to_date_and_ready(std::max(0, payload.available() - counts.outdated()));
}

}  // namespace

void ExplainPendingPods(View& view, const Object& workload, Findings& findings) {
  const std::string& ns = workload->namespace_();
  if (!view.IsReadable(kPod, ns)) return;
  std::vector<WaitingPod> unscheduled;
  View::Objects not_starting;
  for (const Object* pod : KindOf(workload.record()) == kDeployment
                               ? view.AllBySecondaryKey(kPod, ns, workload->name())
                               : view.OwnedBy(kPod, workload)) {
    if (auto waiting = WaitingPod::Of(view, *pod)) unscheduled.push_back(*waiting);
    if (!pod->As<Pod>().waiting().empty() && (*pod)->deleting_since() == 0)
      not_starting.push_back(pod);
  }
  if (!not_starting.empty()) {
    Finding& finding = ReportPods(codes::kPodsNotStarting, not_starting, "not starting", findings);
    finding.Hint(KubectlCommand("describe", not_starting[0]->record()));
    for (const Object* pod : not_starting) finding.Quote(pod->As<Pod>().waiting());
  }
  if (unscheduled.empty()) return;

  std::vector<WaitingPod> unassigned = unscheduled;
  const bool has_pools = view.MayShowClusterScoped() && view.IsReadable(kNodePool, "") &&
                         (view.IsReadable(kNodeClaim, "") || view.IsOmitted(kNodeClaim));
  for (const Object* pool : has_pools ? view.All(kNodePool, "") : View::Objects()) {
    const auto is_assigned = [&](const WaitingPod& waiting) {
      return waiting.IsAssignedTo(view, *pool);
    };
    std::vector<WaitingPod> assigned;
    std::copy_if(unscheduled.begin(), unscheduled.end(), std::back_inserter(assigned), is_assigned);
    std::erase_if(unassigned, is_assigned);
    if (!assigned.empty()) ExplainPoolForPods(view, *pool, assigned, findings);
  }
  if (unassigned.empty()) return;

  View::Objects pods;
  pods.reserve(unassigned.size());
  for (const WaitingPod& waiting : unassigned) pods.push_back(waiting.pod);
  Finding& finding = ReportPods(codes::kPodsPending, pods, "waiting for a Node", findings);
  finding.Hint(KubectlCommand("describe", pods[0]->record()));
  for (const WaitingPod& waiting : unassigned) {
    finding.Since(waiting.Since())
        .StallsFrom(waiting.Since())
        .Quote(waiting.failed_scheduling != nullptr
                   ? waiting.failed_scheduling->message()
                   : waiting.pod->As<Pod>().unschedulable().message());
  }
}

Findings JudgeDeployment(View& view, const Object& object) {
  const auto& payload = object.As<Deployment>();
  const v1::Record& record = object.record();
  const std::string name = ShortName(record);
  Findings findings;
  CountPods(payload, findings.counts);
  ReportDeletion(record, findings);
  const bool observed = payload.observed_generation() >= record.generation();
  if (!observed) ReportGenerationNotObserved(record, payload.observed_generation(), findings);

  const bool rolled_out =
      payload.updated() == payload.desired() && payload.replicas() == payload.desired();
  if (!rolled_out || payload.available() < payload.desired()) {
    ExplainPendingPods(view, object, findings);
    if (payload.has_replica_failure()) {
      findings.Add(codes::kProviderError, name + " cannot create pods")
          .About(record)
          .Since(TimeIfKnown(payload.replica_failure().since()))
          .Quote(payload.replica_failure().message());
    }
    if (observed && payload.has_deadline_exceeded()) {
      findings.Add(codes::kDeadlineExceeded, name + " has passed its progress deadline")
          .About(record)
          .Since(TimeIfKnown(payload.deadline_exceeded().since()));
    }
    findings
        .Add(codes::kReplicasNotReady,
             absl::StrCat(name, " wants ", Pluralize(payload.desired(), "pod"), ", and has ",
                          payload.replicas(), ": ", payload.updated(), " up to date, ",
                          payload.available(), " available"))
        .About(record);
  }
  if (payload.paused()) {
    findings.Add(codes::kPaused, absl::StrCat("the rollout of ", name, " is paused"))
        .About(record)
        .Hint(KubectlCommand("rollout resume", record))
        .set_blocks(payload.updated() < payload.replicas());
  }
  findings.DowngradeUnusedHolds();
  return findings;
}

}  // namespace rollcall::karpenter
