#pragma once

#include <deque>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "services/fleet/object.h"
#include "services/providers/common/finding.h"
#include "services/providers/common/pool_facts.h"

namespace rollcall {

class View;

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
  const Object* node_object = nullptr;     // Null if it has no Node, or that is not visible.
  std::shared_ptr<const v1::Cause> cause;  // Set by the engine, and not by a rule. May be null.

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

  // Like Add(), for something that would stop or hurt a future rollout. Call it only if
  // View::preflight() is set.
  Finding& AddToPreflight(const Code& code, std::string summary);

  // Appends the machine to `machines` and updates `counts`.
  void CountMachine(const MachineFinding& machine);

  // Merges in the findings of a component, such as one pool of a cluster.
  void Merge(Findings part);

  // Turns a finding into a warning if it has causes, and all of them have been waived.
  void WaiveEffects();

  // Turns Code::kHold findings into warnings, unless another finding blocks.
  void DowngradeUnusedHolds();

  // The worst state among the blockers that are shown.
  v1::State State() const;
  bool Has(const Code& code) const;
  bool Blocked() const { return State() != v1::READY; }

  // Whether it is an effect whose cause is present.
  bool IsExplained(const Finding& finding) const;
  // False for an effect whose cause is present, and for a fallback while something else blocks.
  bool IsShown(const Finding& finding) const;
  // Returns the findings that are shown, in order: blockers first, then causes before effects, then
  // the worst state first.
  std::vector<const Finding*> Shown() const;
  std::vector<v1::Reason> Reasons(const std::string& source) const;

  void RecheckAt(absl::Time time) { timing.recheck_at = std::min(timing.recheck_at, time); }

  std::deque<Finding> all;  // A deque, so that references stay valid.
  std::list<Finding> preflight;
  std::vector<MachineFinding> machines;
  std::vector<const Object*> other_nodes;  // Its Nodes that belong to none of `machines`.
  bool has_unseen_nodes = false;           // It may have Nodes that neither list accounts for.
  bool covers_all_nodes = false;           // For a cluster: its rule has accounted for every Node.
  View* node_view = nullptr;  // For a fleet cluster: the view that has its Nodes, if any.
  v1::Counts counts;
  std::string role;
  VersionFacts versions;
  TimingFacts timing;

  // These describe one pool, and are not merged.
  CapacityFacts capacity;
  std::optional<v1::Lag> lag;  // Set by ObserveLag(), as are the next two.
  std::optional<LagState> lag_state;
  bool lag_unknown = false;
  std::optional<std::string> provider_state;  // Replaces PoolState.provider.
  // All its machines also belong to other pools, so lists and selectors skip it.
  bool listed_elsewhere = false;

 private:
  Finding& FindOrAdd(const Code& code, std::string text, bool about_machines);
};

}  // namespace rollcall
