#include "services/providers/gke/rules.h"

#include <algorithm>

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/common/version.h"
#include "services/fleet/fleet.h"
#include "services/providers/common/cloud_pools.h"
#include "services/providers/common/lag.h"
#include "services/providers/common/node.h"
#include "services/providers/common/reports.h"
#include "services/providers/gke/schedule.h"

namespace rollcall::gke {
namespace {

// An operation can take a moment to be listed.
constexpr absl::Duration kSettleTime = absl::Seconds(10);
// GKE waits an hour for a node to drain before it forces it.
constexpr absl::Duration kStallAfter = absl::Minutes(75);
constexpr int kMaxSkew = 2;

bool InFlight(const Object* operation) { return operation->As<Operation>().status() != "DONE"; }

// The objects of one cluster, read once and shared by the rules for all its pools.
struct ClusterContext {
  View& view;
  const Object& object;
  const Cluster& cluster;
  View::Objects pools;
  View::Objects operations;  // Oldest first.
  std::optional<clouds::ClusterNodes> nodes;

  // The newest operation on `pool` that `matches` accepts. An empty `pool` means the cluster
  // itself.
  template <typename Predicate>
  const Object* Latest(const std::string& pool, const Predicate& matches) const {
    const auto found =
        std::find_if(operations.rbegin(), operations.rend(), [&](const Object* operation) {
          return operation->As<Operation>().pool() == pool && matches(operation);
        });
    return found == operations.rend() ? nullptr : *found;
  }

  // The pool's newest failed UPGRADE_NODES operation since it was created. That type covers most
  // updates of a pool, and not only upgrades.
  const Object* LastFailedUpdate(const Object& pool) const {
    const Object* last = Latest(pool->name(), [](const Object* operation) {
      const auto& payload = operation->As<Operation>();
      return payload.type() == "CREATE_NODE_POOL" ||
             (payload.type() == "UPGRADE_NODES" && payload.has_error());
    });
    return last != nullptr && last->As<Operation>().type() == "UPGRADE_NODES" ? last : nullptr;
  }

  const Object* LastUpdate(const Object& pool) const {
    return Latest(pool->name(), [](const Object* operation) {
      return operation->As<Operation>().type() == "UPGRADE_NODES";
    });
  }

  // The error of the pool's last upgrade, if that upgrade failed. The upgrade details decide.
  // Without them, the last update is taken for an upgrade.
  std::optional<std::string> LastFailure(const Object& pool) const {
    const Object* failed = LastFailedUpdate(pool);
    const UpgradeInfo& info = pool.As<NodePool>().info();
    const std::string state = info.upgrades().empty() ? "" : info.upgrades().rbegin()->state();
    const std::string error = failed != nullptr ? failed->As<Operation>().error() : state;
    if (state == "FAILED" || state == "CANCELED") return error;
    // A pool's version changes as an upgrade starts, so details that end with a successful upgrade
    // to that version show that the failed update was of something else.
    const bool upgraded =
        state == "SUCCEEDED" && info.upgrades().rbegin()->to() == pool.As<NodePool>().version();
    return failed != nullptr && failed == LastUpdate(pool) && !upgraded &&
                   !(info.fetched() && state.empty())
               ? std::optional(error)
               : std::nullopt;
  }

  bool IsBusy(const Object& pool) const {
    const std::string& status = pool.As<NodePool>().status();
    return status == "RECONCILING" || status == "PROVISIONING" || status == "STOPPING" ||
           Latest(pool->name(), InFlight) != nullptr;
  }

