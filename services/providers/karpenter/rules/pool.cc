// The rule for a NodePool.

#include <absl/algorithm/container.h>

#include "services/common/times.h"
#include "services/providers/common/node.h"
#include "services/providers/karpenter/rules/rules.h"

namespace rollcall::karpenter {
namespace {

// From an edit until every controller has acted on it.
constexpr absl::Duration kSettle = absl::Seconds(5);
// From a pod's being unschedulable until Karpenter has said where it goes.
constexpr absl::Duration kBatching = absl::Seconds(15);

constexpr const char* kGetEverything =
    "kubectl get nodepools,nodeclaims,nodes,pods,events -A -o yaml";

void Remember(Inspection& inspection) {
  Memory& memory = inspection.memory;
  const int64_t now = absl::ToUnixSeconds(inspection.view.now());
  if (memory.first_seen() == 0) memory.set_first_seen(now);
  if (memory.generation() != 0 && memory.generation() != inspection.object->generation())
    memory.set_edited(now);
  memory.set_generation(inspection.object->generation());
  if (inspection.node_class != nullptr) {
    const int64_t generation = (*inspection.node_class)->generation();
    if (memory.class_generation() != 0 && memory.class_generation() != generation) {
      memory.set_edited(now);
      memory.set_class_edited(now);
    }
    const auto& images = inspection.node_class->As<NodeClass>().images();
    if (!memory.images().empty() && !absl::c_is_permutation(memory.images(), images))
      memory.set_edited(now);
    *memory.mutable_images() = images;
    memory.set_class_generation(generation);
  }
  if (memory.hash() != inspection.pool.hash().value()) {
    memory.set_hash(inspection.pool.hash().value());
    memory.set_template_digest(inspection.pool.template_digest());
  }
  for (const Object* claim : inspection.claims) {
    const Condition& registered = claim->As<NodeClaim>().registered();
    if (registered.holds())
      memory.set_registered(std::max(memory.registered(), registered.since()));
  }
}

void CheckClassIsSeen(Inspection& inspection) {
  if (inspection.node_class == nullptr) return;
  const v1::Record& record = inspection.node_class->record();
  const auto& node_class = inspection.node_class->As<NodeClass>();
  const NodePool& pool = inspection.pool;
  if (node_class.has_observed_generation() &&
      node_class.observed_generation() < record.generation()) {
    return ReportUnobserved(record, node_class.observed_generation(), inspection.findings);
  }
  if (pool.has_observed_class_generation() &&
      pool.observed_class_generation() < record.generation())
    return ReportUnobserved(record, pool.observed_class_generation(), inspection.findings);

  // Nothing marks a class's hash as current.
  const absl::Time settled = absl::FromUnixSeconds(inspection.memory.class_edited()) + kSettle;
  if (inspection.claims.empty() || inspection.view.now() >= settled) return;
  inspection.findings.RecheckAt(settled);
  inspection.findings
      .Add(codes::kGenerationNotObserved, ShortName(record) + " has just been edited")
      .About(record);
}

std::vector<WaitingPod> FindDemand(Inspection& inspection) {
  View& view = inspection.view;
  Findings& findings = inspection.findings;
  std::vector<WaitingPod> pods;
  if (inspection.pool.has_replicas()) return pods;  // A static pool makes nothing for pods.
  if (view.MissingFromFile(kPod) || !view.SeesEveryNamespace(kPod)) {
    findings
        .Add(codes::kEvidenceLimited,
             "not all pods are among the data, so unmet demand may not show")
        .Hint(view.MissingFromFile(kPod) ? kGetEverything : "run the collector without -n");
  }
  // A malformed pod concerns the pool that it is tied to, and no other.
  const auto may_wait = [&](const Object& pod) {
    const std::optional<WaitingPod> waiting = WaitingPod::Of(view, pod);
    return waiting && (pod->problem().empty() || waiting->IsTiedTo(view, inspection.object));
  };
  for (const Object* pod : view.Where(kPod, "", may_wait)) {
    const std::optional<WaitingPod> waiting = WaitingPod::Of(view, *pod);
    // Without Events a pod's pool cannot be told, so they are needed, not merely welcome.
    view.AllByAlias(kEvent, "", Subject("Pod", (*pod)->namespace_(), (*pod)->name()));
    if (waiting->IsTiedTo(view, inspection.object)) {
      pods.push_back(*waiting);
    } else if (waiting->nominated == nullptr && waiting->refused == nullptr && waiting->Since() &&
               view.now() < *waiting->Since() + kBatching) {
      findings.settle = kBatching;
      findings.RecheckAt(*waiting->Since() + kBatching);
    }
  }
  return pods;
}

// A dynamic pool wants the claims that it has, and a successor for each that is being replaced.
int DesiredOf(const Inspection& inspection) {
  int desired = 0;
  for (size_t i = 0; i < inspection.claims.size(); ++i) {
    const MachineFinding& machine = inspection.findings.machines[i];
    const auto is_successor = [&machine](const MachineFinding& other) {
      return other.up_to_date && !other.IsLeaving() &&
             absl::FromUnixSeconds(other.record->created()) >= machine.since;
    };
    const bool awaits_successor =
        !machine.up_to_date && machine.record->deleting_since() == 0 &&
        (!machine.since || absl::c_none_of(inspection.findings.machines, is_successor));
    if (!machine.IsLeaving() || awaits_successor) ++desired;
  }
  return desired;
}

void CheckFileIsWhole(Inspection& inspection) {
  View& view = inspection.view;
  const auto is_ours = [&inspection](const Object* node) {
    return LabelOf(node->record(), kPoolLabel) == inspection.object->name();
  };
  if (view.MissingFromFile(kNodeClaim) &&
      (inspection.pool.nodes() > 0 || absl::c_any_of(view.All(nodes::kNode, ""), is_ours))) {
    ReportMissingFromFile(inspection.object.record(), kNodeClaim, kGetEverything,
                          inspection.findings);
  } else if (view.MissingFromFile(nodes::kNode) && inspection.findings.counts.ready() > 0) {
    ReportMissingFromFile(inspection.object.record(), nodes::kNode, kGetEverything,
                          inspection.findings);
  }
}

}  // namespace

Inspection::Inspection(View& view, const Object& object, Findings& findings)
    : view(view),
      object(object),
      pool(object.As<NodePool>()),
      findings(findings),
      claims(view.WithOwnerNamed(kNodeClaim, "", object->name())) {
  const Kind kind{pool.class_group(), pool.class_kind()};
  if (!kind.group.empty() && view.Offers(kind, ""))
    node_class = view.Find(kind, "", pool.class_name());
  if (!memory.ParseFromString(view.MemoryOf(object).provider())) memory.Clear();
  Remember(*this);
}

int64_t Inspection::LastEdit() const {
  // Any edit sends NodeRegistrationHealthy back to Unknown, and Ready there for a moment.
  const Condition& registration = pool.registration();
  return std::max({memory.edited(), pool.ready().holds() ? pool.ready().since() : 0,
                   registration.holds() || registration.fails() ? 0 : registration.since()});
}

int64_t Inspection::LastLaunch() const {
  int64_t last = 0;
  for (const Object* claim : claims) {
    if (claim->As<NodeClaim>().launched().holds()) last = std::max(last, (*claim)->created());
  }
  return last;
}

absl::Time Inspection::LastProgress() const {
  int64_t last = memory.registered();
  for (const Object* claim : claims) {
    const auto& state = claim->As<NodeClaim>();
    if (!state.registered().holds()) continue;
    for (const Condition* step : {&state.initialized(), &state.drained()}) {
      if (step->holds()) last = std::max(last, step->since());
    }
    last = std::max(last, (*claim)->deleting_since());
  }
  for (const auto& gone : view.source().departed(/*machines=*/true)) {
    if (gone->deleting_since() <= last || gone->owner().name() != object->name()) continue;
    if (KindOf(*gone) == kNodeClaim && Object(gone).As<NodeClaim>().registered().holds())
      last = gone->deleting_since();
  }
  return absl::FromUnixSeconds(last);
}

void CheckPoolIsUsable(Inspection& inspection) {
  const NodePool& pool = inspection.pool;
  const v1::Record& record = inspection.object.record();
  ReportDeletion(record, inspection.findings);
  // v1beta1 has no conditions, and v1.0 does not say which generation they are about.
  if (!pool.has_ready() && record.version() == "v1beta1") return;
  if (!pool.has_ready() ||
      (pool.has_observed_generation() && pool.observed_generation() < record.generation())) {
    ReportUnobserved(record, pool.observed_generation(), inspection.findings);
  } else if (!pool.ready().holds()) {
    inspection.findings
        .Add(codes::kNodePoolNotReady, inspection.name() + " is not ready, so it launches nothing")
        .About(record)
        .Since(TimeIfKnown(pool.ready().since()))
        .Quote(QuoteCondition(pool.ready()))
        .Hint(KubectlCommand("describe", record));
  }
}

Findings JudgeNodePool(View& view, const Object& object) {
  Findings findings;
  Inspection inspection(view, object, findings);
  const NodePool& pool = inspection.pool;
  findings.role = pool.role();
  findings.edits = object->generation() + inspection.memory.class_generation();
  findings.provider_memory = inspection.memory.SerializeAsString();
  findings.progressed_at = inspection.LastProgress();
  if (const absl::Time known = absl::FromUnixSeconds(inspection.memory.first_seen() + 1) + kSettle;
      view.now() < known) {
    findings.settle = kSettle;
    findings.RecheckAt(known);
  }

  CheckPoolIsUsable(inspection);
  CheckClassIsSeen(inspection);
  const std::vector<WaitingPod> pods = FindDemand(inspection);
  const int unreplaced = CheckFailures(inspection, pods);
  for (const Object* claim : inspection.claims)
    InspectClaim(view, *claim, WhyOutdated(inspection, *claim), findings);

  v1::Counts& counts = findings.counts;
  if (pool.has_replicas()) {
    counts.set_desired(pool.replicas());
    if (counts.up_to_date() > pool.replicas() ||
        counts.total() - counts.deleting() < pool.replicas())
      ReportSize(object.record(), findings);
    const auto too_low = [&pool](const NodePool::Limit& limit) {
      return limit.resource() == "nodes" && limit.most() < pool.replicas();
    };
    if (counts.ready() == counts.total() && counts.total() < pool.replicas() &&
        absl::c_any_of(pool.limits(), too_low)) {
      ReportLimit(inspection, "for all its replicas");
    }
  } else {
    counts.set_desired(DesiredOf(inspection) + unreplaced);
    if (!pods.empty() && counts.desired() <= counts.ready()) counts.set_desired(counts.ready() + 1);
  }
  ExplainDemand(inspection, pods, counts.total() - counts.deleting() < counts.desired());
  ExplainDrift(inspection);
  CheckFileIsWhole(inspection);
  findings.SettleHolds();
  return findings;
}

}  // namespace rollcall::karpenter
