// The rule for a NodePool.

#include <absl/algorithm/container.h>

#include "services/common/times.h"
#include "services/providers/common/lag.h"
#include "services/providers/common/node.h"
#include "services/providers/common/plain_nodes.h"
#include "services/providers/common/provider.h"
#include "services/providers/common/server_version.h"
#include "services/providers/karpenter/rules/rules.h"

namespace rollcall::karpenter {
namespace {

// The time from an edit until every controller has acted on it.
constexpr absl::Duration kSettleTime = kMinSettleTime;

void UpdatePoolState(PoolContext& context) {
  Memory& pool_state = context.pool_state;
  const int64_t now = absl::ToUnixSeconds(context.view.now());
  if (pool_state.first_seen() == 0) pool_state.set_first_seen(now);
  if (pool_state.generation() != 0 && pool_state.generation() != context.object->generation())
    pool_state.set_edited(now);
  pool_state.set_generation(context.object->generation());
  if (context.node_class != nullptr) {
    const int64_t generation = (*context.node_class)->generation();
    if (pool_state.class_generation() != 0 && pool_state.class_generation() != generation) {
      pool_state.set_edited(now);
      pool_state.set_class_edited(now);
    }
    const auto& images = context.node_class->As<NodeClass>().images();
    if (!pool_state.images().empty() && !absl::c_is_permutation(pool_state.images(), images))
      pool_state.set_edited(now);
    *pool_state.mutable_images() = images;
    pool_state.set_class_generation(generation);
  }
  if (pool_state.hash() != context.pool.hash().value()) {
    pool_state.set_hash(context.pool.hash().value());
    pool_state.set_template_digest(context.pool.template_digest());
  }
  for (const Object* claim : context.claims) {
    const Condition& registered = claim->As<NodeClaim>().registered();
    if (!registered.holds()) continue;
    pool_state.set_registered(std::max(pool_state.registered(), registered.since()));
    pool_state.set_retired(std::max(pool_state.retired(), (*claim)->deleting_since()));
  }
  TrackAttempts(context);
}

void CheckNodeClassIsObserved(PoolContext& context) {
  if (context.node_class == nullptr) return;
  const v1::Record& record = context.node_class->record();
  const auto& node_class = context.node_class->As<NodeClass>();
  const NodePool& pool = context.pool;
  if (node_class.has_observed_generation() &&
      node_class.observed_generation() < record.generation()) {
    return ReportGenerationNotObserved(record, node_class.observed_generation(), context.findings);
  }
  if (pool.has_observed_class_generation() &&
      pool.observed_class_generation() < record.generation())
    return ReportGenerationNotObserved(record, pool.observed_class_generation(), context.findings);

  // Nothing shows whether a NodeClass's hash is up to date, so allow time for it to be rewritten.
  const absl::Time settled = absl::FromUnixSeconds(context.pool_state.class_edited()) + kSettleTime;
  if (context.claims.empty() || context.view.now() >= settled) return;
  context.findings.RecheckAt(settled);
  context.findings.Add(codes::kGenerationNotObserved, ShortName(record) + " has just been edited")
      .About(record);
}

// A dynamic pool's desired size: the NodeClaims that it keeps, plus one for each that is still
// waiting for a replacement.
int DesiredCount(const PoolContext& context) {
  int desired = 0;
  for (size_t i = 0; i < context.claims.size(); ++i) {
    const MachineFinding& machine = context.findings.machines[i];
    const auto is_replacement = [&machine](const MachineFinding& other) {
      return other.up_to_date && !other.IsLeaving() &&
             absl::FromUnixSeconds(other.record->created()) >= machine.since;
    };
    const bool awaits_replacement =
        !machine.up_to_date && machine.record->deleting_since() == 0 &&
        (!machine.since || absl::c_none_of(context.findings.machines, is_replacement));
    if (!machine.IsLeaving() || awaits_replacement) ++desired;
  }
  return desired;
}

// A NodeClass that pins its image keeps the pool on that version, without any drift.
void CheckLag(PoolContext& context) {
  Findings& findings = context.findings;
  findings.versions.control_plane = nodes::MinorOf(nodes::PeekServerVersion(context.view));
  ObserveLag(context.view, context.object, {}, findings);
  if (!findings.lag) return;
  findings.lag->set_cause(findings.counts.outdated() > 0
                              ? "its machines are being replaced"
                              : "its NodeClass selects an image of that version");
}

void CheckFileIsComplete(PoolContext& context) {
  View& view = context.view;
  const auto is_in_pool = [&context](const Object* node) {
    return LabelOf(node->record(), kPoolLabel) == context.object->name();
  };
  if (view.IsOmitted(kNodeClaim) &&
      (context.pool.nodes() > 0 || absl::c_any_of(view.All(nodes::kNode, ""), is_in_pool))) {
    ReportMissingFromFile(context.object.record(), kNodeClaim, kGetAllCommand, context.findings);
  } else if (view.IsOmitted(nodes::kNode) && context.findings.counts.ready() > 0) {
    ReportMissingFromFile(context.object.record(), nodes::kNode, kGetAllCommand, context.findings);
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
  if (!pool_state.ParseFromString(view.PoolStateOf(object).provider())) pool_state.Clear();
  UpdatePoolState(*this);
}

int64_t PoolContext::LastEdit() const {
  // Any edit resets NodeRegistrationHealthy to Unknown, and briefly resets Ready too.
  const Condition& registration = pool.registration();
  return std::max({pool_state.edited(), pool.ready().holds() ? pool.ready().since() : 0,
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
  int64_t last = std::max(pool_state.registered(), pool_state.retired());
  for (const Object* claim : claims) {
    const auto& payload = claim->As<NodeClaim>();
    if (!payload.registered().holds()) continue;
    for (const Condition* step : {&payload.initialized(), &payload.drained()}) {
      if (step->holds()) last = std::max(last, step->since());
    }
  }
  return absl::FromUnixSeconds(last);
}

void CheckPoolIsUsable(PoolContext& context) {
  const NodePool& pool = context.pool;
  const v1::Record& record = context.object.record();
  ReportDeletion(record, context.findings);
  // v1beta1 has no conditions, and the conditions in v1.0 have no observedGeneration.
  if (!pool.has_ready() && record.version() == "v1beta1") return;
  if (!pool.has_ready() ||
      (pool.has_observed_generation() && pool.observed_generation() < record.generation())) {
    ReportGenerationNotObserved(record, pool.observed_generation(), context.findings);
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
  findings.timing.spec_revision = object->generation() + context.pool_state.class_generation();
  findings.provider_state = context.pool_state.SerializeAsString();
  findings.timing.progressed_at = context.LastProgress();
  if (const absl::Time enough_history_at =
          absl::FromUnixSeconds(context.pool_state.first_seen() + 1) + kSettleTime;
      view.now() < enough_history_at) {
    findings.timing.settle_time = kSettleTime;
    findings.RecheckAt(enough_history_at);
  }

  CheckPoolIsUsable(context);
  CheckNodeClassIsObserved(context);
  const std::vector<WaitingPod> pods = FindWaitingPods(context);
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
    counts.set_desired(DesiredCount(context) + unreplaced);
    if (!pods.empty() && counts.desired() <= counts.ready()) counts.set_desired(counts.ready() + 1);
  }
  ExplainDemand(context, pods, counts.total() - counts.deleting() < counts.desired());
  ExplainDrift(context);
  if (view.preflight()) CheckBeforeRollout(context);
  CheckLag(context);
  CheckFileIsComplete(context);
  findings.DowngradeUnusedHolds();
  return findings;
}

}  // namespace rollcall::karpenter
