#pragma once

// Handles sources that are replayed from files. Nothing else in services/ reads or writes these
// fields of Hello and SourceState. Other code uses Source::ClockAt() and Source::IsComplete().
//
// A recording may begin in the past. Its collector then sends that backlog first, and the source's
// clock follows the deltas' timestamps, so that stalls and rollouts are timed as they happened. The
// first heartbeat ends the backlog.

#include <absl/time/time.h>

#include "rollcall/stored_types.h"
#include "rollcall/v1/sync.pb.h"

namespace rollcall::replay {

// Ingest calls these for every source. They have no effect on a live source.
void OnNewRun(const v1::Hello& hello, absl::Time now, v1::SourceState& state);
void OnDelta(absl::Time observed, v1::SourceState& state);
void OnHeartbeat(v1::SourceState& state);

// The time of the source's last delta during a backlog, and `now` otherwise.
absl::Time SourceTime(const v1::SourceState& state, absl::Time now);
bool InBacklog(const v1::SourceState& state);

bool IsFromFile(const v1::SourceState& state);
// Whether the file is replayed to a service, whose callers could mistake it for a live cluster.
bool IsReplayedToService(const v1::SourceState& state);

}  // namespace rollcall::replay