  // When the newest operation of this type succeeded.
  std::optional<absl::Time> LastSuccessTime(const std::string& pool, absl::string_view type) const {
    const Object* last = Latest(pool, [type](const Object* operation) {
      const auto& payload = operation->As<Operation>();
      return payload.type() == type && !InFlight(operation) && !payload.has_error();
    });
    return last != nullptr ? TimeIfKnown(last->As<Operation>().end()) : std::nullopt;
  }
};

ClusterContext LoadClusterContext(View& view, const Object& cluster, Findings& findings) {
  ClusterContext context{view, cluster, cluster.As<Cluster>(), view.OwnedBy(kNodePool, cluster)};
  if (view.IsAvailable(kOperation, cluster->namespace_())) {
    context.operations =
        view.AllBySecondaryKey(kOperation, cluster->namespace_(), ClusterKeyOf(cluster.record()));
    const auto count_same_key = [&view, &cluster] {
      return absl::c_count_if(view.All(kCluster, ""), [&cluster](const Object* other) {
        return ClusterKeyOf(other->record()) == ClusterKeyOf(cluster.record());
      });
    };
    if (!context.operations.empty() && !view.IsComplete(kOperation) && count_same_key() > 1) {
      findings
          .Add(codes::kMissingFromFile,
               "the operations could belong to " + cluster->name() + " in any of several projects")
          .Hint("pass the files of one project at a time");
    }
    // An operation that ended before the cluster was created belongs to an earlier cluster with the
    // same name.
    std::erase_if(context.operations, [&cluster](const Object* operation) {
      return !InFlight(operation) && operation->As<Operation>().end() < cluster->created();
    });
    // Unfinished operations sort last, because a pending one may have no start time.
    absl::c_stable_sort(context.operations, [](const Object* a, const Object* b) {
      return std::pair(InFlight(a), (*a)->created()) < std::pair(InFlight(b), (*b)->created());
    });
  } else {
    findings
        .Add(codes::kEvidenceLimited,
             "operations were not checked, so a failed or starting upgrade may be missed")
        .Hint(view.IsOmitted(kOperation)
                  ? "add the output of 'gcloud container operations list --format=json'"
                  : "grant container.operations.list");
  }
  context.nodes = clouds::FindNodes(view, cluster, kCluster, findings);
  if (view.preflight()) CheckExclusions(cluster, *view.preflight(), view.now(), findings);
  findings.versions.control_plane = context.cluster.master_version();
  findings.versions.desired = {context.cluster.master_version()};
  findings.timing.settle_time = kSettleTime;
  findings.timing.stall_after = kStallAfter;
  return context;
}

// The caller reports RECONCILING, because it may know which operation is running.
template <typename Payload>
void CheckStatus(const Object& object, const std::string& name, Findings& findings) {
  const auto& payload = object.As<Payload>();
  const std::string& status = payload.status();
  const bool healthy = status == "RUNNING" || status == "RECONCILING";
  if (healthy && payload.messages().empty()) return;
  const Code* code = &codes::kProviderError;
  if (healthy) code = &codes::kProviderWarning;
  if (status == "PROVISIONING") code = &codes::kBeingChanged;
  if (status == "STOPPING") code = &codes::kBeingDeleted;
  if (status == "ERROR" || status == "DEGRADED") code = &codes::kNeedsRepair;
  Finding& finding = findings.Add(
      *code, absl::StrCat(name, healthy ? " has conditions"
                                        : " is " + (status.empty() ? "without a status" : status)));
  finding.About(object.record());
  for (const std::string& message : payload.messages()) finding.Quote(message);
}

Finding& ReportOperation(const Code& code, const std::string& summary, const Object& object,
                         const Object* operation, Findings& findings) {
  Finding& finding = findings.Add(code, summary).About(object.record());
  if (operation == nullptr) return finding;
  const auto& payload = operation->As<Operation>();
  findings.timing.spec_revision += (*operation)->created();  // Each change is one operation.
  return finding.Since(TimeIfKnown((*operation)->created()))
      .Quote(absl::StrCat(payload.type(), " is ", payload.status(),
                          payload.detail().empty() ? "" : ": ", payload.detail()))
      .Hint(absl::StrCat("gcloud container operations describe ", ShellQuote((*operation)->name()),
                         " --location ", ShellQuote(object->location())));
}

bool UpgradesControlPlane(const Object* operation) {
  return operation != nullptr && operation->As<Operation>().type() == "UPGRADE_MASTER";
}

v1::Rollout::Kind RolloutKindOf(const Object* operation, bool upgrading) {
  const std::string type = operation != nullptr ? operation->As<Operation>().type() : "";
  if (type == "CREATE_NODE_POOL") return v1::Rollout::CREATE;
  if (type == "SET_NODE_POOL_SIZE") return v1::Rollout::SCALE;
  if (type == "AUTO_REPAIR_NODES") return v1::Rollout::REPAIR;
  if (upgrading) return v1::Rollout::UPGRADE;
  return type == "UPGRADE_NODES" ? v1::Rollout::TEMPLATE_CHANGE : v1::Rollout::KIND_UNSPECIFIED;
}

void CheckControlPlane(const ClusterContext& context, Findings& findings) {
  const std::string name = ShortName(context.object.record());
  CheckStatus<Cluster>(context.object, name, findings);
  const Object* operation = context.Latest("", InFlight);
  if (UpgradesControlPlane(operation)) {
    ReportOperation(codes::kControlPlaneUpgrading,
                    "the control plane of " + name + " is being upgraded", context.object,
                    operation, findings);
    return;
  }
  // A cluster can be RECONCILING because of an operation on one pool, which does not affect the
  // other pools.
  const bool explained = absl::c_any_of(context.operations, InFlight) ||
                         absl::c_any_of(context.pools, [&context](const Object* pool) {
                           return context.IsBusy(*pool);
                         });
  if (operation != nullptr || (context.cluster.status() == "RECONCILING" && !explained)) {
    ReportOperation(codes::kBeingChanged, name + " is being changed", context.object, operation,
                    findings);
  }
}

// The rule for one pool, without the checks that apply to its whole cluster.
class PoolRule {
 public:
  PoolRule(const ClusterContext& context, const Object& object)
      : context_(context),
        object_(object),
        pool_(object.As<NodePool>()),
        name_(clouds::NameOf(object)),
        desired_version_(context.cluster.master_version()) {}

