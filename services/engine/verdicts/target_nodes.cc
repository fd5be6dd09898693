#include "services/engine/verdicts/target_nodes.h"

#include <absl/algorithm/container.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>

#include "services/providers/common/workload.h"

namespace rollcall {

TargetNodes TargetNodes::Of(View& view, const Object& object, const Findings& findings) {
  View* linked =
      IsFleetCluster(object.record()) ? findings.node_view : view.NodeSourceOf(object).view;
  TargetNodes target{.cluster = linked != nullptr ? *linked : view};
  absl::flat_hash_set<const Object*> seen = {nullptr};
  for (const MachineFinding& machine : findings.machines) {
    if (seen.insert(machine.node_object).second) target.nodes.push_back(machine.node_object);
  }
  absl::c_copy_if(findings.other_nodes, std::back_inserter(target.nodes),
                  [&seen](const Object* node) { return seen.insert(node).second; });

  // Where other Nodes are visible, a machine that has lost its Node is not READY.
  const auto hides_node = [&target](const MachineFinding& machine) {
    return !machine.node.empty() && machine.node_object == nullptr &&
           (machine.stage == v1::Machine::READY || (target.nodes.empty() && !machine.IsLeaving()));
  };
  target.complete = !findings.has_unseen_nodes && absl::c_none_of(findings.machines, hides_node);
  target.shows_workloads = view.MayShowWorkloads(target.cluster, object.record());
  return target;
}

std::optional<Unavailability> WhyUnavailable(const Freshness& freshness,
                                             absl::string_view resource) {
  switch (freshness.status) {
    case Freshness::kCurrent:
    case Freshness::kListing:
    case Freshness::kNotInstalled:
      return std::nullopt;
    case Freshness::kNotInFile:
      return {
          {absl::StrCat("the input has no ", resource),
           absl::StrCat("add the output of 'kubectl get ",
                        resource == "pods" ? "pods,pdb,deploy,sts,ds" : resource, " -A -o yaml'")}};
    case Freshness::kNotWatched:
      return {{absl::StrCat("the collector does not read ", resource),
               "upgrade the collector, or remove its --without"}};
    case Freshness::kForbidden:
      return {{absl::StrCat("no permission to list ", resource),
               absl::StrCat("grant get, list and watch on ", resource, " in every namespace")}};
    default:
      return {{absl::StrCat(resource, " cannot be read", freshness.problem.empty() ? "" : ": ",
                            freshness.problem),
               "check that the collector can reach the API"}};
  }
}

Unavailability HiddenWorkloads(const View& cluster) {
  const std::string& source = cluster.source_name();
  return {"pods and workloads are shown only to a reader of all of source " + source,
          "ask about the target with a token that has the scope " + source};
}

Freshness DemandPods(View& cluster, Kind kind, absl::string_view ns, absl::string_view subset) {
  if (!cluster.is_from_file()) return cluster.Demand(kind, ns, subset);
  Freshness all = cluster.PeekFreshness(workloads::kEveryPod, "");
  // An export has the pods that blocked a drain.
  const bool is_for_drain = kind == workloads::kBoundPod && subset == workloads::kDrainingNodes;
  return all.status == Freshness::kNotInFile && is_for_drain ? cluster.PeekFreshness(kind, "")
                                                             : all;
}

}  // namespace rollcall
