#pragma once

#include <absl/strings/string_view.h>
#include <absl/types/span.h>

#include "rollcall/v1/verdict.pb.h"

namespace rollcall {

// A reason code. Its name is part of the stable API, and must be listed in the manual.
struct Code {
  enum Trait : unsigned {
    // A warning, unless the caller promotes it to a blocker.
    kWarning = 1U << 0U,
    // A hold, such as a pause. It blocks only while another finding does, and is otherwise a
    // warning.
    kHold = 1U << 1U,
    // Machines being added or removed, which --for=rolled-out and --max-outdated allow.
    kChurn = 1U << 2U,
    // Describes the remaining work rather than the cause of a delay, so it is listed last.
    kEffect = 1U << 3U,
    // A warning about outdated machines, which --for=rolled-out does not allow.
    kOutdated = 1U << 4U,
    // It would stop any rollout, so a preflight check blocks on it even where it is a warning.
    kStopsRollout = 1U << 5U,
    // The API server refuses to evict a pod.
    kRefusedEviction = 1U << 6U,
    // An object that could hold back a rollout was not seen, so a preflight check cannot tell.
    kHidesHolds = 1U << 7U,
  };

  absl::string_view name;
  v1::State state = v1::PROGRESSING;  // The default state when it is a blocker.
  unsigned traits = 0;