  Findings Run() {
    findings_.role = "worker";
    findings_.timing.operation =
        pool_.status() == "PROVISIONING" ? v1::Rollout::CREATE : v1::Rollout::KIND_UNSPECIFIED;
    findings_.capacity.shares.emplace().emplace_back().set_uncounted(
        true);  // Counting needs Nodes.
    findings_.versions.control_plane = desired_version_;
    findings_.versions.reported = {pool_.version()};
    CheckStatus<NodePool>(object_, name_, findings_);
    if (!Version::Parse(pool_.version()) || !Version::Parse(desired_version_)) {
      // A cluster that is being created has no versions yet.
      if (!findings_.Blocked() && context_.cluster.status() != "PROVISIONING") {
        findings_
            .Add(codes::kVersionUnknown,
                 absl::StrCat(name_, " is on '", pool_.version(),
                              "', which cannot be compared with '", desired_version_, "'"))
            .About(object_.record());
      }
      return std::move(findings_);
    }
    if (context_.nodes) CheckNodes();
    if (!HasNodes()) InferNodeVersion();
    if (context_.nodes) findings_.capacity.shares.reset();
    CheckRoomToSurge(object_.record(), findings_.counts.total(), pool_.max_nodes(), findings_);

    const Object* operation = context_.Latest(object_->name(), InFlight);
    const bool in_progress = operation != nullptr || pool_.status() == "RECONCILING" ||
                             !pool_.blue_green_phase().empty();
    const std::optional<std::string> failure =
        operation == nullptr ? context_.LastFailure(object_) : std::nullopt;
    ObserveLag(context_.view, object_, EvidenceOfLag(in_progress || (failure && !HasNodes())),
               findings_);
    ReportLag();
    if (in_progress) ReportUpgrade(operation);
    if (failure) ReportFailure(*failure, in_progress);
    if (!failure && !in_progress) WarnOfFailedUpdate();
    if (findings_.lag && findings_.lag->cause().empty()) {
      if (UpgradesControlPlane(context_.Latest("", InFlight))) {
        findings_.lag->set_cause("its control plane is being upgraded");
      } else {
        ExplainLag(context_.object, object_, context_.view.now(), findings_);
      }
    }
    return std::move(findings_);
  }

