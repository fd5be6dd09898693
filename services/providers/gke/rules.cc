#include "services/providers/gke/rules.h"

#include <algorithm>

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/common/version.h"
#include "services/fleet/fleet.h"
#include "services/providers/common/lag.h"
#include "services/providers/common/node.h"
#include "services/providers/gke/schedule.h"

namespace rollcall::gke {
namespace {

// An operation can take a moment to be listed.
constexpr absl::Duration kSettle = absl::Seconds(10);
// GKE waits an hour for a node to drain before it forces it.
constexpr absl::Duration kStallAfter = absl::Minutes(75);
constexpr int kMaxSkew = 2;

bool InFlight(const Object* operation) { return operation->As<Operation>().status() != "DONE"; }

// What the rules read of a cluster, once for all its pools.
struct ClusterContext {
  View& view;
  const Object& object;
  const Cluster& cluster;
  View::Objects pools;
  View::Objects operations;  // Oldest first.
  std::optional<View::Objects> nodes;

  // The newest operation on `pool`, or on the cluster itself if that is empty, that `wanted` takes.
  template <typename Predicate>
  const Object* Latest(const std::string& pool, const Predicate& wanted) const {
    const auto found =
        std::find_if(operations.rbegin(), operations.rend(), [&](const Object* operation) {
          return operation->As<Operation>().pool() == pool && wanted(operation);
        });
    return found == operations.rend() ? nullptr : *found;
  }

  // What went wrong with the pool's last upgrade, unless a later one has succeeded.
  std::optional<std::string> LastFailure(const Object& pool) const {
    const Object* last = Latest(pool->name(), [](const Object* operation) {
      const std::string& type = operation->As<Operation>().type();
      return type == "UPGRADE_NODES" || type == "CREATE_NODE_POOL";
    });
    if (last != nullptr) {
      const auto& state = last->As<Operation>();
      return state.has_error() && state.type() == "UPGRADE_NODES" ? std::optional(state.error())
                                                                  : std::nullopt;
    }
    const auto& upgrades = pool.As<NodePool>().info().upgrades();
    const std::string state = upgrades.empty() ? "" : upgrades.rbegin()->state();
    return state == "FAILED" || state == "CANCELED" ? std::optional(state) : std::nullopt;
  }

  bool IsAtWork(const Object& pool) const {
    const std::string& status = pool.As<NodePool>().status();
    return status == "RECONCILING" || status == "PROVISIONING" || status == "STOPPING" ||
           Latest(pool->name(), InFlight) != nullptr;
  }

