#pragma once

// What the OpenShift rules share. docs/providers/openshift.md says the same in words.

#include <optional>
#include <string>

#include "openshift/payload.pb.h"
#include "services/common/selector.h"
#include "services/fleet/view.h"
#include "services/providers/common/reports.h"
#include "services/providers/openshift/codes.h"
#include "services/providers/openshift/kinds.h"

namespace rollcall::openshift {

// ---- machine.cc

// Where a Machine is in its life, by its own record.
struct MachineStatus {
  v1::Machine::Stage stage = v1::Machine::READY;
  const Code* code = nullptr;  // Null if it is running.
  std::string condition = "running";
  std::optional<absl::Time> since;
};
MachineStatus MachineStatusOf(const Object& object);

// Counts the Machine, and reports what is wrong with it and its Node.
void InspectMachine(View& view, const Object& object, bool up_to_date, Findings& findings);
Findings JudgeLoneMachine(View& view, const Object& machine);

// The Machine that a Node names; null if there is none. It need not be fresh.
const Object* MachineOf(View& view, const Object& node);

using Faults = google::protobuf::RepeatedPtrField<Fault>;
const Fault* FindFault(const Faults& faults, absl::string_view type);
// "Type: message", or failing that its reason.
std::string QuoteFault(const Fault& fault);

// ---- joining.cc

// Reports why a provisioned Machine has no Node, as far as the certificate requests tell.
void ExplainJoining(View& view, const Object& object, const MachineStatus& standing,
                    Findings& findings);
// Warns of what a Node that is in service has yet to go through.
void WarnOfUnfinishedNode(View& view, const Object& machine, const Object& node,
                          Findings& findings);

// ---- machine_set.cc

// Makes the checks that a MachineSet and the control plane share, and returns the set's Machines.
// Returns nothing if the file lacks them, and the findings are then complete.
std::optional<View::Objects> BeginSet(View& view, const Object& object, Findings& findings);
// Counters and Machines arrive on separate watches, so both must say that the set is finished.
void CheckCounters(const Object& object, Findings& findings);

Findings JudgeMachineSet(View& view, const Object& object);
Findings FindOrphanedMachines(View& view, const v1::Record& departed);

// ---- control_plane.cc

Findings JudgeControlPlane(View& view, const Object& object);

// ---- membership.cc

// Gives each Node its one MachineConfigPool.
class Membership {
 public:
  explicit Membership(const View::Objects& pools);
  // Null if the Node is in none.
  const Object* PoolOf(const Object& node) const;

 private:
  std::vector<std::pair<const Object*, Selector>> pools_;
};

// Whether the Node has applied the pool's target, and has nothing else under way.
bool IsOnTarget(const Object& node, const Object& pool);

// ---- configs.cc

// Reports the changes that have yet to become the pool's target, or cannot.
void CheckConfigs(View& view, const Object& pool, Findings& findings);
// A KubeletConfig or ContainerRuntimeConfig, by the pools that it selects.
Findings JudgeConfig(View& view, const Object& config);

// ---- config_pool.cc

Findings JudgeConfigPool(View& view, const Object& object);

// ---- cluster_version.cc

Findings JudgeClusterVersion(View& view, const Object& object);

}  // namespace rollcall::openshift