 private:
  bool HasNodes() const { return !findings_.machines.empty(); }

  // The Nodes' versions override the pool's, which changes to the target when an upgrade starts and
  // stays there if the upgrade fails.
  void CheckNodes() {
    for (const Object* node : context_.nodes->WithLabel(kPoolLabel, object_->name())) {
      const auto& payload = node->As<nodes::Node>();
      const absl::string_view version = absl::StripPrefix(payload.kubelet_version(), "v");
      const bool on_version = Version::Parse(version) && !OlderVersion(version, desired_version_);
      const bool current =
          on_version && !nodes::CheckMarkedForReplacement(node->record(), node, findings_);
      if (!on_version)
        findings_.AddAboutMachine(codes::kMachinesOutdated, node->record(),
                                  absl::StrCat("outdated (", version, ")"));
      const v1::Machine::Stage usable = payload.ready()
                                            ? nodes::CheckUsable(node->record(), *node, findings_)
                                            : v1::Machine::UNHEALTHY;
      if (!payload.ready()) {
        findings_.AddAboutMachine(codes::kNodeNotReady, node->record(), "not ready")
            .Since(TimeIfKnown(payload.since()))
            .Quote(payload.message())
            .Hint(KubectlCommand("describe", node->record()));
      } else if (payload.cordoned() && current) {
        findings_.AddAboutMachine(codes::kNodeCordoned, node->record(), "cordoned");
      }
      const v1::Machine::Stage in_service =
          payload.cordoned() && !current ? v1::Machine::DRAINING : v1::Machine::READY;
      findings_.CountMachine({.record = &node->record(),
                              .pool = object_->name(),
                              .stage = usable == v1::Machine::READY ? in_service : usable,
                              .up_to_date = current,
                              .version = version,
                              .node = (*node)->name(),
                              .zone = nodes::ZoneOf(node->record()),
                              .size = nodes::InstanceTypeOf(node->record()),
                              .node_object = node});
    }
    // The GKE API does not report a pool's size.
    findings_.counts.set_desired(findings_.counts.total());
  }

  // If the cluster's lowest node version is below every pool's version, some pool has older nodes
  // than it reports. Assume that it is this pool, unless another is busy or has a failed upgrade.
  void InferNodeVersion() {
    const std::string& lowest = context_.cluster.node_version();
    const bool unexplained = absl::c_all_of(context_.pools, [&](const Object* pool) {
      if (!OlderVersion(lowest, pool->As<NodePool>().version())) return false;
      return pool == &object_ || (!context_.IsBusy(*pool) && !context_.LastFailure(*pool));
    });
    if (unexplained) findings_.versions.reported.push_back(lowest);
  }

  LagEvidence EvidenceOfLag(bool catching_up) const {
    LagEvidence evidence{.pool_version = pool_.version(),
                         .catching_up = catching_up,
                         .since = context_.LastSuccessTime("", "UPGRADE_MASTER"),
                         .max_skew = kMaxSkew};
    const std::string oldest = OldestVersion(pool_.version(), findings_);
    for (const UpgradeInfo::Upgrade& upgrade : context_.cluster.info().upgrades()) {
      if (upgrade.state() != "SUCCEEDED" || !OlderVersion(oldest, upgrade.to())) continue;
      evidence.since = TimeIfKnown(upgrade.end());
      evidence.exact = !OlderVersion(oldest, upgrade.from());
      break;
    }
    // A pool can be created on an old version, in which case its lag starts at its creation.
    const std::optional<absl::Time> created =
        context_.LastSuccessTime(object_->name(), "CREATE_NODE_POOL");
    if (evidence.since && created > evidence.since) {
      evidence.since = created;
      evidence.exact = true;
    }
    return evidence;
  }

