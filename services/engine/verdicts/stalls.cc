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

// "Again and again": this many machines, among them one that was itself a replacement.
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

// The last time that anything happened, if some machine shows that work has been under way since.
std::optional<absl::Time> LastActivity(const Findings& findings) {
  absl::Time last = absl::InfinitePast();
  bool under_way = false;
  for (const MachineFinding& machine : findings.machines) {
    under_way |= machine.stage != v1::Machine::READY && machine.since.has_value();
    last = std::max(
        {last, machine.since.value_or(last), absl::FromUnixSeconds(machine.record->created())});
  }
  if (!under_way || findings.awaiting_controller) return std::nullopt;
  return last;
}

// When the oldest blocker began, if any says.
std::optional<absl::Time> BlockedSince(const Findings& findings) {
  if (findings.awaiting_controller) return std::nullopt;
  std::optional<absl::Time> oldest;
  for (const Finding& finding : findings.all) {
    if (finding.blocks() && finding.since() && (!oldest || finding.since() < oldest))
      oldest = finding.since();
  }
  return oldest;
}

void ResetStallClock(PoolState& memory) {
  memory.clear_last_progress();
  memory.clear_fewest_steps();
  memory.clear_done();
  memory.clear_joining();
  memory.clear_failed_joins();
  memory.clear_failed_attempts();
  memory.clear_retrying();
}

void TrackJoins(const Findings& findings, PoolState& memory) {
  absl::flat_hash_map<uint64_t, const MachineFinding*> by_uid;
  if (!memory.joining().empty()) {
    for (const MachineFinding& machine : findings.machines)
      by_uid[StableHash(machine.record->uid())] = &machine;
  }
  const absl::flat_hash_set<uint64_t> was_joining(memory.joining().begin(), memory.joining().end());
  absl::flat_hash_set<uint64_t> retrying(memory.retrying().begin(), memory.retrying().end());
  bool joined = false;
  bool attempt_failed = false;
  for (const uint64_t uid : was_joining) {
    const auto found = by_uid.find(uid);
    if (found != by_uid.end() && !found->second->node.empty()) {
      joined = true;
    } else if (found == by_uid.end() || found->second->IsLeaving()) {
      memory.set_failed_joins(memory.failed_joins() + 1);
      attempt_failed |= memory.failed_attempts() == 0 || retrying.contains(uid);
    }
  }
  if (attempt_failed) memory.set_failed_attempts(memory.failed_attempts() + 1);
  if (attempt_failed || joined) retrying.clear();
  if (joined) {
    memory.clear_failed_joins();
    memory.clear_failed_attempts();
  }

  memory.clear_joining();
  memory.clear_retrying();
  for (const MachineFinding& machine : findings.machines) {
    if (!machine.node.empty() || machine.IsLeaving() || !machine.up_to_date) continue;
    const uint64_t uid = StableHash(machine.record->uid());
    memory.add_joining(uid);
    if (memory.failed_attempts() > 0 && (retrying.contains(uid) || !was_joining.contains(uid))) {
      memory.add_retrying(uid);
    }
  }
}

void CheckPoolClock(View& view, const v1::Record& pool, const PoolState& memory,
                    absl::Duration stall_after, Findings& findings) {
  if (findings.State() != v1::PROGRESSING || memory.last_progress() == 0) return;
  if (memory.failed_joins() >= kFailedJoinsForStall &&
      memory.failed_attempts() >= kFailedAttemptsForStall) {
    findings
        .Add(codes::kMachinesNotJoining, absl::StrCat(Pluralize(memory.failed_joins(), "machine"),
                                                      " in a row were replaced without joining"))
        .About(pool)
        .Hint("read the boot log of a new machine; suspect its image, bootstrap data or network");
    return;
  }

  absl::Time last = absl::FromUnixMillis(memory.last_progress());
  if (findings.waits_for != nullptr) {
    const int64_t theirs = view.PoolStateOf(*findings.waits_for).last_progress();
    if (theirs == 0) return;  // Its clock is stopped, so this one is too.
    last = std::max(last, absl::FromUnixMillis(theirs));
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
  PoolState memory = before;
  if (state == v1::UNKNOWN) {
    if (memory.last_progress() != 0 && memory.blind_since() == 0) {
      memory.set_blind_since(std::max(memory.last_progress(), absl::ToUnixMillis(evidence_as_of)));
    }
    if (memory.has_lag()) memory.mutable_lag()->clear_level();
    return memory;
  }
  if (memory.blind_since() != 0) {
    memory.set_last_progress(memory.last_progress() + now_ms - memory.blind_since());
    memory.clear_blind_since();
  }

  const int64_t edits = findings.edits + 1;  // Never 0, which means "not seen before".
  const bool resting = state == v1::READY || state == v1::HELD;
  if (resting || edits != before.edits()) ResetStallClock(memory);
  memory.set_edits(edits);
  if (findings.lag_state) *memory.mutable_lag() = *findings.lag_state;
  if (findings.provider_state) memory.set_provider(*findings.provider_state);
  if (resting) return memory;

  if (findings.progressed_at) {
    absl::Time last = absl::FromUnixMillis(memory.last_progress());
    if (memory.last_progress() == 0)
      last = before.edits() == 0 ? BlockedSince(findings).value_or(now) : now;
    // A time in the future is another clock's, and must not move this one at every look.
    if (*findings.progressed_at <= now) last = std::max(last, *findings.progressed_at);
    memory.set_last_progress(absl::ToUnixMillis(std::min(last, now)));
    return memory;
  }

  const int steps = StepsLeft(findings);
  const int done = findings.counts.up_to_date_and_ready();
  if (memory.last_progress() == 0 || steps < memory.fewest_steps()) {
    const auto activity = before.edits() == 0 ? LastActivity(findings) : std::nullopt;
    memory.set_last_progress(std::min(now_ms, absl::ToUnixMillis(activity.value_or(now))));
    memory.set_fewest_steps(steps);
  } else if (done < memory.done()) {
    memory.set_fewest_steps(steps);  // A setback: recovering from it will be progress.
  }
  memory.set_done(done);
  TrackJoins(findings, memory);
  return memory;
}

void CheckProgress(View& view, const v1::Record& pool, const PoolState& memory,
                   std::optional<absl::Duration> stall_after, Findings& findings) {
  const absl::Duration usual = findings.stall_after.value_or(kDefaultStallAfter);
  CheckPoolClock(view, pool, memory, stall_after.value_or(usual), findings);
  CheckOwnClocks(view.now(), stall_after, findings);
}

void CheckOwnClocks(absl::Time now, std::optional<absl::Duration> stall_after, Findings& findings) {
  const absl::Duration usual = findings.stall_after.value_or(kDefaultStallAfter);
  for (Finding& finding : findings.all) {
    if (!finding.blocks() || !finding.clock() || finding.state() != v1::PROGRESSING) continue;
    const absl::Time due =
        finding.clock()->start + stall_after.value_or(finding.clock()->usual.value_or(usual));
    if (now >= due) {
      finding.SetState(v1::STALLED);
    } else {
      findings.RecheckAt(due);
    }
  }
}

}  // namespace rollcall
