// Finds the pods that are waiting for a pool. All pools share one index of the pending pods.

#include <absl/algorithm/container.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "services/providers/common/node.h"
#include "services/providers/karpenter/rules/rules.h"

namespace rollcall::karpenter {
namespace {

// The time from a pod becoming unschedulable until Karpenter emits an Event for it.
constexpr absl::Duration kBatchWindow = absl::Seconds(15);

struct PodIndex {
  absl::flat_hash_map<std::string, View::Objects> by_candidate_pool;
  // The pods that have no Event yet, each with the time by which it should have one, in that order.
  std::vector<std::pair<absl::Time, const Object*>> undecided;
  bool any_nominated_to_node = false;
};

PodIndex IndexWaitingPods(View& view) {
  PodIndex index;
  const auto add = [&](const Object& pod) {
    const std::optional<WaitingPod> waiting = WaitingPod::Of(view, pod);
    if (!waiting) return false;
    for (const std::string& pool : waiting->CandidatePools(view))
      index.by_candidate_pool[pool].push_back(&pod);
    // Events are required to assign a pod to a pool. This read makes the verdict depend on them
    // even if they are unavailable.
    view.AllBySecondaryKey(kEvent, "", EventKey("Pod", pod->namespace_(), pod->name()));
    index.any_nominated_to_node |= waiting->nominated != nullptr && waiting->Claim(view) == nullptr;
    // A malformed pod affects only the pool that it is assigned to.
    if (!pod->problem().empty()) return false;
    if (const std::optional<absl::Time> since = waiting->Since();
        since && waiting->nominated == nullptr && waiting->failed_scheduling == nullptr)
      index.undecided.emplace_back(*since + kBatchWindow, &pod);
    return true;
  };
  view.Where(kPod, "", add);
  absl::c_sort(index.undecided);
  return index;
}

View::Objects CandidatesFor(const std::string& pool, const PodIndex& index) {
  View::Objects pods;
  for (const std::string& key : {pool, std::string(ClaimPrefixOfPool(pool))}) {
    if (const auto found = index.by_candidate_pool.find(key);
        found != index.by_candidate_pool.end())
      absl::c_copy(found->second, std::back_inserter(pods));
  }
  pods = SortedByName(std::move(pods));
  pods.erase(std::unique(pods.begin(), pods.end()), pods.end());
  return pods;
}

}  // namespace

std::vector<WaitingPod> FindWaitingPods(PoolContext& context) {
  View& view = context.view;
  Findings& findings = context.findings;
  std::vector<WaitingPod> pods;
  if (context.pool.has_replicas()) return pods;  // A static pool does not scale for pods.
  if (view.IsOmitted(kPod) || !view.WatchesAllNamespaces(kPod)) {
    findings
        .Add(codes::kEvidenceLimited, "not all pods were checked, so waiting pods may be missed")
        .Hint(view.IsOmitted(kPod) ? kGetAllCommand : "run the collector without -n");
  }

  const std::shared_ptr<const PodIndex> index = view.Cached(IndexWaitingPods);
  if (index->any_nominated_to_node) view.CountAll(nodes::kNode);  // The index has peeked at them.
  absl::flat_hash_set<const Object*> assigned;
  for (const Object* pod : CandidatesFor(context.object->name(), *index)) {
    const std::optional<WaitingPod> waiting = WaitingPod::Of(view, *pod);
    if (!waiting || !waiting->IsAssignedTo(view, context.object)) continue;
    if (!(*pod)->problem().empty()) view.Use(*pod);
    pods.push_back(*waiting);
    assigned.insert(pod);
  }

  // Karpenter may yet choose this pool for any other pod.
  const auto first_open = absl::c_partition_point(
      index->undecided, [&view](const auto& entry) { return entry.first <= view.now(); });
  const auto next =
      std::find_if(first_open, index->undecided.end(),
                   [&assigned](const auto& entry) { return !assigned.contains(entry.second); });
  if (next != index->undecided.end()) {
    findings.timing.settle_time = kBatchWindow;
    findings.RecheckAt(next->first);
  }
  return pods;
}

}  // namespace rollcall::karpenter
