// The rule for a Deployment, and the way from its pending pods to the machines that they lack.

#include <absl/algorithm/container.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/providers/karpenter/rules/rules.h"

namespace rollcall::karpenter {
namespace {

// Only what bears on new machines: the pool's drift is no concern of these pods.
void FollowToPool(View& view, const Object& pool, const std::vector<WaitingPod>& pods,
                  Findings& findings) {
  PoolContext context(view, pool, findings);
  CheckPoolIsUsable(context);
  CheckFailures(context, pods);
  for (const Object* claim : context.claims) {
    // A pod that has no claim of its own may get any.
    const bool awaited = absl::c_any_of(pods, [&](const WaitingPod& waiting) {
      const Object* own = waiting.Claim(view);
      return own == nullptr || own == claim;
    });
    if (awaited && MachineStatusOf(*claim).cause != nullptr)
      ReportMachineStatus(view, *claim, findings);
  }
  ExplainDemand(context, pods, /*short_of_claims=*/false);
}

void ExplainPendingPods(View& view, const Object& deployment, Findings& findings) {
  const std::string& ns = deployment->namespace_();
  if (!view.IsAvailable(kPod, ns)) return;
  std::vector<WaitingPod> unscheduled;
  View::Objects not_starting;
  for (const Object* pod : view.AllBySecondaryKey(kPod, ns, deployment->name())) {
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

  std::vector<WaitingPod> untied = unscheduled;
  const bool has_pools = view.MayExplainCluster() && view.IsAvailable(kNodePool, "") &&
                         (view.IsAvailable(kNodeClaim, "") || view.MissingFromFile(kNodeClaim));
  for (const Object* pool : has_pools ? view.All(kNodePool, "") : View::Objects()) {
    const auto is_tied = [&](const WaitingPod& waiting) { return waiting.IsTiedTo(view, *pool); };
    std::vector<WaitingPod> tied;
    std::copy_if(unscheduled.begin(), unscheduled.end(), std::back_inserter(tied), is_tied);
    std::erase_if(untied, is_tied);
    if (!tied.empty()) FollowToPool(view, *pool, tied, findings);
  }
  if (untied.empty()) return;

  View::Objects pods;
  pods.reserve(untied.size());
  for (const WaitingPod& waiting : untied) pods.push_back(waiting.pod);
  Finding& finding = ReportPods(codes::kPodsPending, pods, "waiting for a Node", findings);
  finding.Hint(KubectlCommand("describe", pods[0]->record()));
  for (const WaitingPod& waiting : untied) {
    finding.Since(waiting.Since())
        .StallsFrom(waiting.Since())
        .Quote(waiting.refused != nullptr ? waiting.refused->message()
                                          : waiting.pod->As<Pod>().unschedulable().message());
  }
}

void CountPods(const Deployment& state, v1::Counts& counts) {
  counts.set_desired(state.desired());
  counts.set_total(state.replicas());
  counts.set_ready(state.available());
  counts.set_up_to_date(state.updated());
  counts.set_outdated(std::max(0, state.replicas() - state.updated()));
  // At worst, every outdated pod is among the available ones.
  counts.set_up_to_date_and_ready(std::max(0, state.available() - counts.outdated()));
}

}  // namespace

Findings JudgeDeployment(View& view, const Object& object) {
  const auto& state = object.As<Deployment>();
  const v1::Record& record = object.record();
  const std::string name = ShortName(record);
  Findings findings;
  CountPods(state, findings.counts);
  ReportDeletion(record, findings);
  const bool observed = state.observed_generation() >= record.generation();
  if (!observed) ReportUnobserved(record, state.observed_generation(), findings);

  const bool rolled = state.updated() == state.desired() && state.replicas() == state.desired();
  if (!rolled || state.available() < state.desired()) {
    ExplainPendingPods(view, object, findings);
    if (state.has_replica_failure()) {
      findings.Add(codes::kProviderError, name + " cannot create pods")
          .About(record)
          .Since(TimeIfKnown(state.replica_failure().since()))
          .Quote(state.replica_failure().message());
    }
    if (observed && state.has_deadline_exceeded()) {
      findings.Add(codes::kDeadlineExceeded, name + " has passed its progress deadline")
          .About(record)
          .Since(TimeIfKnown(state.deadline_exceeded().since()));
    }
    findings
        .Add(codes::kReplicasNotReady,
             absl::StrCat(name, " wants ", Pluralize(state.desired(), "pod"), ", and has ",
                          state.replicas(), ": ", state.updated(), " up to date, ",
                          state.available(), " available"))
        .About(record);
  }
  if (state.paused()) {
    findings.Add(codes::kPaused, absl::StrCat("the rollout of ", name, " is paused"))
        .About(record)
        .Hint(KubectlCommand("rollout resume", record))
        .set_blocks(state.updated() < state.replicas());
  }
  findings.DowngradeUnusedHolds();
  return findings;
}

}  // namespace rollcall::karpenter
