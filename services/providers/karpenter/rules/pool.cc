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

void UpdatePoolState(PoolContext& context) {
  Memory& memory = context.memory;
  const int64_t now = absl::ToUnixSeconds(context.view.now());
  if (memory.first_seen() == 0) memory.set_first_seen(now);
  if (memory.generation() != 0 && memory.generation() != context.object->generation())
    memory.set_edited(now);
  memory.set_generation(context.object->generation());
  if (context.node_class != nullptr) {
    const int64_t generation = (*context.node_class)->generation();
    if (memory.class_generation() != 0 && memory.class_generation() != generation) {
      memory.set_edited(now);
      memory.set_class_edited(now);
    }
    const auto& images = context.node_class->As<NodeClass>().images();
    if (!memory.images().empty() && !absl::c_is_permutation(memory.images(), images))
      memory.set_edited(now);
    *memory.mutable_images() = images;
    memory.set_class_generation(generation);
  }
  if (memory.hash() != context.pool.hash().value()) {
    memory.set_hash(context.pool.hash().value());
    memory.set_template_digest(context.pool.template_digest());
  }
  for (const Object* claim : context.claims) {
    const Condition& registered = claim->As<NodeClaim>().registered();
    if (registered.holds())
      memory.set_registered(std::max(memory.registered(), registered.since()));
  }
}

void CheckClassIsSeen(PoolContext& context) {
  if (context.node_class == nullptr) return;
  const v1::Record& record = context.node_class->record();
  const auto& node_class = context.node_class->As<NodeClass>();
  const NodePool& pool = context.pool;
  if (node_class.has_observed_generation() &&
      node_class.observed_generation() < record.generation()) {
    return ReportUnobserved(record, node_class.observed_generation(), context.findings);
  }
  if (pool.has_observed_class_generation() &&
      pool.observed_class_generation() < record.generation())
    return ReportUnobserved(record, pool.observed_class_generation(), context.findings);

  // Nothing marks a class's hash as current.
  const absl::Time settled = absl::FromUnixSeconds(context.memory.class_edited()) + kSettle;
  if (context.claims.empty() || context.view.now() >= settled) return;
  context.findings.RecheckAt(settled);
  context.findings.Add(codes::kGenerationNotObserved, ShortName(record) + " has just been edited")
      .About(record);
}

std::vector<WaitingPod> FindDemand(PoolContext& context) {
  View& view = context.view;
  Findings& findings = context.findings;
  std::vector<WaitingPod> pods;
  if (context.pool.has_replicas()) return pods;  // A static pool makes nothing for pods.
  if (view.MissingFromFile(kPod) || !view.WatchesAllNamespaces(kPod)) {
    findings
        .Add(codes::kEvidenceLimited,
             "not all pods are among the data, so unmet demand may not show")
        .Hint(view.MissingFromFile(kPod) ? kGetEverything : "run the collector without -n");
  }
  // A malformed pod concerns the pool that it is tied to, and no other.
  const auto may_wait = [&](const Object& pod) {
    const std::optional<WaitingPod> waiting = WaitingPod::Of(view, pod);
    return waiting && (pod->problem().empty() || waiting->IsTiedTo(view, context.object));
  };
  for (const Object* pod : view.Where(kPod, "", may_wait)) {
    const std::optional<WaitingPod> waiting = WaitingPod::Of(view, *pod);
    // Without Events a pod's pool cannot be told, so they are needed, not merely welcome.
    view.AllBySecondaryKey(kEvent, "", Subject("Pod", (*pod)->namespace_(), (*pod)->name()));
    if (waiting->IsTiedTo(view, context.object)) {
      pods.push_back(*waiting);
    } else if (waiting->nominated == nullptr && waiting->refused == nullptr && waiting->Since() &&
               view.now() < *waiting->Since() + kBatching) {
      findings.settle_time = kBatching;
      findings.RecheckAt(*waiting->Since() + kBatching);
    }
  }
  return pods;
}

// A dynamic pool wants the claims that it has, and a successor for each that is being replaced.
int DesiredOf(const PoolContext& context) {
  int desired = 0;
  for (size_t i = 0; i < context.claims.size(); ++i) {
    const MachineFinding& machine = context.findings.machines[i];
    const auto is_successor = [&machine](const MachineFinding& other) {
      return other.up_to_date && !other.IsLeaving() &&
             absl::FromUnixSeconds(other.record->created()) >= machine.since;
    };
    const bool awaits_successor =
        !machine.up_to_date && machine.record->deleting_since() == 0 &&
        (!machine.since || absl::c_none_of(context.findings.machines, is_successor));
    if (!machine.IsLeaving() || awaits_successor) ++desired;
  }
  return desired;
}

