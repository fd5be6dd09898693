#pragma once

// Declarations shared by the Cluster API rules, which are documented in
// docs/providers/cluster-api.md.

#include <optional>
#include <string>
#include <vector>

#include "cluster_api/payload.pb.h"
#include "services/fleet/view.h"
#include "services/providers/cluster_api/codes.h"
#include "services/providers/cluster_api/kinds.h"
#include "services/providers/common/reports.h"

namespace rollcall::cluster_api {

// The inputs and findings of the rule for one pool.
struct PoolContext {
  View& view;
  const Object& object;
  const Pool& pool;
  const Object* cluster = nullptr;  // Null if Rollcall has no record of the Cluster.
  Findings findings;

  const v1::Record& record() const { return object.record(); }
  std::string name() const { return ShortName(object.record()); }
};

// ---- machine.cc

// A Machine's life cycle stage, based only on its own record.
struct MachineStatus {
  v1::Machine::Stage stage = v1::Machine::READY;
  const Code* code = nullptr;  // Null if it is ready.
  std::string condition = "ready";
  std::optional<absl::Time> since;
};
MachineStatus MachineStatusOf(const Object& object);

// A Machine of a pool.
struct Member {
  const Object* machine = nullptr;
  // The reason in the message "is outdated (...)". Empty if the pool's rule finds it up to date.
  std::string outdated_because;
  // It runs no kubelet, so it is in service once it is provisioned.
  bool without_node = false;
  // The version that it runs, if it was updated in place and its spec does not show that.
  absl::string_view version;
};

// Counts the members and reports the problems of each, and of its Node if Nodes are available.
void InspectMachines(View& view, const std::vector<Member>& members, absl::string_view pool,
                     Findings& findings);

// Whether the controller marks the Machine outdated only because its kubelet's version string is
// formatted differently. Since Cluster API 1.14, such a Machine stays marked indefinitely.
bool IsOutdatedOnlyByVersionText(const Machine& machine);

// Returns the version in the Machine's spec, or the kubelet's if that only adds a suffix.
const std::string& VersionOf(const Machine& machine);

// The rule for a Machine that is itself the target.
Findings JudgeMachine(View& view, const Object& machine);

// ---- pool.cc

// Judges any kind of pool, using the shared checks and the rule for its kind.
Findings JudgePool(View& view, const Object& object);

// Reports a difference between the machines counted so far and the desired size. `scaler` is the
// object that creates them, whose conditions explain a failure to scale up. It may be null.
void CheckSize(PoolContext& context, const Pool* scaler);

// Returns the counters that the controller keeps current: the v1beta2-style ones if they are set.
const Counters& CountersOf(const Pool& pool);

// Reports status counters that differ from the desired size. Counters and Machines arrive on
// separate watches, so both must show that the pool is finished.
void CheckCounters(PoolContext& context, const View::Objects& machines);

// Sets the counts from the pool's status, for when there are no Machines to count.
void CountFromStatus(PoolContext& context);

// If the pool needs objects of `kind` but comes from a file that has none, judges it by its status
// alone and returns true. The result is then never READY.
bool JudgeByStatusIfMissing(PoolContext& context, Kind kind);

// Returns a kubectl command that prints the core kinds that the rules read, plus `extra_kind`.
std::string KubectlGetCommand(const v1::Record& record, Kind extra_kind);

// Whether the pool's rollout-after time has passed and is later than `created`. Schedules a recheck
// if that time is still in the future.
bool PredatesForcedRollout(PoolContext& context, int64_t created);

// Warns of the problems in a payload's `notices`.
void ReportNotices(const v1::Record& record,
                   const google::protobuf::RepeatedPtrField<Fault>& notices, Findings& findings);
// Returns the Cluster's control plane object, or null if it is not available.
const Object* ControlPlaneOf(View& view, const Object& cluster);
void ReportFailure(const v1::Record& record, const std::string& failure, Findings& findings);
Finding& ReportPauseAnnotation(const v1::Record& record, Findings& findings);

// Reports the problems that affect everything in a Cluster: a pause, or an unreachable workload
// cluster.
void CheckClusterWide(const Object& cluster, bool has_machines, Findings& findings);

using Faults = google::protobuf::RepeatedPtrField<Fault>;
const Fault* FindFault(const Faults& faults, absl::string_view type);
// Formats a fault as "Type: message". If it has no message, uses its reason or status.
std::string QuoteFault(const Fault& fault);

// ---- One rule for each kind

void InspectDeployment(PoolContext& context);
void InspectSet(PoolContext& context);
void InspectMachinePool(PoolContext& context);
void InspectControlPlane(PoolContext& context);

Findings JudgeCluster(View& view, const Object& object);
Findings FindOrphanedMachines(View& view, const v1::Record& deleted);

// ---- in_place.cc

// Whether `version` is an OpenShift release. HyperShift puts one where a Kubernetes version
// belongs.
bool IsOpenShiftRelease(absl::string_view version);

// Like InspectMachines(), for a pool whose Machines Rancher or HyperShift may update in place,
// without changing their spec.
void InspectMembers(PoolContext& context, std::vector<Member> members);

// Marks the members whose kubelet is not on the version that Rancher's control plane specifies.
void CompareWithRancherVersion(View& view, const Object* cluster, std::vector<Member>& members);

// ---- topology.cc

// Reports the changes in the Cluster's topology that have not been applied to this pool yet.
void CheckTopologyOfPool(PoolContext& context);
// For a preflight check, reports the annotations that would hold back an upgrade of this pool. For
// a control plane, also collects the versions of the cluster's other machines.
void CheckBeforeRollout(PoolContext& context);
// Reports a change to the Cluster that the topology controller has not applied. Unless
// `include_upgrades` is set, ignores the reasons that only mean that some pool is upgrading.
void CheckTopologyIsApplied(View& view, const Object& cluster, bool include_upgrades,
                            Findings& findings);
// Reports a lifecycle hook that keeps the Cluster from being created, upgraded or deleted.
void CheckLifecycleHooks(const Object& cluster, Findings& findings);

// Stores the hash of the topology in the Cluster's state, if its controller has applied it.
void RememberAppliedTopology(View& view, const Object& cluster, Findings& findings);

// Reports the topology's entries that have no pool among `workers`.
void CheckTopologyOfCluster(View& view, const Object& cluster, const View::Objects& workers,
                            Findings& findings);

// Returns the highest generation that the Cluster's controllers can be expected to have observed.
// Setting spec.paused increments the generation and stops the controllers at the same time.
int64_t ObservableGeneration(const Object& cluster);

}  // namespace rollcall::cluster_api
