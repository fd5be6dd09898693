#include "services/engine/clusters/rule.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>

#include "services/common/text.h"
#include "services/common/version.h"
#include "services/engine/clusters/members.h"
#include "services/engine/verdicts/decide.h"
#include "services/engine/verdicts/evidence.h"
#include "services/engine/verdicts/stalls.h"
#include "services/engine/verdicts/view_access.h"
#include "services/providers/common/cloud_pools.h"
#include "services/providers/common/node_groups.h"
#include "services/providers/common/plain_nodes.h"
#include "services/providers/common/server_version.h"

namespace rollcall {
namespace {

Findings JudgeByProvider(View& view, const Object& object) {
  if (const Provider* provider = view.providers().ProviderOf(object.record()))
    return provider->Judge(view, object);
  return {};
}

void ReportNotUpgrading(const v1::Record& record, const std::string& subject, Findings& findings) {
  findings
      .Add(codes::kUpgradeNotStarted,
           absl::StrCat("nothing is upgrading ", subject, " to the control plane's version"))
      .About(record)
      .Hint("rollcall lag");
}

// A pool's own rule may be content until its controller notices the control plane's upgrade.
void CheckMinorLag(const Object& pool, Findings& findings) {
  if (!findings.lag || findings.lag->size() != v1::Lag::MINOR ||
      findings.Has(codes::kMachinesOutdated))
    return;
  const std::string name = ShortName(pool.record());
  if (!findings.Blocked()) ReportNotUpgrading(pool.record(), name, findings);
  findings
      .Add(codes::kMachinesOutdated, absl::StrCat(name, " is on ", findings.lag->pool_version(),
                                                  ", not ", findings.lag->control_plane_version()))
      .About(pool.record());
}

}  // namespace

FleetClusterRule::FleetClusterRule(View& view, const Object& cluster)
    : view_(view), cluster_(cluster) {
  // No kubelet has a distribution's release as its version.
  std::string& version = ViewAccess::CallerOf(view).version;
  if (const auto parsed = Version::Parse(version); parsed && parsed->numbers[0] != 1)
    version.clear();

  std::vector<const ClusterMember*> managed;
  std::vector<View*> inside;
  for (const ClusterMember& member : cluster.As<v1::FleetClusterPayload>().members()) {
    if (!member.uid().empty()) {
      managed.push_back(&member);
    } else if (View* opened = Open(member.source())) {
      inside.push_back(opened);
    }
  }
  FindNodes(inside, /*is_required=*/managed.empty());
  for (const ClusterMember* member : managed) AddManagedCluster(*member);
  for (View* each : inside) AddPoolsOf(*each);
  CheckControlPlane();
  if (!facts_.covers_all_nodes) AddNodeGroups();
  AddRemainingNodes();
  counts_ = facts_.counts;

  if (!parts_.empty()) return;
  const std::string name = ShortName(cluster.record());
  if (any_filtered_) {
    own_.Add(codes::kNotFound, "the role and exclusions filter out every pool of " + name)
        .About(cluster.record());
  } else if (managers_.empty() && facts_.node_view != nullptr && nodes_.empty() &&
             ManagedClustersOf(ViewAccess::SourceOf(view), view.providers()).empty()) {
    // It may be a managed cluster that cannot be recognized until a Node joins.
    own_.Add(codes::kNotFound, name + " has no pools or Nodes")
        .About(cluster.record())
        .Hint("if it is meant to be empty, add --exclude " + ShellQuote(name));
  } else {
    own_.Add(codes::kEvidenceLimited,
             name + " has no pools or Nodes, so only its control plane's version was checked");
  }
}

Findings FleetClusterRule::Decide(const Requirements& requirements) const {
  Requirements for_part{.goal = requirements.goal,
                        .ignore = requirements.ignore,
                        .block_on = requirements.block_on,
                        .stall_after = requirements.stall_after};
  // The tolerance is for the whole cluster, so it is not granted to each part again.
  if (requirements.Tolerates(counts_)) for_part.max_outdated = {.amount = counts_.outdated()};

  std::vector<Findings> decided;
  bool any_rolling = false;
  for (const Part& part : parts_) {
    Findings& findings = decided.emplace_back(
        requirements.goal == v1::Requirements::GOAL_DELETED
            ? part.findings
            : rollcall::Decide(part.findings, for_part, *part.view, *part.record, part.pool_state));
    any_rolling |= findings.counts.outdated() > 0 && findings.State() == v1::PROGRESSING;
    if (part.is_restricted) clouds::KeepOnlyCodes(*part.object, part.view->source_name(), findings);
  }
  Findings result = own_;
  // The tolerance is for machines, and waives the caller's check of every version that is reported.
  const std::string& requested = view_.requested_version();
  for (const std::string& version : control_plane_versions_) {
    if (!requirements.Tolerates(counts_) || requested.empty() ||
        SatisfiesVersion(version, requested))
      continue;
    result
        .Add(codes::kVersionNotReached,
             absl::StrCat("the control plane of ", ShortName(cluster_.record()), " runs ", version,
                          ", not ", requested))
        .About(cluster_.record());
  }
  for (Findings& findings : decided) {
    // A pool that waits while another rolls does not hold the cluster yet.
    for (Finding& finding : findings.all) {
      if (any_rolling && finding.blocks() && finding.state() == v1::HELD)
        finding.SetState(v1::PROGRESSING).AsFallback();
    }
    Findings only_findings;
    only_findings.all = std::move(findings.all);
    only_findings.RecheckAt(findings.timing.recheck_at);
    result.Merge(std::move(only_findings));
  }
  return result;
}

View* FleetClusterRule::Open(const std::string& source) {
  const Source* found = ViewAccess::SourceOf(view_).fleet().FindSource(source);
  if (found == nullptr) {
    own_.Add(codes::kSourceNotFound, "source " + source + " has been removed");
    return nullptr;
  }
  View& opened = ViewAccess::ViewOf(view_, *found);
  ViewAccess::CallerOf(opened).includes = ViewAccess::CallerOf(view_).includes;
  ViewAccess::CallerOf(opened).version = view_.requested_version();
  return &opened;
}

bool FleetClusterRule::IsRestricted(const View& view) const {
  const bool is_own_namespace = &view == &view_ && cluster_->namespace_().empty();
  return !is_own_namespace && !view_.MayShowWorkloads(view, cluster_.record());
}

void FleetClusterRule::FindNodes(const std::vector<View*>& inside, bool is_required) {
  for (View* view : inside) {
    if (facts_.node_view == nullptr && nodes::AreNodesAvailable(*view)) facts_.node_view = view;
  }
  if (facts_.node_view == nullptr && !inside.empty()) {
    if (is_required && !inside[0]->is_from_file()) {
      inside[0]->All(nodes::kNode, "");  // The evidence check then says why they are missing.
    } else {
      own_.Add(codes::kEvidenceLimited, "Nodes that are in no pool were not checked")
          .Hint(inside[0]->is_from_file() ? "add the output of 'kubectl get nodes -o yaml'"
                                          : "let the cluster's collector read its Nodes");
    }
  }
  if (facts_.node_view == nullptr) return;
  nodes_ = facts_.node_view->All(nodes::kNode, "");
  for (const Object* node : nodes_) nodes_by_name_[(*node)->name()] = node;
}

void FleetClusterRule::AddManagedCluster(const ClusterMember& member) {
  View* view = Open(member.source());
  if (view == nullptr) return;
  const Source& source = ViewAccess::SourceOf(*view);
  const Object* found = source.FindByUid(member.uid());
  if (found == nullptr) {
    own_.Add(codes::kNotFound, ShortName(member.kind(), member.name()) + " has been deleted");
    return;
  }
  const Object& object = view->Use(*found);
  // Two sources may show the same object.
  if (!seen_.insert(object->uid()).second) return;
  managers_.push_back(&source);
  Findings findings = JudgeByProvider(*view, object);
  CheckCloudEvidence(source, object.record(), findings);
  facts_.covers_all_nodes |= findings.covers_all_nodes;
  Add(*view, object, std::move(findings));
  NotePoolsOf(*view);
}

void FleetClusterRule::AddPoolsOf(View& view) {
  const Providers& providers = view.providers();
  const Source& source = ViewAccess::SourceOf(view);
  // The object that describes the whole cluster comes first, since it includes some of the pools.
  for (const auto category : {v1::Record::CATEGORY_CLUSTER, v1::Record::CATEGORY_POOL}) {
    for (const auto& [provider, kind] : providers.kinds()) {
      if (kind.category != category || !kind.in_kubernetes() || kind.shared) continue;
      // Such pools belong to fleet clusters of their own, unless a file leaves those out.
      const bool is_managed = providers.ManagesClusters(provider);
      if (is_managed && (source.IsComplete() || !ManagedClustersOf(source, providers).empty()))
        continue;
      if (kind.declared ? !view.IsAvailable(kind.kind(), "") : !view.IsCollected(kind.kind(), ""))
        continue;
      for (const Object* pool : view.All(kind.kind(), ""))
        AddPool(view, *pool, /*may_be_of_another_cluster=*/kind.declared);
    }
  }
  // The kinds that only the collector has the definition of.
  for (const v1::ScopeCoverage& entry : source.state().coverage().scopes()) {
    const Kind kind{entry.scope().group(), entry.scope().kind()};
    if (providers.ProviderOf(kind) != nullptr) continue;
    const auto is_pool = [](const Object& object) { return IsPool(object.record()); };
    for (const Object* pool : view.Where(kind, entry.scope().namespace_(), is_pool))
      AddPool(view, *pool, /*may_be_of_another_cluster=*/true);
  }
}

void FleetClusterRule::AddPool(View& view, const Object& pool, bool may_be_of_another_cluster) {
  if (!IsPool(pool.record()) || !seen_.insert(pool->uid()).second) return;
  Findings findings = JudgeByProvider(view, pool);
  if (pool->category() == v1::Record::CATEGORY_CLUSTER) {
    // Its versions are those of the distribution, so its machines' come from their Nodes.
    VersionFacts& versions = findings.versions;
    if (!versions.desired.empty()) facts_.versions.desired_release = versions.desired[0];
    if (!versions.reported.empty()) facts_.versions.release = versions.reported[0];
    versions.desired.clear();
    versions.reported.clear();
    Add(view, pool, std::move(findings));
    return NotePoolsOf(view);
  }
  const auto has_joined = [](const MachineFinding& machine) { return !machine.node.empty(); };
  const auto is_here = [this](const MachineFinding& machine) {
    return nodes_by_name_.contains(machine.node);
  };
  if (may_be_of_another_cluster && absl::c_none_of(findings.machines, is_here) &&
      findings.other_nodes.empty() &&
      (!pool->cluster().empty() || absl::c_any_of(findings.machines, has_joined)))
    return;
  if (!view.Includes(pool, findings.role)) {
    any_filtered_ = true;
    return MarkCovered(findings);
  }
  if (view.requested_version().empty()) CheckMinorLag(pool, findings);
  Add(view, pool, std::move(findings));
}

void FleetClusterRule::CheckControlPlane() {
  VersionFacts& versions = facts_.versions;
  const std::string server =
      facts_.node_view != nullptr ? nodes::ServerVersionOf(*facts_.node_view) : "";
  for (const std::string& version : {std::string(versions.control_plane), server}) {
    const std::optional<Version> parsed = Version::Parse(version);
    if (!parsed || version == nodes::MinorOf(server)) continue;
    // A hosted control plane may give only its minor version.
    const bool is_minor = parsed->numbers.size() < 3;
    (is_minor ? versions.desired : versions.reported).push_back(version);
    if (!is_minor) control_plane_versions_.push_back(version);
  }
  if (!server.empty()) versions.control_plane = server;
  if (versions.control_plane.empty() && managers_.empty()) {
    own_.Add(codes::kEvidenceLimited, "the API server's version is unknown, so it was not checked")
        .Hint("add the output of 'kubectl version -o json'");
  }
}

void FleetClusterRule::AddNodeGroups() {
  if (facts_.node_view == nullptr) return;
  View& view = *facts_.node_view;
  const Links& links = ViewAccess::SourceOf(view).fleet().links();
  for (const Object* group : view.All(nodes::kNodeGroup, "")) {
    const View::Objects members = view.OwnedBy(nodes::kNode, *group);
    const auto is_covered = [this](const Object* node) {
      return covered_.contains((*node)->name());
    };
    if (!managers_.empty() && links.FindPool(view.source_name(), (*group)->name()) != nullptr) {
      // The cloud's pool has accounted for them, even for those that it does not count.
      for (const Object* node : members) covered_.insert((*node)->name());
    } else if (!members.empty() && absl::c_none_of(members, is_covered)) {
      AddPool(view, *group, /*may_be_of_another_cluster=*/false);
    }
  }
}

void FleetClusterRule::AddRemainingNodes() {
  const PoolEntry& stored = StoredEntryOf(cluster_);
  pool_state_ = stored.memory();
  if (facts_.node_view == nullptr) return;
  View& view = *facts_.node_view;
  facts_.has_unseen_nodes = false;
  View::Objects remaining;
  for (const Object* node : facts_.covers_all_nodes ? View::Objects() : nodes_) {
    // A virtual kubelet is no machine, and has a version of its own.
    if (covered_.contains((*node)->name()) || covered_.contains((*node)->alias()) ||
        LabelOf(node->record(), "type") == "virtual-kubelet")
      continue;
    const Object* owner = nullptr;
    for (const Source* manager : managers_) {
      if (owner == nullptr) owner = view.providers().FindOwnerOfNode(*manager, *node);
    }
    if (!view.Includes(owner != nullptr ? *owner : *node, nodes::RoleOf(node->record()))) {
      any_filtered_ = true;
    } else if (owner == nullptr) {
      remaining.push_back(node);
    } else {
      unexamined_.push_back(node);
      facts_.other_nodes.push_back(node);
      facts_.versions.reported.push_back(node->As<nodes::Node>().kubelet_version());
    }
  }

  const std::string control_plane = nodes::MinorOf(facts_.versions.control_plane);
  const std::string& requested = view.requested_version();
  const std::string& version = requested.empty() ? control_plane : requested;
  Findings findings;
  if (!remaining.empty()) {
    findings = nodes::JudgeNodes(
        remaining, {.version = version, .uniform = false, .any_version = version.empty()});
  }
  const auto is_idle_and_behind = [&control_plane](const MachineFinding& machine) {
    return machine.stage == v1::Machine::READY && OlderVersion(machine.version, control_plane);
  };
  if (findings.Has(codes::kMachinesOutdated) &&
      absl::c_all_of(findings.machines, is_idle_and_behind))
    ReportNotUpgrading(cluster_.record(), "the Nodes that are in no pool", findings);
  // A machine's object mirrors its Node's readiness, but not its taints or other conditions.
  for (const Object* node : unexamined_) {
    if ((*node)->deleting_since() == 0) nodes::CheckNodeOf(node->record(), node, findings);
  }
  // A new control plane version starts new work.
  findings.timing.spec_revision = absl::c_accumulate(control_plane, 0);
  pool_state_ = UpdatePoolState(stored.memory(), findings, view.now(), view.now());
  if (remaining.empty() && findings.all.empty()) return;
  Count(findings);
  parts_.push_back({&view, &cluster_.record(), std::move(findings), pool_state_});
}

void FleetClusterRule::Add(View& view, const Object& object, Findings findings) {
  // The part's own evaluation stores its state. This one only needs its stall timer.
  PoolState pool_state =
      UpdatePoolState(StoredEntryOf(object).memory(), findings, view.now(), view.now());
  const bool is_own_manager = &view == &view_ &&
                              object->category() == v1::Record::CATEGORY_CLUSTER &&
                              object->namespace_() == cluster_->namespace_();
  const bool is_restricted =
      !is_own_manager && KindOf(object.record()) != nodes::kNodeGroup && IsRestricted(view);
  if (is_restricted) findings.preflight.clear();
  Count(findings);
  parts_.push_back({&view, &object.record(), std::move(findings), std::move(pool_state),
                    is_restricted, &object});
}

void FleetClusterRule::Count(Findings& findings) {
  Findings part;
  int counted_before = 0;
  for (MachineFinding machine : findings.machines) {
    if (!machine.node.empty() && covered_.contains(machine.node)) {
      ++counted_before;
      continue;
    }
    if (const auto node = nodes_by_name_.find(machine.node);
        machine.node_object == nullptr && node != nodes_by_name_.end()) {
      machine.node_object = node->second;
      if (machine.stage == v1::Machine::READY) unexamined_.push_back(node->second);
    }
    if (machine.version.empty() && machine.node_object != nullptr)
      machine.version = machine.node_object->As<nodes::Node>().kubelet_version();
    part.CountMachine(machine);
  }
  // Some providers have counts, but no object for each machine.
  if (counted_before == 0) part.counts = findings.counts;
  part.counts.set_desired(std::max(0, findings.counts.desired() - counted_before));
  MarkCovered(findings);

  findings.machines.clear();
  part.other_nodes = std::move(findings.other_nodes);
  part.has_unseen_nodes = findings.has_unseen_nodes;
  part.preflight = std::move(findings.preflight);
  part.versions = findings.versions;
  part.timing = findings.timing;
  facts_.Merge(std::move(part));
}

void FleetClusterRule::MarkCovered(const Findings& findings) {
  for (const MachineFinding& machine : findings.machines) {
    covered_.insert(machine.node);
    covered_.insert(machine.record->alias());
  }
  for (const Object* node : findings.other_nodes) covered_.insert((*node)->name());
  covered_.erase("");
}

void FleetClusterRule::NotePoolsOf(View& view) {
  // A copy, since judging a pool may add to the list.
  const std::vector<std::pair<const Object*, bool>> pools = ViewAccess::ReadsOf(view).pools;
  for (const auto& [pool, is_included] : pools) {
    if (!seen_.insert((*pool)->uid()).second || is_included) continue;
    any_filtered_ = true;
    // The Nodes of a pool that the caller has left out are not Nodes without a pool.
    const bool is_in_view = ViewAccess::SourceOf(view).FindByUid((*pool)->uid()) == pool;
    if (is_in_view && facts_.node_view != nullptr) MarkCovered(JudgeByProvider(view, *pool));
  }
}

}  // namespace rollcall