void CheckFileIsWhole(PoolContext& context) {
  View& view = context.view;
  const auto is_ours = [&context](const Object* node) {
    return LabelOf(node->record(), kPoolLabel) == context.object->name();
  };
  if (view.MissingFromFile(kNodeClaim) &&
      (context.pool.nodes() > 0 || absl::c_any_of(view.All(nodes::kNode, ""), is_ours))) {
    ReportMissingFromFile(context.object.record(), kNodeClaim, kGetEverything, context.findings);
  } else if (view.MissingFromFile(nodes::kNode) && context.findings.counts.ready() > 0) {
    ReportMissingFromFile(context.object.record(), nodes::kNode, kGetEverything, context.findings);
  }
}

}  // namespace

PoolContext::PoolContext(View& view, const Object& object, Findings& findings)
    : view(view),
      object(object),
      pool(object.As<NodePool>()),
      findings(findings),
      claims(view.WithOwnerNamed(kNodeClaim, "", object->name())) {
  const Kind kind{pool.class_group(), pool.class_kind()};
  if (!kind.group.empty() && view.IsAvailable(kind, ""))
    node_class = view.Find(kind, "", pool.class_name());
  if (!memory.ParseFromString(view.PoolStateOf(object).provider())) memory.Clear();
  UpdatePoolState(*this);
}

int64_t PoolContext::LastEdit() const {
  // Any edit sends NodeRegistrationHealthy back to Unknown, and Ready there for a moment.
  const Condition& registration = pool.registration();
  return std::max({memory.edited(), pool.ready().holds() ? pool.ready().since() : 0,
                   registration.holds() || registration.fails() ? 0 : registration.since()});
}

int64_t PoolContext::LastLaunch() const {
  int64_t last = 0;
  for (const Object* claim : claims) {
    if (claim->As<NodeClaim>().launched().holds()) last = std::max(last, (*claim)->created());
  }
  return last;
}

absl::Time PoolContext::LastProgress() const {
  int64_t last = memory.registered();
  for (const Object* claim : claims) {
    const auto& state = claim->As<NodeClaim>();
    if (!state.registered().holds()) continue;
    for (const Condition* step : {&state.initialized(), &state.drained()}) {
      if (step->holds()) last = std::max(last, step->since());
    }
    last = std::max(last, (*claim)->deleting_since());
  }
  for (const auto& gone : view.source().recently_deleted(/*machines=*/true)) {
    if (gone->deleting_since() <= last || gone->owner().name() != object->name()) continue;
    if (KindOf(*gone) == kNodeClaim && Object(gone).As<NodeClaim>().registered().holds())
      last = gone->deleting_since();
  }
  return absl::FromUnixSeconds(last);
}

void CheckPoolIsUsable(PoolContext& context) {
  const NodePool& pool = context.pool;
  const v1::Record& record = context.object.record();
  ReportDeletion(record, context.findings);
  // v1beta1 has no conditions, and v1.0 does not say which generation they are about.
  if (!pool.has_ready() && record.version() == "v1beta1") return;
  if (!pool.has_ready() ||
      (pool.has_observed_generation() && pool.observed_generation() < record.generation())) {
    ReportUnobserved(record, pool.observed_generation(), context.findings);
  } else if (!pool.ready().holds()) {
    context.findings
        .Add(codes::kNodePoolNotReady, context.name() + " is not ready, so it launches nothing")
        .About(record)
        .Since(TimeIfKnown(pool.ready().since()))
        .Quote(QuoteCondition(pool.ready()))
        .Hint(KubectlCommand("describe", record));
  }
}

Findings JudgeNodePool(View& view, const Object& object) {
  Findings findings;
  PoolContext context(view, object, findings);
  const NodePool& pool = context.pool;
  findings.role = pool.role();
  findings.edits = object->generation() + context.memory.class_generation();
  findings.provider_state = context.memory.SerializeAsString();
  findings.progressed_at = context.LastProgress();
  if (const absl::Time known = absl::FromUnixSeconds(context.memory.first_seen() + 1) + kSettle;
      view.now() < known) {
    findings.settle_time = kSettle;
    findings.RecheckAt(known);
  }

  CheckPoolIsUsable(context);
  CheckClassIsSeen(context);
  const std::vector<WaitingPod> pods = FindDemand(context);
  const int unreplaced = CheckFailures(context, pods);
  for (const Object* claim : context.claims)
    InspectClaim(view, *claim, WhyOutdated(context, *claim), findings);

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
      ReportLimit(context, "for all its replicas");
    }
  } else {
    counts.set_desired(DesiredOf(context) + unreplaced);
    if (!pods.empty() && counts.desired() <= counts.ready()) counts.set_desired(counts.ready() + 1);
  }
  ExplainDemand(context, pods, counts.total() - counts.deleting() < counts.desired());
  ExplainDrift(context);
  CheckFileIsWhole(context);
  findings.DowngradeUnusedHolds();
  return findings;
}

}  // namespace rollcall::karpenter
