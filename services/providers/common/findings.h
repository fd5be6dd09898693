#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "services/fleet/object.h"
#include "services/providers/common/codes.h"

namespace rollcall {

// Whether a controller's message includes the API server's "Cannot evict pod as it would violate
// the pod's disruption budget."
bool IsEvictionRefusal(absl::string_view message);

// A builder for one v1::Reason. The setters can be chained.
class Finding {
 public:
  Finding(const Code& code, std::string text, bool about_machines);

  // Adds an object that the finding concerns.
  Finding& About(const v1::Record& record);
  // Sets when the problem started. The earliest time wins.
  Finding& Since(std::optional<absl::Time> time);
  // Sets the earliest time at which the problem can end without intervention.
  Finding& NotBefore(absl::Time time);
  // Appends the provider's own message, skipping duplicate lines.
  Finding& Quote(absl::string_view message);
  // Like Quote(), for a controller's message about a drain. Also sets Reason.eviction_refused,
  // because controllers report a refused eviction only as text.
  Finding& QuoteDrain(absl::string_view message);
  // Sets the suggested next step. The first hint wins.
  Finding& Hint(std::string hint);
  // Makes the finding a blocker with `state`, overriding the default of its code.
  Finding& SetState(v1::State state);
  // Gives the finding its own stall timer, so that other progress in the pool does not mask it.
  // `default_timeout` applies unless the caller has set a stall timeout. The earliest start wins.
  Finding& StallsFrom(std::optional<absl::Time> start,
                      std::optional<absl::Duration> default_timeout = std::nullopt);

  struct StallTimer {
    absl::Time start;
    std::optional<absl::Duration> default_timeout;
  };

  const Code& code() const { return *code_; }
  v1::State state() const { return state_; }
  const std::optional<absl::Time>& since() const { return since_; }
  const std::optional<StallTimer>& stall_timer() const { return stall_timer_; }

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
  std::optional<StallTimer> stall_timer_;
  std::vector<const v1::Record*> objects_;
  std::optional<absl::Time> since_;
  std::optional<absl::Time> not_before_;
  std::vector<std::string> quotes_;
  bool more_quotes_ = false;
  bool eviction_refused_ = false;
  std::string hint_;
};

// The state of one machine, as a rule determined it.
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

// The result of applying a provider's rule to one object. The caller's requirements and the stall
// timer later turn these facts into a verdict. It points into the fleet's objects, so any change to
// the fleet invalidates it.
class Findings {
 public:
  // `summary` is a complete sentence. The same code and summary return the same finding.
  Finding& Add(const Code& code, std::string summary);
  // Machines in the same `condition` share a finding: "machine a is draining", and then
  // "2 machines are draining: a, b".
  Finding& AddAboutMachine(const Code& code, const v1::Record& machine, std::string condition);

  // Appends the machine to `machines` and updates `counts`.
  void CountMachine(const MachineFinding& machine);

  // Merges in the findings of a component, such as one pool of a cluster.
  void Merge(Findings part);

  // Turns Code::kHold findings into warnings, unless another finding blocks.
  void DowngradeUnusedHolds();

  // The worst state among the blockers.
  v1::State State() const;
  bool Has(const Code& code) const;
  bool Blocked() const { return State() != v1::READY; }

  // Returns the reasons in order: blockers first, then causes before effects, then the worst state
  // first.
  std::vector<v1::Reason> Reasons(const std::string& source) const;

  void RecheckAt(absl::Time time) { recheck_at = std::min(recheck_at, time); }

  std::deque<Finding> all;  // A deque, so that references stay valid.
  std::vector<MachineFinding> machines;
  v1::Counts counts;
  std::string role;
  // `desired_versions` has the version that each pool specifies. `reported_versions` has the
  // running versions that come from a status or a Node instead of from `machines`.
  std::vector<std::string> desired_versions;
  std::vector<std::string> reported_versions;
  std::string control_plane_version;

  // These describe one pool, and are not merged.
  std::optional<v1::Lag> lag;  // Set by ObserveLag(), as is `lag_state`.
  std::optional<LagState> lag_state;
  std::optional<std::string> provider_state;  // Replaces PoolState.provider.
  std::vector<std::string> zones;             // The zones that the pool is configured for.
  std::string size;                           // The instance type.
  std::optional<v1::Bounds> autoscaling;
  // The capacity in each zone, for a pool where it cannot be computed from `machines`.
  std::optional<std::vector<v1::Share>> shares;
  // All its machines also belong to other pools, so lists and selectors skip it.
  bool listed_elsewhere = false;
  // When the pool last made progress, for a pool with no desired size to measure progress against.
  // A rule that sets this must count failed joins itself.
  std::optional<absl::Time> progressed_at;
  // The operation in progress, for a provider that reports one. KIND_UNSPECIFIED means that none is
  // in progress, even if work remains.
  std::optional<v1::Rollout::Kind> operation;

  // A number that changes with the spec. Any change restarts the stall timer, so some rules also
  // change it to signal progress.
  int64_t edits = 0;
  // The controller has not yet acted on a spec change. No object records the time of that change.
  bool awaiting_controller = false;
  // The pool is queued behind this object, and counts as progressing while that object does.
  const Object* waits_for = nullptr;
  // The stall timeout, for a provider whose steps can take longer than the default allows.
  std::optional<absl::Duration> stall_after;
  // How long a requested change can take to appear in any object.
  absl::Duration settle_time;
  // When to evaluate again, because the findings will change even if no object does.
  absl::Time recheck_at = absl::InfiniteFuture();

 private:
  Finding& FindOrAdd(const Code& code, std::string text, bool about_machines);
};

}  // namespace rollcall
