#pragma once

// Declarations shared by the OpenShift rules, which docs/providers/openshift.md describes.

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

// A Machine's life cycle stage, according to its own record and ignoring its Node.
struct MachineStatus {
  v1::Machine::Stage stage = v1::Machine::READY;
  const Code* code = nullptr;  // Null if the Machine is running.
  std::string condition = "running";
  std::optional<absl::Time> since;
};
MachineStatus MachineStatusOf(const Object& object);

// Counts the Machine, and reports any problem with it or its Node.
void InspectMachine(View& view, const Object& object, bool up_to_date, Findings& findings);
// The rule for a Machine that is itself the target.
Findings JudgeMachine(View& view, const Object& machine);

// Why the Machine's drain has not finished, in the controller's words. Empty if that is not known.
std::string DrainErrorOf(View& view, const Object& machine);
// A command that lists the pods on a Node. If `evidence` is forbidden, says that it would help.
std::string DrainHint(View& view, const std::string& node, Kind evidence, absl::string_view ns);

// Returns the Node's Machine, or null. The result is not checked for freshness.
const Object* MachineOf(View& view, const Object& node);

using Faults = google::protobuf::RepeatedPtrField<Fault>;
const Fault* FindFault(const Faults& faults, absl::string_view type);
// Returns "Type: message", or "Type: reason" if there is no message.
std::string QuoteFault(const Fault& fault);

// ---- joining.cc

// Reports why a provisioned Machine has no Node, based on its CSRs.
void ExplainJoining(View& view, const Object& object, const MachineStatus& status,
                    Findings& findings);
// Warns if a Node that is in service is still waiting for its serving certificate or its config.
void WarnOfPendingNodeSetup(View& view, const Object& machine, const Object& node,
                            Findings& findings);

// ---- machine_set.cc

// Runs the checks that a MachineSet and the ControlPlaneMachineSet share, and returns the set's
// Machines. Returns nullopt if the input file has no Machines, in which case `findings` is
// complete.
std::optional<View::Objects> CheckSetAndListMachines(View& view, const Object& object,
                                                     Findings& findings);
// Checks the counters in the set's status. The set and its Machines arrive on separate watches, so
// both must show that the rollout is finished.
void CheckCounters(const Object& object, Findings& findings);

Findings JudgeMachineSet(View& view, const Object& object);
Findings FindOrphanedMachines(View& view, const v1::Record& deleted_set);

// ---- control_plane.cc

Findings JudgeControlPlane(View& view, const Object& object);

// ---- membership.cc

// Assigns each Node to at most one MachineConfigPool.
class Membership {
 public:
  explicit Membership(const View::Objects& pools);
  // Returns null if the Node is in no pool.
  const Object* PoolOf(const Object& node) const;
  // The custom pools that select the Node. With more than one, the Node is in no pool.
  View::Objects CustomPoolsOf(const Object& node) const;

 private:
  std::vector<std::pair<const Object*, Selector>> pools_;
};

// Whether the Node has applied the pool's target config, and has no other update in progress.
bool IsOnTarget(const Object& node, const Object& pool);

// ---- configs.cc

// How long a running renderer may take. It waits 5 seconds before it starts.
inline constexpr absl::Duration kRenderTime = absl::Seconds(30);
inline constexpr const char* kRendererHint =
    "if this lasts, read the log of machine-config-controller";

// Reports that `change` has happened, and that `pool` has no new target yet.
Finding& ReportUnrendered(const Object& pool, const std::string& change, Findings& findings);
// Reports config changes that have failed, or have not been rendered into the pool's target yet.
void CheckConfigs(View& view, const Object& pool, Findings& findings);
// The rule for a KubeletConfig or ContainerRuntimeConfig, which includes the pools it applies to.
Findings JudgeConfig(View& view, const Object& config);

// ---- edits.cc

// Reports the settings in which the pool's target differs from its `sources`, which are sorted by
// name. Returns false if they cannot be compared, as in a recording.
bool CompareWithTarget(View& view, const Object& pool, View::Objects sources, Findings& findings);
// Reports a config that was edited within kRenderTime. After that, and unless the contents were
// `compared`, warns that the edit is assumed to have no effect. Stores the pool's new state.
void CheckEdits(View& view, const Object& pool, const View::Objects& configs, bool compared,
                const Memory& before, Findings& findings);

// ---- config_pool.cc

Findings JudgeConfigPool(View& view, const Object& object);

// ---- cluster_version.cc

Findings JudgeClusterVersion(View& view, const Object& object);

}  // namespace rollcall::openshift