  // When the newest operation of this type succeeded.
  std::optional<absl::Time> LastDone(const std::string& pool, absl::string_view type) const {
    const Object* last = Latest(pool, [type](const Object* operation) {
      const auto& state = operation->As<Operation>();
      return state.type() == type && !InFlight(operation) && !state.has_error();
    });
    return last != nullptr ? TimeIfKnown(last->As<Operation>().end()) : std::nullopt;
  }
};

std::optional<View::Objects> FindNodes(View& view, const Object& cluster, Findings& findings) {
  const View::Link link = view.LinkOf(cluster);
  if (link.view != nullptr) return link.view->All(nodes::kNode, "");
  if (!link.source.empty()) {
    findings
        .Add(codes::kSourceNotFound,
             absl::StrCat("source ", link.source,
                          ", which has this cluster's Nodes, has not connected"))
        .Hint("start its collector, or drop the service's --link");
    return std::nullopt;
  }
  // Nodes do not say which cluster they are in, so those of a file count only if it has one.
  if (view.IsAvailable(nodes::kNode, "") && !view.IsComplete() && view.CountAll(kCluster) == 1 &&
      view.All(kCluster, "").size() == 1) {
    return view.All(nodes::kNode, "");
  }
  findings.Add(codes::kEvidenceLimited,
               "Nodes were not checked, and a pool's version can be ahead of its nodes'");
  return std::nullopt;
}

ClusterContext LoadClusterContext(View& view, const Object& cluster, Findings& findings) {
  ClusterContext context{view, cluster, cluster.As<Cluster>(), view.OwnedBy(kNodePool, cluster)};
  if (view.IsAvailable(kOperation, cluster->namespace_())) {
    context.operations =
        view.AllBySecondaryKey(kOperation, cluster->namespace_(), PlaceOf(cluster.record()));
    const auto namesakes = [&view, &cluster] {
      return absl::c_count_if(view.All(kCluster, ""), [&cluster](const Object* other) {
        return PlaceOf(other->record()) == PlaceOf(cluster.record());
      });
    };
    if (!context.operations.empty() && !view.IsComplete() && namesakes() > 1) {
      findings
          .Add(codes::kMissingFromFile,
               "the operations could belong to " + cluster->name() + " in any of several projects")
          .Hint("give the files of one project at a time");
    }
    // One from before the cluster was made is about an earlier cluster of that name.
    std::erase_if(context.operations, [&cluster](const Object* operation) {
      return !InFlight(operation) && operation->As<Operation>().end() < cluster->created();
    });
    // One that is still pending may have no start time.
    absl::c_stable_sort(context.operations, [](const Object* a, const Object* b) {
      return std::pair(InFlight(a), (*a)->created()) < std::pair(InFlight(b), (*b)->created());
    });
  } else {
    findings
        .Add(codes::kEvidenceLimited,
             "operations were not checked, so a failed or starting upgrade may not show")
        .Hint(view.MissingFromFile(kOperation)
                  ? "add the output of 'gcloud container operations list --format=json'"
                  : "grant container.operations.list");
  }
  context.nodes = FindNodes(view, cluster, findings);
  findings.control_plane_version = context.cluster.master_version();
  findings.desired_versions = {context.cluster.master_version()};
  findings.settle_time = kSettle;
  findings.stall_after = kStallAfter;
  return context;
}

// RECONCILING is left to the caller, which may know what is being done.
template <typename Payload>
void CheckStatus(const Object& object, const std::string& name, Findings& findings) {
  const auto& payload = object.As<Payload>();
  const std::string& status = payload.status();
  const bool fine = status == "RUNNING" || status == "RECONCILING";
  if (fine && payload.messages().empty()) return;
  const Code* code = &codes::kProviderError;
  if (fine) code = &codes::kProviderWarning;
  if (status == "PROVISIONING") code = &codes::kBeingChanged;
  if (status == "STOPPING") code = &codes::kBeingDeleted;
  if (status == "ERROR" || status == "DEGRADED") code = &codes::kNeedsRepair;
  Finding& finding = findings.Add(
      *code, absl::StrCat(name, fine ? " has conditions"
                                     : " is " + (status.empty() ? "without a status" : status)));
  finding.About(object.record());
  for (const std::string& message : payload.messages()) finding.Quote(message);
}

Finding& ReportWork(const Code& code, const std::string& summary, const Object& object,
                    const Object* operation, Findings& findings) {
  Finding& finding = findings.Add(code, summary).About(object.record());
  if (operation == nullptr) return finding;
  const auto& state = operation->As<Operation>();
  findings.edits += (*operation)->created();
  return finding.Since(TimeIfKnown((*operation)->created()))
      .Quote(absl::StrCat(state.type(), " is ", state.status(), state.detail().empty() ? "" : ": ",
                          state.detail()))
      .Hint(absl::StrCat("gcloud container operations describe ", ShellQuote((*operation)->name()),
                         " --location ", ShellQuote(object->location())));
}

bool UpgradesControlPlane(const Object* operation) {
  return operation != nullptr && operation->As<Operation>().type() == "UPGRADE_MASTER";
}

v1::Rollout::Kind KindOfWork(const Object* operation, bool upgrading) {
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
    ReportWork(codes::kControlPlaneUpgrading, "the control plane of " + name + " is being upgraded",
               context.object, operation, findings);
    return;
  }
  // A cluster may say RECONCILING for the work on one pool, which is no concern of the others.
  const bool explained = absl::c_any_of(context.operations, InFlight) ||
                         absl::c_any_of(context.pools, [&context](const Object* pool) {
                           return context.IsAtWork(*pool);
                         });
  if (operation != nullptr || (context.cluster.status() == "RECONCILING" && !explained)) {
    ReportWork(codes::kBeingChanged, name + " is being changed", context.object, operation,
               findings);
  }
}

// The rule for one pool, apart from what concerns its whole cluster.
class PoolRule {
 public:
  PoolRule(const ClusterContext& context, const Object& object)
      : context_(context),
        object_(object),
        pool_(object.As<NodePool>()),
        name_(NameOf(object)),
        wanted_(context.cluster.master_version()) {}

