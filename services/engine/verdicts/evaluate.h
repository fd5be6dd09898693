#pragma once

#include "services/engine/verdicts/requirements.h"

namespace rollcall {

// The result of evaluating one object.
struct Evaluation {
  v1::Verdict verdict;
  PoolState pool_state;   // Stored with the pool, as input to its next evaluation.
  std::vector<Key> keys;  // The keys that were read.
  std::map<std::string, std::set<Scope>> scopes;  // The scopes that were read, by source.
  absl::Duration settle_time;
  std::vector<MachineFinding> machines;  // These point into the fleet.
  std::vector<v1::Rollout> rollouts;     // To be committed together with `pool_state`.
  absl::Time recheck_at;                 // When the verdict may change even if no input does.
  // The subsets of pods that it needs and the collector has not been asked for, by source.
  std::map<std::string, std::set<Scope>> unrequested;
  bool awaits_demand = false;          // Some pods that it needs have not been read yet.
  WorkloadBaselineMap workloads_seen;  // See Conditions::Check().
};

// kWithMachines is for a single check: it lists the machines, and warns of changes that only a wait
// could detect. kStored is for the cached verdict. Only it tracks the pool's rollout; the others
// read the rollout from the stored PoolState.
// kPreflight gives the findings of a preflight check in place of the present ones.
enum class Detail { kSummary, kWithMachines, kStored, kPreflight };

// Computes the verdict on one object. It is a pure function of the source's records and pool
// states, the requirements and the view's time, and is shared by the service, direct mode, files
// and replay. `unstored_soak`, if given, is used in place of the stored one.
Evaluation Evaluate(const Providers& providers, View view, const Object& object,
                    const Requirements& requirements, Detail detail,
                    const v1::SoakHistory* unstored_soak = nullptr);

// Computes the verdict on a deleted object, which depends on whether it left orphaned machines. If
// the object was never seen, `deleted` has no uid.
Evaluation EvaluateDeleted(const Providers& providers, View view, const v1::Record& deleted,
                           const Requirements& requirements);

// Sorts a verdict's machines by name, then uid.
void SortMachines(v1::Verdict& verdict);

// Builds a verdict directly from findings.
v1::Verdict MakeVerdict(v1::ObjectRef object, const Findings& findings);

// Whether the verdict is UNKNOWN because an initial list is in progress.
bool IsStillListing(const v1::Verdict& verdict);

// Hash of a verdict's content, ignoring the age of its evidence.
size_t Fingerprint(const v1::Verdict& verdict);

}  // namespace rollcall