  void ReportLag() {
    if (!findings_.lag) return;
    findings_.lag->set_hint(UpgradeCommand(context_.object, object_));
    clouds::ReportLag(object_, desired_version_, findings_);
  }

  void ReportUpgrade(const Object* operation) {
    const std::string& phase = pool_.blue_green_phase();
    const bool replaces_nodes =
        operation == nullptr || operation->As<Operation>().type() == "UPGRADE_NODES";
    // GKE also uses UPGRADE_NODES for updates that do not change the version.
    const bool upgrading = replaces_nodes && (findings_.lag || !phase.empty());
    findings_.timing.operation =
        std::max(*findings_.timing.operation, RolloutKindOf(operation, upgrading));
    const std::string how = phase.empty() ? "" : absl::StrCat(" (blue-green, ", phase, ")");
    Finding& finding =
        ReportOperation(upgrading ? codes::kUpgrading : codes::kBeingChanged,
                        absl::StrCat(name_, upgrading ? " is upgrading" : " is being changed", how),
                        object_, operation, findings_);
    if (RolloutKindOf(operation, upgrading) == v1::Rollout::SCALE) finding.MarkResize();
    if (findings_.lag) findings_.lag->set_cause(upgrading ? "upgrading" : "being changed");
    findings_.timing.progress_marker =
        absl::c_accumulate(phase, 0);  // A new phase counts as progress.

    // Soaking and short-lived upgrades take days by design.
    const bool soaking = phase == "NODE_POOL_SOAKING" || phase == "WAITING_TO_DRAIN_BLUE_POOL";
    if (soaking || pool_.strategy() == "SHORT_LIVED")
      findings_.timing.stall_after = absl::Hours(24) * 8;
    if (const auto deletion = TimeIfKnown(pool_.blue_pool_deletion()); deletion && soaking)
      finding.NotBefore(*deletion);
    if (operation == nullptr) return;

    const auto& payload = operation->As<Operation>();
    if (payload.delayed_by_budget())
      finding.Quote("a disruption budget has delayed a drain, which GKE forces after an hour");
    if (payload.nodes_total() == 0) return;
    v1::Counts& counts = findings_.counts;
    counts.set_desired(payload.nodes_total());
    counts.set_failed(payload.nodes_failed());
    if (HasNodes()) return;
    counts.set_total(payload.nodes_total());
    counts.set_up_to_date(payload.nodes_complete());
    counts.set_up_to_date_and_ready(payload.nodes_complete());
    counts.set_outdated(payload.nodes_total() - payload.nodes_complete());
  }

  void ReportFailure(const std::string& error, bool in_progress) {
    const auto& upgrades = pool_.info().upgrades();
    const bool manual = !upgrades.empty() && upgrades.rbegin()->manual();
    // GKE stops an automatic upgrade when the window closes, and resumes it in a later window.
    const bool paused = findings_.lag && !in_progress && !manual && pool_.auto_upgrade() &&
                        PolicyForbids(context_.cluster, findings_.lag->size() == v1::Lag::MINOR,
                                      context_.view.now());
    const bool nodes_upgraded = HasNodes() && !findings_.lag && !in_progress;
    findings_
        .Add(codes::kUpgradeFailed,
             absl::StrCat("the last upgrade of ", name_,
                          paused ? " stopped, and may resume" : " did not finish"))
        .About(object_.record())
        .Quote(error)
        .Hint(UpgradeCommand(context_.object, object_))
        .set_blocks(!paused && !nodes_upgraded);
    if (!findings_.lag || paused) return;
    findings_.lag->set_cause("its last upgrade did not finish");
    findings_.RecheckAt(Schedule(context_.cluster.policy(), true).NextChange(context_.view.now()));
  }

