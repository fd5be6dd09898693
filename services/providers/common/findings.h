#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "services/fleet/object.h"
#include "services/providers/common/codes.h"

namespace rollcall {

// Whether a controller's message repeats the API server's "Cannot evict pod as it would violate the
// pod's disruption budget."
bool IsEvictionRefusal(absl::string_view message);

// One reason in the making. The setters chain.
class Finding {
 public:
  Finding(const Code& code, std::string text, bool about_machines);

  Finding& About(const v1::Record& record);
  // Keeps the earliest.
  Finding& Since(std::optional<absl::Time> time);
  Finding& NotBefore(absl::Time time);
  // Adds the provider's own words, without repeating a line.
  Finding& Quote(absl::string_view message);
  // Quote(), for a controller's report on a drain. Controllers pass on the API server's refusal of
  // an eviction only as text, so this is where that becomes Reason.eviction_refused.
  Finding& QuoteDrain(absl::string_view message);
  // Keeps the first.
  Finding& Hint(std::string hint);
  // Makes it a blocker that gives `state`, where a provider knows better than the code does.
  Finding& SetState(v1::State state);
  // Gives it a stall clock of its own, so that the pool's other progress does not hide it. `usual`
  // applies unless the caller has said how long a stall takes. Keeps the earliest.
  Finding& StallsFrom(std::optional<absl::Time> start,
                      std::optional<absl::Duration> usual = std::nullopt);

  struct Clock {
    absl::Time start;
    std::optional<absl::Duration> usual;
  };

  const Code& code() const { return *code_; }
  v1::State state() const { return state_; }
  const std::optional<absl::Time>& since() const { return since_; }
  const std::optional<Clock>& clock() const { return clock_; }

  bool has_hint() const { return !hint_.empty(); }
  bool blocks() const { return blocks_; }
  void set_blocks(bool blocks) { blocks_ = blocks; }

  v1::Reason ToReason(const std::string& source) const;

 private:
  friend class Findings;
  std::string Summary() const;

  const Code* code_;
  std::string text_;
  bool about_machines_;
  bool blocks_;
  v1::State state_;
  std::optional<Clock> clock_;
  std::vector<const v1::Record*> objects_;
  std::optional<absl::Time> since_;
  std::optional<absl::Time> not_before_;
  std::vector<std::string> quotes_;
  bool more_quotes_ = false;
  bool eviction_refused_ = false;
  std::string hint_;
};

// One machine as a rule saw it.
struct MachineFinding {
  const v1::Record* record = nullptr;
  absl::string_view pool;
  v1::Machine::Stage stage = v1::Machine::STAGE_UNSPECIFIED;
  std::optional<absl::Time> since;
  bool up_to_date = true;
  absl::string_view version;
  absl::string_view node;
  absl::string_view zone;
  absl::string_view size;

  bool IsLeaving() const {
    return stage == v1::Machine::DRAINING || stage == v1::Machine::DELETING;
  }
};

// What a provider's rule found out about one object: facts, before the caller's requirements and
// the stall clock turn them into a verdict. It points into the fleet, so it must not outlive a
// change.
class Findings {
 public:
  // `summary` is a whole statement. Stating the same twice gives the same finding.
  Finding& Add(const Code& code, std::string summary);
  // Machines in the same `condition` share a finding: "machine a is draining", and then
  // "2 machines are draining: a, b".
  Finding& AddAboutMachine(const Code& code, const v1::Record& machine, std::string condition);

  // Lists the machine and counts it.
  void CountMachine(const MachineFinding& machine);

  // Takes in the findings on a part, as a cluster does for each pool.
  void Merge(Findings part);

  // Turns holds into warnings unless something else blocks.
  void DowngradeUnusedHolds();

  // The worst state among the blockers.
  v1::State State() const;
  bool Has(const Code& code) const;
  bool Blocked() const { return State() != v1::READY; }

  // Blockers first, the worst state first, and causes before effects.
  std::vector<v1::Reason> Reasons(const std::string& source) const;

  void RecheckAt(absl::Time time) { recheck_at = std::min(recheck_at, time); }

  std::deque<Finding> all;  // A deque, so that references stay valid.
  std::vector<MachineFinding> machines;
  v1::Counts counts;
  std::string role;
  // The version that each pool asks for, and those that run where there are no machines to say so.
  std::vector<std::string> desired_versions;
  std::vector<std::string> reported_versions;
  std::string control_plane_version;

  // These describe one pool, and are not merged.
  std::optional<v1::Lag> lag;  // Set by ObserveLag(), with its memory.
  std::optional<LagState> lag_state;
  std::optional<std::string> provider_state;  // Replaces PoolMemory.provider.
  std::vector<std::string> zones;             // Where it is meant to have machines.
  std::string size;
  std::optional<v1::Bounds> autoscaling;
  // For a pool whose share of the capacity is not simply its machines.
  std::optional<std::vector<v1::Share>> shares;
  bool listed_elsewhere = false;
  // For a pool with no set size to come closer to: when it last made real progress. Such a rule
  // counts the machines that fail to join by itself.
  std::optional<absl::Time> progressed_at;
  // For a provider that says what it is doing. KIND_UNSPECIFIED means nothing, whatever is left.
  std::optional<v1::Rollout::Kind> operation;

  // Any number that changes when a spec does. An edit restarts the stall clock.
  int64_t edits = 0;
  // The controller has yet to act on an edit, whose time no object records.
  bool awaiting_controller = false;
  // The pool is waiting its turn, and is making progress for as long as this one is.
  const Object* waits_for = nullptr;
  // How long the provider may take over one step, where that is more than the usual.
  std::optional<absl::Duration> stall_after;
  // How long a requested change can take to show in any object.
  absl::Duration settle_time;
  // When the findings will change without any object changing.
  absl::Time recheck_at = absl::InfiniteFuture();

 private:
  Finding& FindOrAdd(const Code& code, std::string text, bool about_machines);
};

}  // namespace rollcall
