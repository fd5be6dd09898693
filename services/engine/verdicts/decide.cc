#include "services/engine/verdicts/decide.h"

#include "services/engine/verdicts/stalls.h"

namespace rollcall {

Findings Decide(Findings facts, const Requirements& requirements, View& view,
                const v1::Record& object, const PoolState& pool_state) {
  const bool wants_deletion = requirements.goal == v1::Requirements::GOAL_DELETED;
  // Mark stuck machines as STALLED first, so that they are not waived as ordinary churn.
  if (requirements.goal == v1::Requirements::GOAL_ROLLED_OUT)
    CheckFindingTimers(view.now(), requirements.stall_after, facts);
  requirements.ApplyWaivers(facts);
  if (!wants_deletion || object.deleting_since() != 0)
    CheckProgress(view, object, pool_state, requirements.stall_after, facts);
  if (!wants_deletion && facts.State() != v1::UNKNOWN)
    requirements.CheckExpectations(object, facts);
  requirements.ApplyCodeOverrides(facts);
  return facts;
}

}  // namespace rollcall