  Findings Run() {
    findings_.role = "worker";
    findings_.operation =
        pool_.status() == "PROVISIONING" ? v1::Rollout::CREATE : v1::Rollout::KIND_UNSPECIFIED;
    findings_.shares.emplace().emplace_back().set_uncounted(true);  // Only Nodes can tell.
    findings_.control_plane_version = wanted_;
    findings_.reported_versions = {pool_.version()};
    CheckStatus<NodePool>(object_, name_, findings_);
    if (!Version::Parse(pool_.version()) || !Version::Parse(wanted_)) {
      // A cluster that is being made has no versions yet.
      if (!findings_.Blocked() && context_.cluster.status() != "PROVISIONING") {
        findings_
            .Add(codes::kVersionUnknown,
                 absl::StrCat(name_, " is on '", pool_.version(),
                              "', which cannot be compared with '", wanted_, "'"))
            .About(object_.record());
      }
      return std::move(findings_);
    }
    if (context_.nodes) CheckNodes();
    if (!HasNodes()) GuessAtNodes();
    if (context_.nodes) findings_.shares.reset();

    const Object* operation = context_.Latest(object_->name(), InFlight);
    const bool working = operation != nullptr || pool_.status() == "RECONCILING" ||
                         !pool_.blue_green_phase().empty();
    const std::optional<std::string> failure =
        operation == nullptr ? context_.LastFailure(object_) : std::nullopt;
    ObserveLag(context_.view, object_, EvidenceOfLag(working || (failure && !HasNodes())),
               findings_);
    ReportLag();
    if (working) ReportUpgrade(operation);
    if (failure) ReportFailure(*failure, working);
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

  // Nodes outrank the pool, whose version jumps to the target as an upgrade starts and stays there
  // if it fails.
  void CheckNodes() {
    for (const Object* node : *context_.nodes) {
      const std::string* label = FindLabel(node->record(), kPoolLabel);
      if (label == nullptr || *label != object_->name()) continue;
      const auto& state = node->As<nodes::Node>();
      const absl::string_view version = absl::StripPrefix(state.kubelet_version(), "v");
      const bool current = Version::Parse(version) && !OlderVersion(version, wanted_);
      if (!current)
        findings_.AddAboutMachine(codes::kMachinesOutdated, node->record(),
                                  absl::StrCat("outdated (", version, ")"));
      if (!state.ready()) {
        findings_.AddAboutMachine(codes::kNodeNotReady, node->record(), "not ready")
            .Since(TimeIfKnown(state.since()))
            .Quote(state.message())
            .Hint(KubectlCommand("describe", node->record()));
      } else if (state.cordoned() && current) {
        findings_.AddAboutMachine(codes::kNodeCordoned, node->record(), "cordoned");
      }
      const v1::Machine::Stage in_service =
          state.cordoned() && !current ? v1::Machine::DRAINING : v1::Machine::READY;
      findings_.CountMachine({.record = &node->record(),
                              .pool = object_->name(),
                              .stage = state.ready() ? in_service : v1::Machine::UNHEALTHY,
                              .up_to_date = current,
                              .version = version,
                              .node = (*node)->name(),
                              .zone = nodes::ZoneOf(node->record()),
                              .size = nodes::SizeOf(node->record())});
    }
    // GKE does not tell a pool's size.
    findings_.counts.set_desired(findings_.counts.total());
  }

  // The cluster's lowest node version, if it is below every pool's, shows that one of them is not
  // what it says. It does not show which, unless one is at work or has failed.
  void GuessAtNodes() {
    const std::string& lowest = context_.cluster.node_version();
    const bool unexplained = absl::c_all_of(context_.pools, [&](const Object* pool) {
      if (!OlderVersion(lowest, pool->As<NodePool>().version())) return false;
      return pool == &object_ || (!context_.IsAtWork(*pool) && !context_.LastFailure(*pool));
    });
    if (unexplained) findings_.reported_versions.push_back(lowest);
  }

  LagEvidence EvidenceOfLag(bool catching_up) const {
    LagEvidence evidence{.pool_version = pool_.version(),
                         .catching_up = catching_up,
                         .since = context_.LastDone("", "UPGRADE_MASTER"),
                         .max_skew = kMaxSkew};
    const std::string oldest = OldestVersion(pool_.version(), findings_);
    for (const UpgradeInfo::Upgrade& upgrade : context_.cluster.info().upgrades()) {
      if (upgrade.state() != "SUCCEEDED" || !OlderVersion(oldest, upgrade.to())) continue;
      evidence.since = TimeIfKnown(upgrade.end());
      evidence.exact = !OlderVersion(oldest, upgrade.from());
      break;
    }
    // A pool can be made on an old version, and lags only from then.
    const std::optional<absl::Time> created =
        context_.LastDone(object_->name(), "CREATE_NODE_POOL");
    if (evidence.since && created > evidence.since) {
      evidence.since = created;
      evidence.exact = true;
    }
    return evidence;
  }

  void ReportLag() {
    if (!findings_.lag) return;
    v1::Lag& lag = *findings_.lag;
    lag.set_hint(UpgradeCommand(context_.object, object_));
    findings_
        .Add(codes::kMachinesOutdated,
             absl::StrCat(name_, " is ", SizeOf(lag),
                          " behind its control plane: ", lag.pool_version(), ", not ", wanted_))
        .About(object_.record())
        .Since(FromProto(lag.since()))
        .Quote(lag.at_least() ? "the lag may have begun earlier" : "");
  }

  void ReportUpgrade(const Object* operation) {
    const std::string& phase = pool_.blue_green_phase();
    const bool replaces_nodes =
        operation == nullptr || operation->As<Operation>().type() == "UPGRADE_NODES";
    // That operation also stands for updates that change no version.
    const bool upgrading = replaces_nodes && (findings_.lag || !phase.empty());
    findings_.operation = std::max(*findings_.operation, KindOfWork(operation, upgrading));
    const std::string how = phase.empty() ? "" : absl::StrCat(" (blue-green, ", phase, ")");
    Finding& finding =
        ReportWork(upgrading ? codes::kUpgrading : codes::kBeingChanged,
                   absl::StrCat(name_, upgrading ? " is upgrading" : " is being changed", how),
                   object_, operation, findings_);
    if (findings_.lag) findings_.lag->set_cause(upgrading ? "upgrading" : "being changed");
    findings_.edits += absl::c_accumulate(phase, 0);  // Each phase is progress.

    // These are meant to take days.
    const bool soaking = phase == "NODE_POOL_SOAKING" || phase == "WAITING_TO_DRAIN_BLUE_POOL";
    if (soaking || pool_.strategy() == "SHORT_LIVED") findings_.stall_after = absl::Hours(24) * 8;
    if (const auto deletion = TimeIfKnown(pool_.blue_pool_deletion()); deletion && soaking)
      finding.NotBefore(*deletion);
    if (operation == nullptr) return;

    const auto& state = operation->As<Operation>();
    if (state.delayed_by_budget())
      finding.Quote("a disruption budget has delayed a drain, which GKE forces after an hour");
    if (state.nodes_total() == 0) return;
    v1::Counts& counts = findings_.counts;
    counts.set_desired(state.nodes_total());
    counts.set_failed(state.nodes_failed());
    if (HasNodes()) return;
    counts.set_total(state.nodes_total());
    counts.set_up_to_date(state.nodes_complete());
    counts.set_up_to_date_and_ready(state.nodes_complete());
    counts.set_outdated(state.nodes_total() - state.nodes_complete());
  }

  void ReportFailure(const std::string& error, bool frozen_in_a_phase) {
    const auto& upgrades = pool_.info().upgrades();
    const bool manual = !upgrades.empty() && upgrades.rbegin()->manual();
    // GKE stops an automatic upgrade when the window closes, and takes it up in a later one.
    const bool paused = findings_.lag && !frozen_in_a_phase && !manual && pool_.auto_upgrade() &&
                        PolicyForbids(context_.cluster, findings_.lag->size() == v1::Lag::MINOR,
                                      context_.view.now());
    const bool made_good = HasNodes() && !findings_.lag && !frozen_in_a_phase;
    findings_
        .Add(codes::kUpgradeFailed,
             absl::StrCat("the last upgrade of ", name_,
                          paused ? " stopped, and may resume" : " did not finish"))
        .About(object_.record())
        .Quote(error)
        .Hint(UpgradeCommand(context_.object, object_))
        .set_blocks(!paused && !made_good);
    if (!findings_.lag || paused) return;
    findings_.lag->set_cause("its last upgrade did not finish");
    findings_.RecheckAt(Schedule(context_.cluster.policy(), true).NextChange(context_.view.now()));
  }

  const ClusterContext& context_;
  const Object& object_;
  const NodePool& pool_;
  const std::string name_;
  const std::string& wanted_;
  Findings findings_;
};

}  // namespace

bool CountsNode(View& view, const Object& node) {
  const absl::string_view pool = LabelOf(node.record(), kPoolLabel);
  if (pool.empty()) return false;
  const Source& source = view.source();
  if (!view.IsComplete() && view.CountAll(kCluster) == 1)
    return view.Peek(kNodePool, "", pool) != nullptr;
  return absl::c_any_of(source.fleet().links(),
                        [&source](const auto& link) { return link.second == source.name(); });
}

Findings JudgeCluster(View& view, const Object& cluster) {
  Findings findings;
  const ClusterContext context = LoadClusterContext(view, cluster, findings);
  CheckControlPlane(context, findings);
  findings.operation = UpgradesControlPlane(context.Latest("", InFlight))
                           ? v1::Rollout::UPGRADE
                           : v1::Rollout::KIND_UNSPECIFIED;
  if (context.cluster.status() == "PROVISIONING") findings.operation = v1::Rollout::CREATE;
  bool any_included = false;
  for (const Object* pool : context.pools) {
    if (!view.Includes(*pool, "worker")) continue;
    any_included = true;
    findings.Merge(PoolRule(context, *pool).Run());
  }
  for (const Object* operation : context.operations) {
    // A pool that is being made or deleted may be in no list.
    const std::string& name = operation->As<Operation>().pool();
    const bool listed = absl::c_any_of(
        context.pools, [&name](const Object* pool) { return (*pool)->name() == name; });
    if (name.empty() || listed || !InFlight(operation)) continue;
    ReportWork(codes::kBeingChanged, absl::StrCat("node pool ", name, " is being added or removed"),
               cluster, operation, findings);
  }
  if (!any_included) {
    findings
        .Add(
            context.pools.empty() ? codes::kEvidenceLimited : codes::kNotFound,
            absl::StrCat(ShortName(cluster.record()),
                         context.pools.empty() ? " lists no node pools"
                                               : " has no pool that the role and exclusions leave"))
        .About(cluster.record());
  }
  return findings;
}

Findings JudgeNodePool(View& view, const Object& pool) {
  Findings of_cluster;
  const Object* cluster = view.FindByUid(kCluster, pool->namespace_(), pool->owner().uid());
  if (cluster == nullptr) {
    of_cluster
        .Add(view.IsComplete() ? codes::kNotListed : codes::kMissingFromFile,
             absl::StrCat("the cluster of ", NameOf(pool),
                          " is not among the data, and only it has the control plane's version"))
        .About(pool.record())
        .Hint(absl::StrCat("gcloud container clusters describe ", ShellQuote(pool->cluster()),
                           " --location ", ShellQuote(pool->location())));
    return of_cluster;
  }
  const ClusterContext context = LoadClusterContext(view, *cluster, of_cluster);
  CheckControlPlane(context, of_cluster);
  Findings findings = PoolRule(context, pool).Run();
  findings.Merge(std::move(of_cluster));
  return findings;
}

}  // namespace rollcall::gke
