#include "services/engine/verdicts/drains.h"

#include <absl/algorithm/container.h>
#include <absl/container/flat_hash_set.h>

#include "services/engine/verdicts/target_nodes.h"
#include "services/providers/common/drain.h"
#include "services/providers/common/workload.h"

namespace rollcall {
namespace {

// No verdict waits for an explanation.
std::optional<Unavailability> WhyNotRead(const Freshness& freshness, absl::string_view resource) {
  if (freshness.status != Freshness::kListing) return WhyUnavailable(freshness, resource);
  return {{absl::StrCat("the ", resource, " are still being listed"), "ask again in a moment"}};
}

// Returns whether the pods can be read.
bool WarnOfMissingEvidence(const TargetNodes& target, Findings& findings) {
  const auto warn = [&findings](const char* what, const std::optional<Unavailability>& why) {
    if (why) {
      findings.Add(codes::kDrainNotInspected, absl::StrCat(what, " not checked: ", why->cause))
          .Hint(why->hint);
    }
    return why.has_value();
  };
  View& cluster = target.cluster;
  if (warn("the pods that may block a drain were",
           target.shows_workloads ? WhyNotRead(DemandPods(cluster, workloads::kBoundPod, "",
                                                          workloads::kDrainingNodes),
                                               "pods")
                                  : HiddenWorkloads(cluster)))
    return false;
  warn("disruption budgets were",
       WhyNotRead(cluster.PeekFreshness(workloads::kBudget, ""), "poddisruptionbudgets"));
  // Most clusters have no attachment to save.
  if (!cluster.is_from_file())
    warn("volumes were",
         WhyNotRead(cluster.PeekFreshness(workloads::kAttachment, ""), "volumeattachments"));
  if (!cluster.WatchesAllNamespaces(workloads::kBudget))
    warn("some pods were", {{"the collector watches only some namespaces", "run it without -n"}});
  return true;
}

}  // namespace

void ExplainDrains(View& view, const Object& object, Findings& findings) {
  // Each Node, and the record by which a finding would refer to it.
  std::vector<std::pair<const Object*, const v1::Record*>> due;
  for (const MachineFinding& machine : findings.machines) {
    if (machine.node_object != nullptr && workloads::IsDueForDrain(*machine.node_object))
      due.emplace_back(machine.node_object, machine.record);
  }
  for (const Object* node : findings.other_nodes) {
    if (workloads::IsDueForDrain(*node)) due.emplace_back(node, &node->record());
  }
  const v1::State state = findings.State();
  if (due.empty() || state == v1::UNKNOWN) return;
  const TargetNodes target = TargetNodes::Of(view, object, findings);
  // Where a controller has named the cause, nothing is missing.
  Findings unreported;
  const bool has_cause =
      absl::c_any_of(findings.all, [](const Finding& f) { return f.eviction_refused(); });
  if (!WarnOfMissingEvidence(target, has_cause ? unreported : findings)) return;

  absl::flat_hash_set<const v1::Record*> blocking;
  for (const Finding& finding : findings.all) {
    if (finding.blocks()) blocking.insert(finding.objects().begin(), finding.objects().end());
  }
  for (const bool blocks : {false, true}) {
    View::Objects nodes;
    for (const auto& [node, record] : due) {
      if (blocking.contains(record) == blocks) nodes.push_back(node);
    }
    Findings causes;
    workloads::ReportDrainObstacles(target.cluster, nodes, causes);
    findings.RecheckAt(causes.timing.recheck_at);
    for (Finding& cause : causes.all) {
      if (blocks && cause.blocks()) {
        cause.SetState(state);
      } else {
        cause.set_blocks(false);
      }
    }
    // They are the root causes, so they come first.
    findings.all.insert(findings.all.begin(), causes.all.begin(), causes.all.end());
  }
}

}  // namespace rollcall
