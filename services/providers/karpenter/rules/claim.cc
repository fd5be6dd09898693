// The rule for one NodeClaim.

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/providers/common/node.h"
#include "services/providers/karpenter/rules/rules.h"

namespace rollcall::karpenter {
namespace {

// Karpenter gives a claim 15 minutes to register, and then deletes the evidence.
constexpr absl::Duration kMaxArrivalDuration = absl::Minutes(10);

MachineStatus StandingOfLeaving(const Object& object) {
  const auto& claim = object.As<NodeClaim>();
  MachineStatus standing{v1::Machine::DELETING, &codes::kMachineDeleting, "being deleted",
                         TimeIfKnown(object->deleting_since())};
  if (claim.terminating()) {
    standing.condition = "being deleted, waiting for the instance to go";
  } else if (claim.has_volumes_detached() && !claim.volumes_detached().holds()) {
    standing.condition = "being deleted, waiting for volumes to detach";
  } else if (claim.registered().holds() && !claim.drained().holds()) {
    standing.stage = v1::Machine::DRAINING;
    standing.condition = "draining";
  }
  return standing;
}

// The conditions latch, so only the Node can tell whether a claim is still in service.
v1::Machine::Stage CheckNode(const Object& claim, const Object* node, Findings& findings) {
  if (node != nullptr && (*node)->deleting_since() != 0) {
    findings.AddAboutMachine(codes::kMachineDeleting, claim.record(), "draining")
        .Since(TimeIfKnown((*node)->deleting_since()));
    return v1::Machine::DRAINING;
  }
  if (!nodes::CheckNodeOf(claim.record(), node, findings)) return v1::Machine::UNHEALTHY;
  if (nodes::HasTaint(*node, "karpenter.sh/unregistered")) {
    findings.AddAboutMachine(codes::kMachineJoining, claim.record(),
                             "still tainted as unregistered");
    return v1::Machine::JOINING;
  }
  return v1::Machine::READY;
}

bool IsPicked(const Object& claim, const Object* node) {
  return claim.As<NodeClaim>().has_picked() ||
         (node != nullptr && (nodes::HasTaint(*node, "karpenter.sh/disrupted") ||
                              nodes::HasTaint(*node, "karpenter.sh/disruption")));
}

}  // namespace

// The three stages decide, and not the Ready condition, which v1.1.0 left Unknown on old claims.
MachineStatus MachineStatusOf(const Object& object) {
  const auto& claim = object.As<NodeClaim>();
  if (object->deleting_since() != 0) return StandingOfLeaving(object);
  const auto since = [&object](const Condition& reached) {
    return TimeIfKnown(std::max(reached.since(), object->created()));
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
  const MachineStatus standing = MachineStatusOf(claim);
  if (standing.code == nullptr) return;
  Finding& finding = findings.AddAboutMachine(*standing.code, claim.record(), standing.condition);
  finding.Since(standing.since);
  if (standing.cause != nullptr)
    finding.Quote(QuoteCondition(*standing.cause)).StallsFrom(standing.since, kMaxArrivalDuration);

  const std::string& node = claim.As<NodeClaim>().node();
  if (standing.stage == v1::Machine::DRAINING && !node.empty()) {
    const Event* event = NewestEvent(view, "", Subject("Node", "", node), "FailedDraining");
    finding.QuoteDrain(event != nullptr ? event->message() : "")
        .Hint("kubectl get pods -A --field-selector " + ShellQuote("spec.nodeName=" + node));
  }
  finding.Hint(KubectlCommand("describe", claim.record()));
}

void InspectClaim(View& view, const Object& claim, const std::string& outdated,
                  Findings& findings) {
  const auto& state = claim.As<NodeClaim>();
  MachineStatus standing = MachineStatusOf(claim);
  const Object* node = NodeOf(view, claim);
  ReportMachineStatus(view, claim, findings);
  if (standing.code == nullptr && !view.MissingFromFile(nodes::kNode)) {
    standing.stage = CheckNode(claim, node, findings);
    if (standing.stage == v1::Machine::UNHEALTHY)
      standing.since =
          node != nullptr ? TimeIfKnown(node->As<nodes::Node>().since()) : std::nullopt;
  }
  // It still serves its pods, and is not to be counted on for more.
  if (standing.stage == v1::Machine::READY && IsPicked(claim, node)) {
    standing = {.stage = v1::Machine::DRAINING, .since = TimeIfKnown(state.picked().since())};
    const std::string& why = state.picked().reason();
    findings
        .AddAboutMachine(codes::kMachineDeleting, claim.record(),
                         absl::StrCat("picked for removal", why.empty() ? "" : " (" + why + ")"))
        .Since(standing.since);
  }
  if (!outdated.empty()) {
    findings
        .AddAboutMachine(codes::kMachinesOutdated, claim.record(),
                         absl::StrCat("outdated (", outdated, ")"))
        .Since(TimeIfKnown(state.drifted().since()));
  }
  findings.CountMachine(
      {.record = &claim.record(),
       .pool = claim->owner().name(),
       .stage = standing.stage,
       .since = standing.since,
       .up_to_date = outdated.empty(),
       .version =
           node != nullptr ? absl::string_view(node->As<nodes::Node>().kubelet_version()) : "",
       .node = state.node(),
       .zone = nodes::ZoneOf(claim.record()),
       .size = nodes::SizeOf(claim.record())});
}

Findings JudgeLoneClaim(View& view, const Object& claim) {
  Findings findings;
  findings.counts.set_desired(1);
  findings.role = nodes::RoleOf(claim.record());
  const auto& state = claim.As<NodeClaim>();
  std::string outdated = state.has_drifted() ? "drifted: " + state.drifted().reason() : "";
  const Object* pool = claim->has_owner() && view.IsAvailable(kNodePool, "")
                           ? view.Find(kNodePool, "", claim->owner().name())
                           : nullptr;
  if (pool != nullptr) {
    Findings of_pool;
    const PoolContext context(view, *pool, of_pool);
    outdated = WhyOutdated(context, claim);
    const NodePool& spec = context.pool;
    if (spec.has_observed_generation() && spec.observed_generation() < (*pool)->generation())
      ReportUnobserved(pool->record(), spec.observed_generation(), findings);
  }
  InspectClaim(view, claim, outdated, findings);
  if (view.MissingFromFile(nodes::kNode)) {
    ReportMissingFromFile(claim.record(), nodes::kNode, "kubectl get nodeclaims,nodes -o yaml",
                          findings);
  }
  return findings;
}

}  // namespace rollcall::karpenter
