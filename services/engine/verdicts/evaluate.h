#pragma once

#include "services/engine/verdicts/requirements.h"

namespace rollcall {

struct Evaluation {
  v1::Verdict verdict;
  PoolState memory;       // To be kept with the pool, and handed to its next judgement.
  std::vector<Key> keys;  // What was read.
  std::map<std::string, std::set<Scope>> scopes;  // The same, by source.
  absl::Duration settle_time;
  std::vector<MachineFinding> machines;  // They point into the fleet.
  std::vector<v1::Rollout> rollouts;     // What the log must hear of, with `memory`.
  absl::Time recheck_at;  // When the verdict may change although nothing that was read has.
};

// A single look lists the machines, and warns of what only waiting could show. The look that is
// stored follows the pool's rollout, and the others take that from its memory.
enum class Detail { kSummary, kWithMachines, kStored };

// The verdict on one object: a pure function of the source's records and memories, the demands and
// the view's time. Serves the service, direct mode, files and replay alike.
Evaluation Evaluate(const Providers& providers, View view, const Object& object,
                    const Requirements& requirements, Detail detail);

// Whether an object that no longer exists has taken its machines with it. If it was never seen,
// `departed` has no uid.
Evaluation EvaluateDeleted(const Providers& providers, View view, const v1::Record& departed,
                           const Requirements& requirements);

// Puts a verdict's machines in their order.
void SortMachines(v1::Verdict& verdict);

// A verdict made of findings alone.
v1::Verdict MakeVerdict(v1::ObjectRef object, const Findings& findings);

// Whether the verdict is UNKNOWN because a first list is under way.
bool IsStillListing(const v1::Verdict& verdict);

// Equal for verdicts that say the same, whatever the age of their evidence.
size_t Fingerprint(const v1::Verdict& verdict);

}  // namespace rollcall
