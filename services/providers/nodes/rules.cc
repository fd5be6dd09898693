#include "services/providers/nodes/rules.h"

#include <algorithm>

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>

#include "services/common/version.h"
#include "services/providers/common/lag.h"
#include "services/providers/common/node.h"
#include "services/providers/common/node_tables.h"
#include "services/providers/common/plain_nodes.h"
#include "services/providers/common/providers.h"

namespace rollcall::nodes {
namespace {

// An outdated Node takes two steps: it is cordoned, and then it is removed or updated. Other Nodes
// count only once none is outdated, so that an autoscaler's changes do not look like progress.
int RemainingWork(const Findings& findings) {
  int outdated_steps = 0;
  int unready = 0;
  for (const MachineFinding& machine : findings.machines) {
    if (!machine.up_to_date) outdated_steps += machine.IsLeaving() ? 1 : 2;
    if (machine.stage != v1::Machine::READY) ++unready;
  }
  // Any outdated Node is more work than any number of unready ones.
  constexpr int kAboveAnyGroupSize = 1'000'000;
  return outdated_steps > 0 ? kAboveAnyGroupSize + outdated_steps : unready;
}

int64_t NewestTimestamp(const Findings& findings) {
  int64_t newest = 0;
  for (const MachineFinding& machine : findings.machines) {
    newest = std::max({newest, machine.record->created(),
                       absl::ToUnixSeconds(machine.since.value_or(absl::UnixEpoch()))});
  }
  return newest;
}

// A group has no desired size to measure progress against. It progresses when its remaining work
// shrinks, and when it gains a surge Node, up to one for each outdated Node.
void TrackProgress(View& view, const Object& group, Findings& findings) {
  GroupMemory memory;
  if (!memory.ParseFromString(view.PoolStateOf(group).provider())) memory.Clear();
  const int work = RemainingWork(findings);
  const int done = findings.counts.up_to_date_and_ready();
  const int surge = std::min(done - memory.done(), findings.counts.outdated());
  const int64_t now = absl::ToUnixSeconds(view.now());
  if (memory.progressed_at() == 0) {
    memory.set_progressed_at(
        std::clamp<int64_t>(NewestTimestamp(findings), 1, std::max<int64_t>(now, 1)));
  } else if (work < memory.work() || (work == memory.work() && surge > memory.surge())) {
    memory.set_progressed_at(now);
  }
  if (work != memory.work()) memory.set_done(done);
  memory.set_surge(work != memory.work() ? 0 : std::max(surge, memory.surge()));
  memory.set_work(work);
  findings.provider_state = memory.SerializeAsString();
  findings.timing.progressed_at = absl::FromUnixSeconds(memory.progressed_at());
}

void CheckLag(View& view, const Object& group, Findings& findings) {
  ObserveLag(view, group, {}, findings);
  if (!findings.lag) return;
  const bool any_upgraded = absl::c_any_of(findings.machines, [&](const MachineFinding& machine) {
    return !OlderVersion(machine.version, findings.versions.control_plane);
  });
  findings.lag->set_cause(any_upgraded ? "only some of its Nodes have been upgraded"
                                       : "none of its Nodes has been upgraded");
}

// Whether the group is behind its control plane, with no sign that anything is upgrading it.
bool IsIdleAndBehind(const View::Objects& members, const Findings& findings) {
  return !members.empty() && absl::c_all_of(members, [&](const Object* node) {
    const auto& state = node->As<Node>();
    return OlderVersion(state.kubelet_version(), findings.versions.control_plane) &&
           MinorOf(state.kubelet_version()) == MinorOf(members[0]->As<Node>().kubelet_version()) &&
           (!state.cordoned() || HasTaint(*node, kScaleDownTaint)) &&
           ReplacementMarkOf(*node).empty();
  });
}

}  // namespace

Findings JudgeNode(View& view, const Object& node) {
  return JudgePlainNodes(view, {&node}, view.requested_version());
}

Findings JudgeGroup(View& view, const Object& group) {
  const View::Objects all = view.OwnedBy(kNode, group);
  View::Objects members = all;
  std::erase_if(members,
                [&view](const Object* node) { return view.providers().OwnsNode(view, *node); });
  const bool listed_elsewhere = members.empty();
  if (listed_elsewhere) members = all;

  Findings findings = JudgePlainNodes(view, members, view.requested_version());
  if (all.empty())
    findings.Add(codes::kNotFound, absl::StrCat(ShortName(group.record()), " has no Nodes"));
  findings.listed_elsewhere = listed_elsewhere;
  if (!findings.machines.empty() && absl::c_all_of(findings.machines, [&](const MachineFinding& m) {
        return m.size == findings.machines[0].size;
      })) {
    findings.capacity.size = std::string(findings.machines[0].size);
  }
  findings.timing.spec_revision = absl::c_accumulate(findings.versions.control_plane, 0);
  findings.timing.images = ImageHashesOf(members);
  TrackProgress(view, group, findings);
  CheckLag(view, group, findings);
  if (findings.Has(codes::kMachinesOutdated) && IsIdleAndBehind(members, findings)) {
    findings
        .Add(codes::kUpgradeNotStarted,
             absl::StrCat(ShortName(group.record()),
                          " is behind its control plane, and nothing is upgrading it"))
        .About(group.record())
        .Hint("start the pool's upgrade in its cloud");
    findings.timing.operation = v1::Rollout::KIND_UNSPECIFIED;
  }
  return findings;
}

}  // namespace rollcall::nodes
