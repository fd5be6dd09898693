#include "services/engine/rollouts/scaling.h"

#include <absl/algorithm/container.h>

#include "services/providers/common/node.h"

namespace rollcall {
namespace {

constexpr absl::Duration kMaxTimeToJoin = absl::Minutes(15);
// A kubelet registers its Node as not ready. Its clock may differ from the API server's.
constexpr absl::Duration kMaxRegistrationDelay = absl::Minutes(1);

bool HasUnreadyNode(const MachineFinding& machine) {
  return machine.node_object != nullptr && !machine.node_object->As<nodes::Node>().ready();
}

bool HasJoiningNode(const MachineFinding& machine, absl::Time now) {
  if (!HasUnreadyNode(machine)) return false;
  const absl::Time created = absl::FromUnixSeconds((*machine.node_object)->created());
  const absl::Time since = absl::FromUnixSeconds(machine.node_object->As<nodes::Node>().since());
  return since < created + kMaxRegistrationDelay && now < created + kMaxTimeToJoin;
}

bool AreOnlyJoiningNodesUnready(const Findings& findings, absl::Time now) {
  bool any = false;
  for (const MachineFinding& machine : findings.machines) {
    if (HasJoiningNode(machine, now)) {
      any = true;
    } else if (machine.stage == v1::Machine::UNHEALTHY ||
               (HasUnreadyNode(machine) && !machine.IsLeaving())) {
      return false;
    }
  }
  return any;
}

}  // namespace

bool IsControllerLag(const Code& code) {
  return &code == &codes::kGenerationNotObserved || &code == &codes::kStatusDisagrees;
}

bool IsScaling(const Code& code, const Findings& ready, bool was_empty, absl::Time now) {
  const v1::Counts& counts = ready.counts;
  const bool is_emptying = counts.total() > 0 && counts.total() == counts.deleting() &&
                           !ready.Has(codes::kMachinesMissing);
  // A pool that has lost all its machines is not scaling.
  if (counts.ready() == 0 && counts.desired() > 0 && !was_empty && !is_emptying) return false;
  if (code.Is(Code::kChurn)) return true;
  if (&code == &codes::kNodeNotReady) return AreOnlyJoiningNodesUnready(ready, now);
  if (IsControllerLag(code)) {
    return absl::c_any_of(ready.all, [](const Finding& finding) {
      return finding.blocks() && (finding.code().Is(Code::kChurn) || finding.is_resize());
    });
  }
  return absl::c_all_of(ready.all, [&code](const Finding& finding) {
    return &finding.code() != &code || finding.is_resize();
  });
}

}  // namespace rollcall
