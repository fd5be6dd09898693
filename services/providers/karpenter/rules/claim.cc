// The rule for one NodeClaim.

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/providers/common/node.h"
#include "services/providers/karpenter/rules/rules.h"

namespace rollcall::karpenter {
namespace {

// Karpenter deletes a NodeClaim that has not registered after 15 minutes, so report the stall
// before then.
constexpr absl::Duration kMaxStartupStepDuration = absl::Minutes(10);

MachineStatus StatusWhileDeleting(const Object& object) {
  const auto& claim = object.As<NodeClaim>();
  MachineStatus status{v1::Machine::DELETING, &codes::kMachineDeleting, "being deleted",
                       TimeIfKnown(object->deleting_since())};
  if (claim.terminating()) {
    status.condition = "being deleted, waiting for the instance to terminate";
  } else if (claim.has_volumes_detached() && !claim.volumes_detached().holds()) {
    status.condition = "being deleted, waiting for volumes to detach";
  } else if (claim.registered().holds() && !claim.drained().holds()) {
    status.stage = v1::Machine::DRAINING;
    status.condition = "draining";
  }
  return status;
}

// A NodeClaim's conditions stay True once set, so only its Node shows whether it is still in
// service.
v1::Machine::Stage CheckNode(const Object& claim, const Object* node, Findings& findings) {
  if (node != nullptr && (*node)->deleting_since() != 0) {
    findings.AddAboutMachine(codes::kMachineDeleting, claim.record(), "draining")
        .Since(TimeIfKnown((*node)->deleting_since()));
    return v1::Machine::DRAINING;
  }
  return nodes::CheckNodeOf(claim.record(), node, findings);
}

bool IsMarkedForDisruption(const Object& claim, const Object* node) {
  return claim.As<NodeClaim>().has_picked() ||
         (node != nullptr && (nodes::HasTaint(*node, "karpenter.sh/disrupted") ||
                              nodes::HasTaint(*node, "karpenter.sh/disruption")));
}

}  // namespace

// Uses Launched, Registered and Initialized instead of Ready, because Karpenter v1.1.0 left Ready
// Unknown on existing NodeClaims.
MachineStatus MachineStatusOf(const Object& object) {
  const auto& claim = object.As<NodeClaim>();
  if (object->deleting_since() != 0) return StatusWhileDeleting(object);
  const auto since = [&object](const Condition& previous_step) {
    return TimeIfKnown(std::max(previous_step.since(), object->created()));
  };
  if (!claim.launched().holds()) {
    return {v1::Machine::PROVISIONING, &codes::kMachineProvisioning, "not launched yet",
            TimeIfKnown(object->created()), &claim.launched()};
  }
  if (!claim.registered().holds()) {
    return {v1::Machine::JOINING, &codes::kMachineJoining, "launched, and not registered",
            since(claim.launched()), &claim.registered()};
  }
  if (!claim.initialized().holds()) {
    return {v1::Machine::JOINING, &codes::kMachineJoining, "registered, and not initialized",
            since(claim.registered()), &claim.initialized()};
  }
  return {.since = since(claim.initialized())};
}

std::string QuoteCondition(const Condition& condition) {
  if (condition.reason() == "AwaitingReconciliation") return "";
  const bool both = !condition.reason().empty() && !condition.message().empty();
  return absl::StrCat(condition.reason(), both ? ": " : "", condition.message());
}

const Object* NodeOf(View& view, const Object& claim) {
  if (!claim->alias().empty()) return view.FindBySecondaryKey(nodes::kNode, claim->alias());
  const std::string& name = claim.As<NodeClaim>().node();
  return name.empty() ? nullptr : view.Find(nodes::kNode, "", name);
}

void ReportMachineStatus(View& view, const Object& claim, Findings& findings) {
  const MachineStatus status = MachineStatusOf(claim);
  if (status.code == nullptr) return;
  Finding& finding = findings.AddAboutMachine(*status.code, claim.record(), status.condition);
  finding.Since(status.since);
  if (status.cause != nullptr)
    finding.Quote(QuoteCondition(*status.cause)).StallsFrom(status.since, kMaxStartupStepDuration);

  const std::string& node = claim.As<NodeClaim>().node();
  if (status.stage == v1::Machine::DRAINING && !node.empty()) {
    const Event* event = NewestEvent(view, "", EventKey("Node", "", node), "FailedDraining");
    finding.QuoteDrain(event != nullptr ? event->message() : "")
        .Hint("kubectl get pods -A --field-selector " + ShellQuote("spec.nodeName=" + node));
  }
  finding.Hint(KubectlCommand("describe", claim.record()));
}

void InspectClaim(View& view, const Object& claim, const std::string& outdated_reason,
                  Findings& findings) {
  const auto& payload = claim.As<NodeClaim>();
  MachineStatus status = MachineStatusOf(claim);
  const Object* node = NodeOf(view, claim);
  ReportMachineStatus(view, claim, findings);
  if (status.code == nullptr && !view.IsOmitted(nodes::kNode)) {
    status.stage = CheckNode(claim, node, findings);
    if (status.stage == v1::Machine::UNHEALTHY)
      status.since = node != nullptr ? TimeIfKnown(node->As<nodes::Node>().since()) : std::nullopt;
  }
  // A NodeClaim that is marked for disruption still runs its pods, but no longer counts as ready.
  if (status.stage == v1::Machine::READY && IsMarkedForDisruption(claim, node)) {
    status = {.stage = v1::Machine::DRAINING, .since = TimeIfKnown(payload.picked().since())};
    const std::string& why = payload.picked().reason();
    findings
        .AddAboutMachine(codes::kMachineDeleting, claim.record(),
                         absl::StrCat("selected for removal", why.empty() ? "" : " (" + why + ")"))
        .Since(status.since);
  }
  if (!outdated_reason.empty()) {
    findings
        .AddAboutMachine(codes::kMachinesOutdated, claim.record(),
                         absl::StrCat("outdated (", outdated_reason, ")"))
        .Since(TimeIfKnown(payload.drifted().since()));
  }
  findings.CountMachine(
      {.record = &claim.record(),
       .pool = claim->owner().name(),
       .stage = status.stage,
       .since = status.since,
       .up_to_date = outdated_reason.empty(),
       .version =
           node != nullptr ? absl::string_view(node->As<nodes::Node>().kubelet_version()) : "",
       .node = payload.node(),
       .zone = nodes::ZoneOf(claim.record()),
       .size = nodes::InstanceTypeOf(claim.record()),
       .node_object = node});
}

Findings JudgeNodeClaim(View& view, const Object& claim) {
  Findings findings;
  findings.counts.set_desired(1);
  findings.role = nodes::RoleOf(claim.record());
  const auto& payload = claim.As<NodeClaim>();
  std::string outdated_reason =
      payload.has_drifted() ? "drifted: " + payload.drifted().reason() : "";
  const Object* pool = claim->has_owner() && view.IsAvailable(kNodePool, "")
                           ? view.Find(kNodePool, "", claim->owner().name())
                           : nullptr;
  if (pool != nullptr) {
    Findings pool_findings;
    const PoolContext context(view, *pool, pool_findings);
    outdated_reason = WhyOutdated(context, claim);
    const NodePool& spec = context.pool;
    if (spec.has_observed_generation() && spec.observed_generation() < (*pool)->generation())
      ReportGenerationNotObserved(pool->record(), spec.observed_generation(), findings);
  }
  InspectClaim(view, claim, outdated_reason, findings);
  if (view.IsOmitted(nodes::kNode)) {
    ReportMissingFromFile(claim.record(), nodes::kNode, "kubectl get nodeclaims,nodes -o yaml",
                          findings);
  }
  return findings;
}

}  // namespace rollcall::karpenter