  bool Is(Trait trait) const { return (traits & trait) != 0; }
};

// The codes that all providers share. Each provider defines its other codes in its own folder.
namespace codes {

// Missing, stale or limited evidence.
inline constexpr Code kNotFound{"NOT_FOUND", v1::UNKNOWN};
inline constexpr Code kSourceNotFound{"SOURCE_NOT_FOUND", v1::UNKNOWN};
inline constexpr Code kSourceSilent{"SOURCE_SILENT", v1::UNKNOWN};
inline constexpr Code kSourceUnreachable{"SOURCE_UNREACHABLE", v1::UNKNOWN};
inline constexpr Code kServerUnreachable{"SERVER_UNREACHABLE", v1::UNKNOWN};
inline constexpr Code kForbidden{"FORBIDDEN", v1::UNKNOWN};
inline constexpr Code kNotListed{"NOT_LISTED", v1::UNKNOWN};
inline constexpr Code kNotWatched{"NOT_WATCHED", v1::UNKNOWN};
inline constexpr Code kEvidenceStale{"EVIDENCE_STALE", v1::UNKNOWN};
inline constexpr Code kMissingFromFile{"MISSING_FROM_FILE", v1::UNKNOWN};
inline constexpr Code kUnsupportedVersion{"UNSUPPORTED_VERSION", v1::UNKNOWN};
inline constexpr Code kObjectUnreadable{"OBJECT_UNREADABLE", v1::UNKNOWN};
inline constexpr Code kNotConfirmed{"NOT_CONFIRMED", v1::UNKNOWN};
inline constexpr Code kLocationUnreachable{"LOCATION_UNREACHABLE", v1::UNKNOWN};
inline constexpr Code kChangeMayBeHidden{"CHANGE_MAY_BE_HIDDEN", v1::HELD, Code::kWarning};
inline constexpr Code kEvidenceLimited{"EVIDENCE_LIMITED", v1::HELD, Code::kWarning};
inline constexpr Code kEvidenceRecorded{"EVIDENCE_RECORDED", v1::HELD, Code::kWarning};
inline constexpr Code kNotObserved{"NOT_OBSERVED", v1::HELD, Code::kWarning};

// Unmet requirements of the caller.
inline constexpr Code kChangeNotSeen{"CHANGE_NOT_SEEN"};
inline constexpr Code kVersionNotReached{"VERSION_NOT_REACHED", v1::PROGRESSING, Code::kEffect};
inline constexpr Code kVersionUnknown{"VERSION_UNKNOWN", v1::UNKNOWN};
inline constexpr Code kTooFewReady{"TOO_FEW_READY"};
inline constexpr Code kTooFewSources{"TOO_FEW_SOURCES", v1::UNKNOWN};
inline constexpr Code kNotStableYet{"NOT_STABLE_YET"};
inline constexpr Code kNotReadyLongEnough{"NOT_READY_LONG_ENOUGH"};
inline constexpr Code kChangeOverdue{"CHANGE_OVERDUE"};
inline constexpr Code kNotDeleted{"NOT_DELETED", v1::PROGRESSING, Code::kEffect};
inline constexpr Code kNeverSeen{"NEVER_SEEN", v1::HELD, Code::kWarning};
inline constexpr Code kNothingExcluded{"NOTHING_EXCLUDED", v1::HELD, Code::kWarning};

// Problems of a pool.
inline constexpr Code kNoProgress{"NO_PROGRESS", v1::STALLED, Code::kEffect};
inline constexpr Code kMachinesNotJoining{"MACHINES_NOT_JOINING", v1::STALLED};
inline constexpr Code kPaused{"PAUSED", v1::HELD, Code::kHold | Code::kStopsRollout};
inline constexpr Code kWaitingForManualDeletion{"WAITING_FOR_MANUAL_DELETION", v1::HELD,
                                                Code::kHold};
inline constexpr Code kUpgradeNotStarted{"UPGRADE_NOT_STARTED", v1::HELD, Code::kHold};
inline constexpr Code kHookBlocking{"HOOK_BLOCKING"};
inline constexpr Code kBeingDeleted{"BEING_DELETED"};
inline constexpr Code kGenerationNotObserved{"GENERATION_NOT_OBSERVED"};
inline constexpr Code kProviderError{"PROVIDER_ERROR"};
inline constexpr Code kControlPlaneUpgrading{"CONTROL_PLANE_UPGRADING"};
inline constexpr Code kVersionSkew{"VERSION_SKEW", v1::HELD, Code::kWarning};
inline constexpr Code kConditionUnrecognized{"CONDITION_UNRECOGNIZED", v1::HELD, Code::kWarning};
inline constexpr Code kStatusDisagrees{"STATUS_DISAGREES", v1::PROGRESSING, Code::kEffect};
inline constexpr Code kMachinesOutdated{"MACHINES_OUTDATED", v1::PROGRESSING, Code::kEffect};
inline constexpr Code kReplicasNotReady{"REPLICAS_NOT_READY", v1::PROGRESSING, Code::kEffect};
inline constexpr Code kNodesDiffer{"NODES_DIFFER"};
inline constexpr Code kMachinesMissing{"MACHINES_MISSING", v1::PROGRESSING, Code::kChurn};
inline constexpr Code kMachinesSurplus{"MACHINES_SURPLUS", v1::PROGRESSING,
                                       Code::kChurn | Code::kEffect};

// What a cloud's API reports.
inline constexpr Code kUpgrading{"UPGRADING"};
inline constexpr Code kBeingChanged{"BEING_CHANGED"};
inline constexpr Code kNeedsRepair{"NEEDS_REPAIR", v1::STALLED};
inline constexpr Code kProviderWarning{"PROVIDER_WARNING", v1::HELD, Code::kWarning};
inline constexpr Code kAutoUpgradeOff{"AUTO_UPGRADE_OFF", v1::HELD, Code::kHold};
inline constexpr Code kOutsideWindow{"OUTSIDE_MAINTENANCE_WINDOW", v1::HELD, Code::kHold};
inline constexpr Code kMaintenanceExclusion{"MAINTENANCE_EXCLUSION", v1::HELD, Code::kHold};

// Problems of a machine or its Node.
inline constexpr Code kMachineFailed{"MACHINE_FAILED"};
inline constexpr Code kMachineUnhealthy{"MACHINE_UNHEALTHY"};
inline constexpr Code kMachineUpdating{"MACHINE_UPDATING"};
inline constexpr Code kMachineProvisioning{"MACHINE_PROVISIONING", v1::PROGRESSING, Code::kChurn};
inline constexpr Code kMachineJoining{"MACHINE_JOINING", v1::PROGRESSING, Code::kChurn};
inline constexpr Code kMachineDeleting{"MACHINE_DELETING", v1::PROGRESSING, Code::kChurn};
inline constexpr Code kMachineSlow{"MACHINE_SLOW", v1::HELD, Code::kWarning};
inline constexpr Code kNodeNotReady{"NODE_NOT_READY"};
inline constexpr Code kNodeUnusable{"NODE_UNUSABLE"};
inline constexpr Code kNodeProblem{"NODE_PROBLEM", v1::HELD, Code::kWarning};
inline constexpr Code kNodeCordoned{"NODE_CORDONED", v1::HELD, Code::kWarning};
inline constexpr Code kKubeletVersionMismatch{"KUBELET_VERSION_MISMATCH"};

// The caller's own conditions.
inline constexpr Code kNodesNotVisible{"NODES_NOT_VISIBLE", v1::UNKNOWN};
inline constexpr Code kNodeTainted{"NODE_TAINTED"};
inline constexpr Code kNodeLabelMissing{"NODE_LABEL_MISSING"};
inline constexpr Code kNodeConditionUnmet{"NODE_CONDITION_UNMET"};
inline constexpr Code kDaemonPodNotReady{"DAEMON_POD_NOT_READY"};
inline constexpr Code kWorkloadUnavailable{"WORKLOAD_UNAVAILABLE"};
inline constexpr Code kWorkloadAlreadyUnavailable{"WORKLOAD_ALREADY_UNAVAILABLE", v1::PROGRESSING,
                                                  Code::kWarning};
inline constexpr Code kConditionUnused{"CONDITION_UNUSED", v1::HELD, Code::kWarning};

// What blocks a drain.
inline constexpr Code kBudgetNeverAllows{"PDB_NEVER_ALLOWS", v1::HELD, Code::kRefusedEviction};
inline constexpr Code kBudgetAllowsNone{"PDB_ALLOWS_NONE", v1::PROGRESSING, Code::kRefusedEviction};
inline constexpr Code kBudgetsOverlap{"PDBS_OVERLAP", v1::HELD, Code::kRefusedEviction};
inline constexpr Code kDoNotDisrupt{"DO_NOT_DISRUPT", v1::HELD};
inline constexpr Code kPodNotTerminating{"POD_NOT_TERMINATING"};
inline constexpr Code kVolumeNotDetaching{"VOLUME_NOT_DETACHING"};
inline constexpr Code kDrainNotInspected{"DRAIN_NOT_INSPECTED", v1::HELD, Code::kWarning};

// What a preflight check finds.
inline constexpr Code kAlreadyUnready{"ALREADY_UNREADY", v1::HELD};
inline constexpr Code kMinorSkipped{"MINOR_SKIPPED", v1::HELD};
inline constexpr Code kMinorDowngraded{"MINOR_DOWNGRADED", v1::HELD};
inline constexpr Code kSkewExceeded{"SKEW_EXCEEDED", v1::HELD};
inline constexpr Code kControlPlaneBehind{"CONTROL_PLANE_BEHIND", v1::HELD};
inline constexpr Code kNotChecked{"NOT_CHECKED", v1::HELD};
inline constexpr Code kPodWithoutController{"POD_WITHOUT_CONTROLLER", v1::HELD, Code::kWarning};
inline constexpr Code kOnlyReplica{"ONLY_REPLICA", v1::HELD, Code::kWarning};
inline constexpr Code kNoRoomToSurge{"NO_ROOM_TO_SURGE", v1::HELD, Code::kWarning};

// Returns all the codes above.
absl::Span<const Code* const> Shared();

}  // namespace codes
}  // namespace rollcall
