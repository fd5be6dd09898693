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

  void Judge(View& view, const Object& pool, Findings& cluster) {
    Findings findings = JudgePool(view, pool);
    for (const MachineFinding& machine : findings.machines) machines.insert(machine.record);
    if (view.Includes(pool, findings.role)) {
      any_included = true;
      cluster.Merge(std::move(findings));
    } else {
      all_included = false;
    }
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
  if (rolling != nullptr && !findings.Blocked() && !findings.Has(codes::kVersionTextDiffers)) {
    not_ready().Quote(QuoteFault(*rolling));
  }
}

// Returns whether the control plane object was found.
bool InspectControlPlaneOf(View& view, const Object& object, ClusterPools& pools,
                           Findings& findings) {
  const Cluster::Reference& reference = object.As<Cluster>().control_plane();
  const Kind kind{reference.group(), reference.kind()};
  const std::string name = ShortName(kind.name, reference.name());
  const bool not_collected = !view.IsCollected(kind, object->namespace_());
  if (kind.name.empty() || kind.group == kGroup ||
      (not_collected && !IsWellKnownControlPlane(kind))) {
    CheckMirroredControlPlane(object, findings);
    if (kind.name.empty()) return false;
    findings
        .Add(codes::kControlPlaneNotSeen,
             absl::StrCat(name, " was not collected, so the Cluster's conditions are used instead"))
        .About(object.record());
    return false;
  }
  if (const Object* control_plane = view.Find(kind, object->namespace_(), reference.name())) {
    pools.Judge(view, *control_plane, findings);
    return true;
  }
  if (view.MissingFromFile(kind)) {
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

// Checks the Machines that no pool has counted: those whose pool is deleted or not visible, and
// those of a control plane that has no object. Any other Machine is managed externally and may
// never get a Node, so it is ignored.
void InspectOtherMachines(View& view, const Object& cluster, const ClusterPools& pools,
                          Findings& findings) {
  std::vector<Member> members;
  for (const Object* machine : view.InCluster(kMachine, cluster->namespace_(), cluster->name())) {
    const v1::Record& record = machine->record();
    if (pools.machines.contains(&record)) continue;
    const Kind owner = OwnerKind(record);
    if (owner == kMachineSet || owner == kMachinePool) {
      members.push_back({machine, "in no pool any more"});
      if (view.MissingFromFile(owner) ||
          (owner == kMachineSet && view.MissingFromFile(kMachineDeployment))) {
        findings.Add(codes::kMissingFromFile, "the file has Machines without their pools")
            .Hint(KubectlGetCommand(cluster.record(), owner));
        return;
      }
    } else if (FindLabel(record, kControlPlaneLabel) != nullptr) {
      members.push_back({machine});
      if (record.deleting_since() == 0) findings.counts.set_desired(findings.counts.desired() + 1);
    }
  }
  InspectMachines(view, members, "", findings);
}

// Reports worker pools that were left out of a file.
void CheckWorkersAreInFile(View& view, const Object& cluster, const View::Objects& workers,
                           bool control_plane_seen, Findings& findings) {
  if (view.IsComplete()) return;
  int64_t desired = 0;
  for (const Object* pool : workers) desired += pool->As<Pool>().desired();
  // The Cluster's desired worker count includes each standalone Machine.
  for (const Object* machine : view.InCluster(kMachine, cluster->namespace_(), cluster->name())) {
    desired += (*machine)->has_owner() ? 0 : 1;
  }
  const bool no_pools_in_file =
      workers.empty() && !control_plane_seen && view.MissingFromFile(kMachineDeployment);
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
  for (const Object* pool : workers) pools.Judge(view, *pool, findings);
  const bool control_plane_seen = InspectControlPlaneOf(view, object, pools, findings);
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
                         findings.Has(codes::kTopologyPending);
  CheckTopologyIsApplied(object, /*include_upgrades=*/!explained, findings);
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
