// The rule for a Cluster. A Cluster's own conditions omit workers or MachinePools, or only report
// minimum availability, so the rule judges each of its pools.

#include <absl/algorithm/container.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/providers/cluster_api/rules/rules.h"

namespace rollcall::cluster_api {
namespace {

// Judges the pools of one cluster, and tracks which of them the query includes.
struct ClusterPools {
  absl::flat_hash_set<const v1::Record*> machines;  // From every pool, included or not.
  bool all_included = true;
  bool any_included = false;

  std::vector<std::pair<const Object*, Findings>> included;

  void Judge(View& view, const Object& pool) {
    Findings findings = JudgePool(view, pool);
    for (const MachineFinding& machine : findings.machines) machines.insert(machine.record);
    if (view.Includes(pool, findings.role)) {
      any_included = true;
      included.emplace_back(&pool, std::move(findings));
    } else {
      all_included = false;
    }
  }

  // A held pool is only a warning while another pool has work to do. Otherwise the cluster would be
  // HELD, which stops its stall timer.
  void MergeInto(Findings& cluster) {
    const bool any_active = absl::c_any_of(included, [](const auto& entry) {
      return entry.second.State() == v1::PROGRESSING || entry.second.State() == v1::STALLED;
    });
    for (auto& [pool, findings] : included) {
      if (any_active && findings.State() == v1::HELD) {
        const Code* hold = nullptr;
        for (Finding& finding : findings.all) {
          if (!finding.blocks()) continue;
          if (finding.state() == v1::HELD) hold = &finding.code();
          finding.AsFallback();
        }
        findings
            .Add(*hold,
                 ShortName(pool->record()) + " is held, and will keep the cluster from finishing")
            .About(pool->record())
            .set_blocks(false);
      }
      cluster.Merge(std::move(findings));
    }
    included.clear();
  }
};

void CheckInfrastructure(const Object& object, Findings& findings) {
  const auto& cluster = object.As<Cluster>();
  const Fault* fault = FindFault(cluster.faults(), "InfrastructureReady");
  if (cluster.provisioned() && fault == nullptr) return;
  Finding& finding =
      findings
          .Add(codes::kInfrastructureNotReady,
               absl::StrCat("the infrastructure of ", ShortName(object.record()), " is not ready"))
          .About(object.record())
          .Hint(KubectlCommand("describe", object.record()));
  if (fault != nullptr) finding.Since(TimeIfKnown(fault->since())).Quote(QuoteFault(*fault));
}

// The Cluster mirrors its control plane's main conditions.
void CheckMirroredControlPlane(const Object& object, Findings& findings) {
  const auto& cluster = object.As<Cluster>();
  const auto not_ready = [&]() -> Finding& {
    return findings
        .Add(codes::kControlPlaneNotReady,
             absl::StrCat("the control plane of ", ShortName(object.record()), " is not ready"))
        .About(object.record())
        .Hint(KubectlCommand("describe", object.record()));
  };
  if (!cluster.control_plane_initialized()) not_ready();
  for (const absl::string_view type : {"ControlPlaneReady", "ControlPlaneAvailable"}) {
    if (const Fault* fault = FindFault(cluster.faults(), type)) {
      not_ready().Since(TimeIfKnown(fault->since())).Quote(QuoteFault(*fault));
    }
  }
  // RollingOut also covers the workers, so it adds information only once they are finished.
  const Fault* rolling = FindFault(cluster.faults(), "RollingOut");
  if (rolling != nullptr && !findings.Has(codes::kVersionTextDiffers)) {
    ExplainedByMachines(findings.Add(codes::kControlPlaneNotReady,
                                     ShortName(object.record()) + " reports a rollout"))
        .About(object.record())
        .Quote(QuoteFault(*rolling));
  }
}

// Returns whether the control plane object was found.
bool InspectControlPlaneOf(View& view, const Object& object, ClusterPools& pools,
                           Findings& findings) {
  const Cluster::Reference& reference = object.As<Cluster>().control_plane();
  const Kind kind{reference.group(), reference.kind()};
  const std::string name = ShortName(kind.name, reference.name());
  // Release 0.1.0 needed no permission for Rancher's kind.
  const bool not_collected = kind == kRancherControlPlane
                                 ? !view.IsAvailable(kind, object->namespace_())
                                 : !view.IsCollected(kind, object->namespace_());
  if (kind.name.empty() || kind.group == kGroup ||
      (not_collected && !IsWellKnownControlPlane(kind))) {
    pools.MergeInto(findings);
    CheckMirroredControlPlane(object, findings);
    if (kind.name.empty()) return false;
    findings
        .Add(codes::kControlPlaneNotSeen,
             absl::StrCat(name, " was not collected, so the Cluster's conditions are used instead"))
        .About(object.record());
    return false;
  }
  if (const Object* control_plane = view.Find(kind, object->namespace_(), reference.name())) {
    pools.Judge(view, *control_plane);
    return true;
  }
  if (view.IsOmitted(kind)) {
    findings.Add(codes::kMissingFromFile, absl::StrCat(name, " is not in the file"))
        .About(object.record())
        .Hint(KubectlGetCommand(object.record(), kind));
  } else {
    findings.Add(codes::kPoolMissing, absl::StrCat(name, " does not exist yet"))
        .About(object.record());
  }
  return false;
}

View::Objects WorkerPoolsOf(View& view, const Object& cluster) {
  View::Objects pools;
  for (const Kind kind : {kMachineDeployment, kMachinePool, kMachineSet}) {
    for (const Object* pool : view.InCluster(kind, cluster->namespace_(), cluster->name())) {
      if (IsPool(pool->record())) pools.push_back(pool);
    }
  }
  return pools;
}

// Empty if nothing shows that the Machine is meant to serve the cluster.
absl::string_view RoleOfStandalone(const Object& machine) {
  const auto has = [&machine](absl::string_view key) {
    return FindLabel(machine.record(), key) != nullptr;
  };
  if (has(kControlPlaneLabel) || has(kEtcdClusterLabel) || has("rke.cattle.io/etcd-role"))
    return "control-plane";
  return has("rke.cattle.io/worker-role") || !machine.As<Machine>().node().empty() ? "worker" : "";
}

// Reports the Cluster's own conditions that no pool accounts for.
void CheckOwnConditions(const Object& object, bool all_pools_included, Findings& findings) {
  const auto& cluster = object.As<Cluster>();
  const auto report = [&](const Fault& fault, const std::string& summary) -> Finding& {
    return findings.Add(codes::kControlPlaneNotReady, summary)
        .About(object.record())
        .Since(TimeIfKnown(fault.since()))
        .Quote(QuoteFault(fault))
        .Hint(KubectlCommand("describe", object.record()));
  };
  const std::string name = ShortName(object.record());
  if (const Fault* etcd = FindFault(cluster.faults(), "ManagedEtcdReady"))
    report(*etcd, absl::StrCat("the external etcd of ", name, " is not ready"));
  if (const Fault* ready = FindFault(cluster.faults(), "Ready");
      ready != nullptr && all_pools_included)
    ExplainedByMachines(report(*ready, name + " says it is not ready"))
        .EffectOf(codes::kInfrastructureNotReady);
  ReportNotices(object.record(), cluster.notices(), findings);
}

// Checks the Machines that no pool has counted: those whose pool is deleted or not visible, those
// of a control plane that has no object, external etcd members, and standalone workers. Any other
// Machine may never get a Node, so it only gets a warning.
void InspectOtherMachines(View& view, const Object& cluster, const ClusterPools& pools,
                          Findings& findings) {
  std::vector<Member> members;
  for (const Object* machine : view.InCluster(kMachine, cluster->namespace_(), cluster->name())) {
    const v1::Record& record = machine->record();
    if (pools.machines.contains(&record)) continue;
    const Kind owner = OwnerKind(record);
    if (owner == kMachineSet || owner == kMachinePool) {
      members.push_back({machine, "in no pool any more"});
      if (view.IsOmitted(owner) || (owner == kMachineSet && view.IsOmitted(kMachineDeployment))) {
        findings.Add(codes::kMissingFromFile, "the file has Machines without their pools")
            .Hint(KubectlGetCommand(cluster.record(), owner));
        return;
      }
    } else if (const absl::string_view role = RoleOfStandalone(*machine); role.empty()) {
      findings.AddAboutMachine(codes::kMachineInNoPool, record,
                               "in no pool and without a Node, so not checked");
    } else if (role != "worker" || view.Includes(*machine, role)) {
      members.push_back({machine});
      if (record.deleting_since() == 0) findings.counts.set_desired(findings.counts.desired() + 1);
    }
  }
  CompareWithRancherVersion(view, &cluster, members);
  InspectMachines(view, members, "", findings);
}

// Reports worker pools that were left out of a file.
void CheckWorkersAreInFile(View& view, const Object& cluster, const View::Objects& workers,
                           bool control_plane_seen, Findings& findings) {
  if (view.IsComplete(kCluster)) return;
  int64_t desired = 0;
  for (const Object* pool : workers) desired += pool->As<Pool>().desired();
  // The Cluster's desired worker count includes each standalone Machine.
  for (const Object* machine : view.InCluster(kMachine, cluster->namespace_(), cluster->name())) {
    desired += (*machine)->has_owner() ? 0 : 1;
  }
  const bool no_pools_in_file =
      workers.empty() && !control_plane_seen && view.IsOmitted(kMachineDeployment);
  if (!no_pools_in_file && cluster.As<Cluster>().desired_workers() <= desired) return;
  const bool already_blocked = findings.Blocked();
  findings
      .Add(codes::kMissingFromFile,
           absl::StrCat("the file lacks pools of ", ShortName(cluster.record())))
      .About(cluster.record())
      .Hint(KubectlGetCommand(cluster.record(), kMachinePool))
      .set_blocks(!already_blocked);
}

// Whether `machine` belonged to `deleted`. If `deleted` has no name, it matches any object of its
// kind that no longer exists.
bool IsOrphanOf(View& view, const v1::Record& machine, const v1::Record& deleted) {
  const Kind kind = KindOf(deleted);
  const auto is_deleted = [&](const std::string& name) {
    return deleted.name().empty() ? view.Find(kind, machine.namespace_(), name) == nullptr
                                  : name == deleted.name();
  };
  if (kind == kCluster) return is_deleted(machine.cluster());
  if (kind != kMachineDeployment)
    return OwnerKind(machine) == kind && is_deleted(machine.owner().name());
  if (OwnerKind(machine) != kMachineSet) return false;
  if (const Object* set =
          view.FindByUid(kMachineSet, machine.namespace_(), machine.owner().uid())) {
    return OwnerKind(set->record()) == kind && is_deleted((*set)->owner().name());
  }
  // The MachineSet no longer exists, so use this label, whose value is never hashed.
  const std::string* label = FindLabel(machine, kDeploymentNameLabel);
  return label != nullptr && is_deleted(*label);
}

}  // namespace

Findings JudgeCluster(View& view, const Object& object) {
  const auto& cluster = object.As<Cluster>();
  Findings findings;
  findings.timing.spec_revision = object->generation();
  if (!object->problem().empty()) return findings;
  ReportDeletion(object.record(), findings);
  if (cluster.observed_generation() < ObservableGeneration(object)) {
    ReportGenerationNotObserved(object.record(), cluster.observed_generation(), findings);
  }
  if (cluster.has_failure()) ReportFailure(object.record(), cluster.failure(), findings);
  CheckInfrastructure(object, findings);
  const bool cluster_blocked = findings.Blocked();

  const View::Objects workers = WorkerPoolsOf(view, object);
  ClusterPools pools;
  for (const Object* pool : workers) pools.Judge(view, *pool);
  const bool control_plane_seen = InspectControlPlaneOf(view, object, pools, findings);
  pools.MergeInto(findings);
  if (!pools.all_included && !pools.any_included) {
    findings
        .Add(codes::kNotFound,
             "the role and exclusions filter out every pool of " + ShortName(object.record()))
        .About(object.record());
  }
  InspectOtherMachines(view, object, pools, findings);
  CheckTopologyOfCluster(view, object, workers, findings);
  // The Cluster's condition is redundant if a pool has already reported what is pending.
  const bool explained = !pools.all_included || findings.Has(codes::kUpgradeDeferred) ||
                         findings.Has(codes::kUpgradeHeld) || findings.Has(codes::kTopologyPending);
  // A before-upgrade annotation is reported as a blocking hook too.
  if (!findings.Has(codes::kUpgradeHeld)) CheckLifecycleHooks(object, findings);
  CheckOwnConditions(object, pools.all_included, findings);
  RememberAppliedTopology(view, object, findings);
  CheckTopologyIsApplied(view, object, /*include_upgrades=*/!explained, findings);
  CheckWorkersAreInFile(view, object, workers, control_plane_seen, findings);
  if (cluster.has_topology()) findings.versions.desired.push_back(cluster.topology().version());

  Findings cluster_wide;
  CheckClusterWide(object, findings.counts.total() > 0, cluster_wide);
  // The paused annotation stops the Cluster's own reconciliation, but not that of its pools.
  if (cluster.paused())
    ReportPauseAnnotation(object.record(), cluster_wide).set_blocks(cluster_blocked);
  findings.Merge(std::move(cluster_wide));
  findings.DowngradeUnusedHolds();
  return findings;
}

Findings FindOrphanedMachines(View& view, const v1::Record& deleted) {
  Findings findings;
  if (KindOf(deleted) == kMachine) return findings;
  std::vector<Member> members;
  for (const Object* machine : view.All(kMachine, deleted.namespace_())) {
    if (IsOrphanOf(view, machine->record(), deleted)) members.push_back({machine});
  }
  InspectMachines(view, members, deleted.name(), findings);
  return findings;
}

}  // namespace rollcall::cluster_api
