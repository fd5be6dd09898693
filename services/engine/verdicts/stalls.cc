#include "services/engine/verdicts/stalls.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>

#include "services/common/text.h"
#include "services/common/times.h"

namespace rollcall {
namespace {

constexpr absl::Duration kDefaultStallAfter = absl::Minutes(15);

// A pool stalls after this many machines fail to join, if one of them was itself a replacement.
constexpr int kFailedJoinsForStall = 3;
constexpr int kFailedAttemptsForStall = 2;

// A machine takes three steps to arrive (created, provisioned, joined) and three to leave.
int StepsLeft(const Findings& findings) {
  const v1::Counts& counts = findings.counts;
  int steps = 3 * std::abs(counts.desired() - counts.up_to_date()) + counts.outdated() +
              std::max(0, counts.desired() - counts.up_to_date_and_ready());
  for (const MachineFinding& machine : findings.machines) {
    if (machine.IsLeaving()) {
      steps += machine.stage == v1::Machine::DRAINING ? 2 : 1;
    } else if (!machine.up_to_date) {
      steps += 3;
    } else if (machine.stage == v1::Machine::PROVISIONING || machine.stage == v1::Machine::FAILED) {
      steps += 1;
    }
  }
  return steps;
}

// The newest timestamp on any machine, if some machine shows that work is still in progress.
std::optional<absl::Time> LastActivity(const Findings& findings) {
  absl::Time last = absl::InfinitePast();
  bool in_progress = false;
  for (const MachineFinding& machine : findings.machines) {
    in_progress |= machine.stage != v1::Machine::READY && machine.since.has_value();
    last = std::max(
        {last, machine.since.value_or(last), absl::FromUnixSeconds(machine.record->created())});
  }
  if (!in_progress || findings.timing.awaiting_controller) return std::nullopt;
  return last;
}

// The start time of the oldest blocker that has one.
std::optional<absl::Time> BlockedSince(const Findings& findings) {
  if (findings.timing.awaiting_controller) return std::nullopt;
  std::optional<absl::Time> oldest;
  for (const Finding& finding : findings.all) {
    if (finding.blocks() && finding.since() && (!oldest || finding.since() < oldest))
      oldest = finding.since();
  }
  return oldest;
}

void ResetStallTimer(PoolState& pool_state) {
  pool_state.clear_last_progress();
  pool_state.clear_fewest_steps();
  pool_state.clear_done();
  pool_state.clear_joining();
  pool_state.clear_failed_joins();
  pool_state.clear_failed_attempts();
  pool_state.clear_retrying();
}

void TrackJoins(const Findings& findings, PoolState& pool_state) {
  absl::flat_hash_map<uint64_t, const MachineFinding*> by_uid;
  if (!pool_state.joining().empty()) {
    for (const MachineFinding& machine : findings.machines)
      by_uid[StableHash(machine.record->uid())] = &machine;
  }
  const absl::flat_hash_set<uint64_t> was_joining(pool_state.joining().begin(),
                                                  pool_state.joining().end());
  absl::flat_hash_set<uint64_t> retrying(pool_state.retrying().begin(),
                                         pool_state.retrying().end());
  bool joined = false;
  bool attempt_failed = false;
  for (const uint64_t uid : was_joining) {
    const auto found = by_uid.find(uid);
    if (found != by_uid.end() && !found->second->node.empty()) {
      joined = true;
    } else if (found == by_uid.end() || found->second->IsLeaving()) {
      pool_state.set_failed_joins(pool_state.failed_joins() + 1);
      attempt_failed |= pool_state.failed_attempts() == 0 || retrying.contains(uid);
    }
  }
  if (attempt_failed) pool_state.set_failed_attempts(pool_state.failed_attempts() + 1);
  if (attempt_failed || joined) retrying.clear();
  if (joined) {
    pool_state.clear_failed_joins();
    pool_state.clear_failed_attempts();
  }

  pool_state.clear_joining();
  pool_state.clear_retrying();
  for (const MachineFinding& machine : findings.machines) {
    if (!machine.node.empty() || machine.IsLeaving() || !machine.up_to_date) continue;
    const uint64_t uid = StableHash(machine.record->uid());
    pool_state.add_joining(uid);
    if (pool_state.failed_attempts() > 0 &&
        (retrying.contains(uid) || !was_joining.contains(uid))) {
      pool_state.add_retrying(uid);
    }
  }
}

void CheckPoolTimer(View& view, const v1::Record& pool, const PoolState& pool_state,
                    absl::Duration stall_after, Findings& findings) {
  if (findings.State() != v1::PROGRESSING || pool_state.last_progress() == 0) return;
  if (pool_state.failed_joins() >= kFailedJoinsForStall &&
      pool_state.failed_attempts() >= kFailedAttemptsForStall) {
    findings
        .Add(codes::kMachinesNotJoining,
             absl::StrCat(Pluralize(pool_state.failed_joins(), "machine"),
                          " in a row were replaced without joining"))
        .About(pool)
        .Hint("read the boot log of a new machine; suspect its image, bootstrap data or network");
    return;
  }

  absl::Time last = absl::FromUnixMillis(pool_state.last_progress());
  if (findings.timing.waits_for != nullptr) {
    const int64_t other_progress = view.PoolStateOf(*findings.timing.waits_for).last_progress();
    if (other_progress == 0) return;  // The other pool's timer is stopped, so this one is too.
    last = std::max(last, absl::FromUnixMillis(other_progress));
  }
  if (view.now() < last + stall_after) {
    findings.RecheckAt(last + stall_after);
    return;
  }
  findings.Add(codes::kNoProgress, absl::StrCat(ShortName(pool), " has made no progress"))
      .About(pool)
      .Since(last);
}

}  // namespace

PoolState UpdatePoolState(const PoolState& before, const Findings& findings,
                          absl::Time evidence_as_of, absl::Time now) {
  const int64_t now_ms = absl::ToUnixMillis(now);
  const v1::State state = findings.State();
  PoolState pool_state = before;
  if (state == v1::UNKNOWN) {
    if (pool_state.last_progress() != 0 && pool_state.blind_since() == 0) {
      pool_state.set_blind_since(
          std::max(pool_state.last_progress(), absl::ToUnixMillis(evidence_as_of)));
    }
    if (pool_state.has_lag()) pool_state.mutable_lag()->clear_level();
    return pool_state;
  }
  if (pool_state.blind_since() != 0) {
    pool_state.set_last_progress(pool_state.last_progress() + now_ms - pool_state.blind_since());
    pool_state.clear_blind_since();
  }

  const int64_t edits =
      findings.timing.spec_revision + 1;  // Never 0, which means "not seen before".
  // Release 0.1.0 stored the sum of the spec revision and the progress marker.
  const bool changed =
      before.has_progress_marker()
          ? edits != before.edits() || findings.timing.progress_marker != before.progress_marker()
          : edits > before.edits();
  const bool timer_stopped = state == v1::READY || state == v1::HELD;
  if (timer_stopped || changed) ResetStallTimer(pool_state);
  pool_state.set_edits(edits);
  pool_state.set_progress_marker(findings.timing.progress_marker);
  if (findings.lag_state) *pool_state.mutable_lag() = *findings.lag_state;
  if (findings.provider_state) pool_state.set_provider(*findings.provider_state);
  if (timer_stopped) return pool_state;

  if (findings.timing.progressed_at) {
    absl::Time last = absl::FromUnixMillis(pool_state.last_progress());
    if (pool_state.last_progress() == 0)
      last = before.edits() == 0 ? BlockedSince(findings).value_or(now) : now;
    // A future time is clock skew. Using it would restart the stall timer at every evaluation.
    if (*findings.timing.progressed_at <= now)
      last = std::max(last, *findings.timing.progressed_at);
    pool_state.set_last_progress(absl::ToUnixMillis(std::min(last, now)));
    return pool_state;
  }

  const int steps = StepsLeft(findings);
  const int done = findings.counts.up_to_date_and_ready();
  if (pool_state.last_progress() == 0 || steps < pool_state.fewest_steps()) {
    const auto activity = before.edits() == 0 ? LastActivity(findings) : std::nullopt;
    pool_state.set_last_progress(std::min(now_ms, absl::ToUnixMillis(activity.value_or(now))));
    pool_state.set_fewest_steps(steps);
  } else if (done < pool_state.done()) {
    pool_state.set_fewest_steps(steps);  // A setback: recovering from it will be progress.
  }
  pool_state.set_done(done);
  TrackJoins(findings, pool_state);
  return pool_state;
}

void CheckProgress(View& view, const v1::Record& pool, const PoolState& pool_state,
                   std::optional<absl::Duration> stall_after, Findings& findings) {
  const absl::Duration default_stall_after =
      findings.timing.stall_after.value_or(kDefaultStallAfter);
  CheckPoolTimer(view, pool, pool_state, stall_after.value_or(default_stall_after), findings);
  CheckFindingTimers(view.now(), stall_after, findings);
}

void CheckFindingTimers(absl::Time now, std::optional<absl::Duration> stall_after,
                        Findings& findings) {
  const absl::Duration default_stall_after =
      findings.timing.stall_after.value_or(kDefaultStallAfter);
  for (Finding& finding : findings.all) {
    if (!finding.blocks() || !finding.stall_timer() || finding.state() != v1::PROGRESSING) continue;
    const absl::Time due =
        finding.stall_timer()->start +
        stall_after.value_or(finding.stall_timer()->default_timeout.value_or(default_stall_after));
    if (now >= due) {
      finding.SetState(v1::STALLED);
    } else {
      findings.RecheckAt(due);
    }
  }
}

}  // namespace rollcall
