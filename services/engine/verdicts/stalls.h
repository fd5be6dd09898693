#pragma once

#include <optional>

#include "services/fleet/view.h"
#include "services/providers/common/findings.h"

namespace rollcall {

// The memory after one more look at a pool; looking again at the same findings changes nothing.
//
// Progress is an edit, or coming closer to the end than at any time since the last edit or setback.
// A machine that is replaced before it joins is therefore none. Time spent HELD or UNKNOWN does not
// count. With no memory, the clock starts from the newest timestamp on the machines.
PoolState UpdatePoolState(const PoolState& before, const Findings& findings,
                          absl::Time evidence_as_of, absl::Time now);

// Adds a cause of STALLED if there is one, and otherwise asks for a new look when there could be.
// `stall_after` is the caller's, if given.
void CheckProgress(View& view, const v1::Record& pool, const PoolState& memory,
                   std::optional<absl::Duration> stall_after, Findings& findings);

// The part of that which concerns findings with a clock of their own.
void CheckOwnClocks(absl::Time now, std::optional<absl::Duration> stall_after, Findings& findings);

}  // namespace rollcall
