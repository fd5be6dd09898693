#pragma once

// What the Cluster API rules share. docs/providers/cluster-api.md says the same in words.

#include <optional>
#include <string>
#include <vector>

#include "cluster_api/payload.pb.h"
#include "services/fleet/view.h"
#include "services/providers/cluster_api/codes.h"
#include "services/providers/cluster_api/kinds.h"
#include "services/providers/common/reports.h"

namespace rollcall::cluster_api {

// The state of judging one pool.
struct PoolContext {
  View& view;
  const Object& object;
  const Pool& pool;
  const Object* cluster = nullptr;  // Null if it is not among the data.
  Findings findings;

  const v1::Record& record() const { return object.record(); }
  std::string name() const { return ShortName(object.record()); }
};

// ---- machine.cc

// Where a Machine is in its life, by its own record.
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
  // Completes "is outdated: ...". Empty if the pool's rule finds it up to date.
  std::string outdated_because;
};

// Counts the members and reports what is wrong with each, and with its Node if Nodes can be seen.
void InspectMachines(View& view, const std::vector<Member>& members, absl::string_view pool,
                     Findings& findings);

// Whether the controller calls the Machine outdated only because its kubelet spells the version
// differently, which from Cluster API 1.14 it does for ever.
bool IsOutdatedOnlyInSpelling(const Machine& machine);

// The version that a Machine is on: its spec's, with the kubelet's suffix where only that has one.
const std::string& VersionOf(const Machine& machine);

Findings JudgeLoneMachine(View& view, const Object& machine);

// ---- pool.cc

// Judges any kind of pool, by the checks that all share and then by its own rule.
Findings JudgePool(View& view, const Object& object);

// Reports a difference between the machines counted so far and the number wanted. `scaler` is the
// object that makes them, which knows why it cannot.
void CheckSize(PoolContext& context, const Pool* scaler);

// The counters that the controller keeps current: the new ones where there are any.
const Counters& CountersOf(const Pool& pool);

// Counters and Machines arrive on separate watches, so both must say that the pool is finished.
// Adds nothing if the machines have already shown that it is not.
void CheckCounters(PoolContext& context, const View::Objects& machines);

// Takes the counts from the pool's status, for want of Machines.
void CountFromStatus(PoolContext& context);

// If the pool needs objects of `kind` and comes from a file with none, judges it by its status
// alone, which can never give READY, and returns true.
bool JudgeWithout(PoolContext& context, Kind kind);

// The command that would save all that the rules read.
std::string KubectlGetEverything(const v1::Record& record, Kind also);

// Whether the time from which older machines must be replaced has come, and is after `created`.
bool PredatesForcedRollout(PoolContext& context, int64_t created);

void ReportFailure(const v1::Record& record, const std::string& failure, Findings& findings);
Finding& ReportPauseAnnotation(const v1::Record& record, Findings& findings);

// Reports what the Cluster means for anything in it: a pause, or a lost connection.
void CheckClusterWide(const Object& cluster, bool has_machines, Findings& findings);

using Faults = google::protobuf::RepeatedPtrField<Fault>;
const Fault* FindFault(const Faults& faults, absl::string_view type);
// "Type: message", or failing that the reason or status.
std::string QuoteFault(const Fault& fault);

// ---- One rule for each kind

void InspectDeployment(PoolContext& context);
void InspectSet(PoolContext& context);
void InspectMachinePool(PoolContext& context);
void InspectControlPlane(PoolContext& context);

Findings JudgeCluster(View& view, const Object& object);
Findings FindOrphanedMachines(View& view, const v1::Record& departed);

// ---- topology.cc

// Reports what the Cluster's topology has yet to hand to this pool.
void CheckTopologyOfPool(PoolContext& context);
// Reports an edit of the Cluster that the topology controller has not carried out. Without
// `upgrades_too`, passes over the reasons that only say that some pool is upgrading.
void CheckTopologyIsApplied(const Object& cluster, bool upgrades_too, Findings& findings);
// Reports the topology's entries that have no pool among `workers`.
void CheckTopologyOfCluster(View& view, const Object& cluster, const View::Objects& workers,
                            Findings& findings);

// The highest generation that the Cluster's controllers can be expected to have seen. Setting
// spec.paused raises the generation and stops them in one step.
int64_t ObservableGeneration(const Object& cluster);

}  // namespace rollcall::cluster_api
