#include "services/providers/codes.h"

namespace rollcall::codes {

absl::Span<const Code* const> Shared() {
  static constexpr const Code* kAll[] = {&kNotFound,
                                         &kSourceNotFound,
                                         &kSourceSilent,
                                         &kSourceUnreachable,
                                         &kServerUnreachable,
                                         &kForbidden,
                                         &kNotListed,
                                         &kNotWatched,
                                         &kEvidenceStale,
                                         &kMissingFromFile,
                                         &kUnsupportedVersion,
                                         &kObjectUnreadable,
                                         &kNotConfirmed,
                                         &kEvidenceLimited,
                                         &kEvidenceRecorded,
                                         &kChangeNotSeen,
                                         &kVersionNotReached,
                                         &kVersionUnknown,
                                         &kTooFewReady,
                                         &kTooFewSources,
                                         &kNotStableYet,
                                         &kNotDeleted,
                                         &kNeverSeen,
                                         &kNoProgress,
                                         &kMachinesNotJoining,
                                         &kPaused,
                                         &kWaitingForManualDeletion,
                                         &kBeingDeleted,
                                         &kGenerationNotObserved,
                                         &kProviderError,
                                         &kStatusDisagrees,
                                         &kMachinesOutdated,
                                         &kMachinesMissing,
                                         &kMachinesSurplus,
                                         &kMachineFailed,
                                         &kMachineUnhealthy,
                                         &kMachineUpdating,
                                         &kMachineProvisioning,
                                         &kMachineJoining,
                                         &kMachineDeleting,
                                         &kNodeNotReady,
                                         &kNodeCordoned,
                                         &kKubeletVersionMismatch};
  return kAll;
}

}  // namespace rollcall::codes
