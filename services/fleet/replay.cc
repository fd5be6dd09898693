#include "services/fleet/replay.h"

namespace rollcall::replay {

void OnNewRun(const v1::Hello& hello, absl::Time now, v1::SourceState& state) {
  state.set_recorded(hello.recorded());
  state.set_replayed(hello.recorded() && !hello.local());
  state.clear_played_to();
  if (!hello.recorded() || !hello.has_backlog()) return;
  *state.mutable_coverage() = hello.backlog();
  state.set_played_to(absl::ToUnixMillis(now));
}

void OnDelta(absl::Time observed, v1::SourceState& state) {
  if (InBacklog(state)) state.set_played_to(absl::ToUnixMillis(observed));
}

void OnHeartbeat(v1::SourceState& state) { state.clear_played_to(); }

absl::Time SourceTime(const v1::SourceState& state, absl::Time now) {
  return InBacklog(state) ? absl::FromUnixMillis(state.played_to()) : now;
}

bool InBacklog(const v1::SourceState& state) { return state.played_to() != 0; }
bool IsFromFile(const v1::SourceState& state) { return state.recorded(); }
bool IsReplayedToService(const v1::SourceState& state) { return state.replayed(); }

}  // namespace rollcall::replay