  void WarnOfFailedUpdate() {
    const Object* failed = context_.LastFailedUpdate(object_);
    if (failed == nullptr) return;
    const bool is_last = failed == context_.LastUpdate(object_);
    if (!is_last && (pool_.info().fetched() || HasNodes())) return;
    findings_
        .Add(is_last ? codes::kProviderWarning : codes::kEvidenceLimited,
             is_last ? absl::StrCat("the last update of ", name_, " failed, but was no upgrade")
                     : absl::StrCat("an earlier update of ", name_,
                                    " failed; if it was an upgrade, some nodes may be outdated"))
        .About(object_.record())
        .Quote(failed->As<Operation>().error());
  }

  const ClusterContext& context_;
  const Object& object_;
  const NodePool& pool_;
  const std::string name_;
  const std::string& desired_version_;
  Findings findings_;
};

}  // namespace

bool IsPoolNode(View& view, const Object& node) {
  const absl::string_view pool = LabelOf(node.record(), kPoolLabel);
  if (pool.empty()) return false;

  if (view.CountAll(kCluster) == 1) return view.Peek(kNodePool, "", pool) != nullptr;
  return view.IsLinkTarget();
}

Findings JudgeCluster(View& view, const Object& cluster) {
  Findings findings;
  const ClusterContext context = LoadClusterContext(view, cluster, findings);
  CheckControlPlane(context, findings);
  findings.timing.operation = UpgradesControlPlane(context.Latest("", InFlight))
                                  ? v1::Rollout::UPGRADE
                                  : v1::Rollout::KIND_UNSPECIFIED;
  if (context.cluster.status() == "PROVISIONING") findings.timing.operation = v1::Rollout::CREATE;
  bool any_included = false;
  for (const Object* pool : context.pools) {
    if (!view.Includes(*pool, "worker")) continue;
    any_included = true;
    findings.Merge(PoolRule(context, *pool).Run());
  }
  for (const Object* operation : context.operations) {
    // A pool that is being created or deleted may be missing from the cluster's list.
    const std::string& name = operation->As<Operation>().pool();
    const bool listed = absl::c_any_of(
        context.pools, [&name](const Object* pool) { return (*pool)->name() == name; });
    if (name.empty() || listed || !InFlight(operation)) continue;
    ReportOperation(codes::kBeingChanged,
                    absl::StrCat("node pool ", name, " is being added or removed"), cluster,
                    operation, findings);
  }
  if (!any_included) {
    findings
        .Add(context.pools.empty() ? codes::kEvidenceLimited : codes::kNotFound,
             absl::StrCat(ShortName(cluster.record()),
                          context.pools.empty()
                              ? " lists no node pools"
                              : " has no pool that matches the role and is not excluded"))
        .About(cluster.record());
  }
  return findings;
}

Findings JudgeNodePool(View& view, const Object& pool) {
  Findings cluster_findings;
  const Object* cluster = view.FindByUid(kCluster, pool->namespace_(), pool->owner().uid());
  if (cluster == nullptr) {
    cluster_findings
        .Add(view.IsComplete(kCluster) ? codes::kNotListed : codes::kMissingFromFile,
             absl::StrCat("the cluster of ", clouds::NameOf(pool),
                          " was not found, so the control plane's version is unknown"))
        .About(pool.record())
        .Hint(absl::StrCat("gcloud container clusters describe ", ShellQuote(pool->cluster()),
                           " --location ", ShellQuote(pool->location())));
    return cluster_findings;
  }
  const ClusterContext context = LoadClusterContext(view, *cluster, cluster_findings);
  CheckControlPlane(context, cluster_findings);
  Findings findings = PoolRule(context, pool).Run();
  findings.Merge(std::move(cluster_findings));
  return findings;
}

}  // namespace rollcall::gke
