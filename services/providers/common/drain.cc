#include "services/providers/common/drain.h"

#include <map>

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/providers/common/eviction.h"
#include "services/providers/common/node.h"
#include "services/providers/common/node_tables.h"
#include "services/providers/common/providers.h"

namespace rollcall::workloads {
namespace {

// Further causes with the same code share one finding.
constexpr int kMaxFindingsPerCode = 20;
// How long after its grace period a pod may take to go, and a volume to detach.
constexpr absl::Duration kUsualDelay = absl::Minutes(1);

bool IsKarpenterNode(const Object& node) {
  return FindLabel(node.record(), "karpenter.sh/nodepool") != nullptr;
}

// Whether the Node's drain evicts the pod. Only Karpenter evicts the pods of DaemonSets.
bool IsEvicted(const Object& pod, const Object& node) {
  if (pod.As<Pod>().mirror()) return false;
  if (IsKarpenterNode(node)) return !pod.As<Pod>().tolerates_disruption();
  const bool is_skipped =
      absl::EqualsIgnoreCase(LabelOf(pod.record(), "cluster.x-k8s.io/drain"), "skip") &&
      FindAnnotation(node.record(), nodes::kClusterApiMachineAnnotation) != nullptr;
  return pod->owner().kind() != kDaemonSet.name && !is_skipped;
}

bool IsRunning(const Object& pod) {
  return !pod.As<Pod>().finished() && pod->deleting_since() == 0;
}

View::Objects PodsOn(View& view, const Object& node) {
  return view.PeekAt(keys::BySecondaryKey(kBoundPod, node->name()));
}

// What a finding says about the pods that share a cause.
struct Cause {
  const Code* code = nullptr;
  std::string predicate;  // Follows "pod shop/cart-0" and "3 pods (...)" alike.
  std::string detail;
  std::string hint;
  View::Objects objects;  // Besides the pods.
  bool is_warning = false;
};

// Groups pods by cause.
class PodGroups {
 public:
  void Add(const Object& pod, Cause cause) {
    Group& group = groups_[{cause.code->name, cause.predicate}];
    if (group.pods.empty()) group.cause = std::move(cause);
    group.pods.push_back(&pod);
  }

  void Report(Findings& findings) const {
    std::map<std::pair<const Code*, bool>, int> reported;
    std::map<std::pair<absl::string_view, bool>, Group> rest;
    for (const auto& [key, group] : groups_) {
      const Cause& cause = group.cause;
      if (++reported[{cause.code, cause.is_warning}] <= kMaxFindingsPerCode) {
        ReportGroup(group, findings);
        continue;
      }
      Group& others = rest[{cause.code->name, cause.is_warning}];
      others.cause = {.code = cause.code,
                      .predicate = "with a cause like those above",
                      .is_warning = cause.is_warning};
      others.pods.insert(others.pods.end(), group.pods.begin(), group.pods.end());
    }
    for (const auto& [key, group] : rest) ReportGroup(group, findings);
  }

 private:
  struct Group {
    Cause cause;
    View::Objects pods;
  };

  static void ReportGroup(const Group& group, Findings& findings) {
    const auto& [cause, pods] = group;
    std::vector<std::string> names;
    for (size_t i = 0; i < pods.size() && i < 4; ++i)
      names.push_back(NamespacedName(pods[i]->record()));
    const std::string subject =
        pods.size() == 1 ? absl::StrCat("pod ", names[0], " on ", pods[0]->As<Pod>().node())
                         : absl::StrCat(pods.size(), " pods (", JoinNames(names, pods.size()), ")");
    Finding& finding = findings.Add(*cause.code, absl::StrCat(subject, " ", cause.predicate));
    finding.Quote(cause.detail).Hint(cause.hint);
    if (cause.is_warning) finding.set_blocks(false);
    if (cause.code->Is(Code::kRefusedEviction)) finding.MarkEvictionRefused();
    for (const Object* object : cause.objects) finding.About(object->record());
    for (const Object* pod : pods) finding.About(pod->record());
  }

  std::map<std::pair<absl::string_view, std::string>, Group> groups_;
};

std::string PodCommand(absl::string_view verb, const Object& pod) {
  return absl::StrCat("kubectl ", verb, " ", ShellQuote("pod/" + pod->name()), " -n ",
                      ShellQuote(pod->namespace_()));
}

Cause CauseOfRefusal(const Object& pod, const View::Objects& budgets, Eviction eviction) {
  std::vector<std::string> names;
  for (const Object* budget : budgets) names.push_back(NamespacedName(budget->record()));
  const std::string get = "kubectl get pdb -n " + ShellQuote(pod->namespace_());
  if (eviction == Eviction::kSeveralBudgets) {
    return {&codes::kBudgetsOverlap,
            absl::StrCat("cannot be evicted: budgets ", JoinNames(names), " overlap"),
            "the API server evicts no pod that more than one budget covers",
            get + "  # delete one, or narrow its selector", budgets};
  }

  const auto& budget = budgets[0]->As<Budget>();
  const bool never = eviction == Eviction::kNeverAllowed;
  Cause cause{.code = never ? &codes::kBudgetNeverAllows : &codes::kBudgetAllowsNone,
              .predicate = absl::StrCat("cannot be evicted: budget ", names[0],
                                        never ? " never allows a disruption" : " allows 0 for now"),
              .hint = KubectlCommand("edit", budgets[0]->record()),
              .objects = budgets};
  const std::string numbers = absl::StrCat(
      budget.limit().empty() ? "it has neither minAvailable nor maxUnavailable" : budget.limit(),
      "; ", budget.current_healthy(), " of ", Pluralize(budget.expected_pods(), "pod"),
      " healthy, and ", budget.desired_healthy(), " required");
  if (!budget.sync_error().empty()) {
    cause.detail = "its controller cannot compute it: " + budget.sync_error();
  } else if (!budget.observed()) {
    cause.detail = "its controller has not processed its current spec";
    cause.hint = get;
  } else if (never) {
    cause.detail = numbers;
    cause.hint += "  # or add a replica";
  } else {
    cause.detail = numbers + ", so it allows one when enough are healthy again";
    cause.hint =
        absl::StrCat("kubectl get pods -n ", ShellQuote(pod->namespace_()),
                     budget.selector().empty() ? "" : " -l " + ShellQuote(budget.selector()),
                     "  # fix the unhealthy ones");
    if (!pod.As<Pod>().ready()) cause.hint += ", or set unhealthyPodEvictionPolicy: AlwaysAllow";
  }
  return cause;
}

void CheckTermination(View& view, const Object& pod, PodGroups& groups, Findings& findings) {
  // A pod's deletion timestamp is the end of its grace period.
  const absl::Time overdue_at = absl::FromUnixSeconds(pod->deleting_since()) + kUsualDelay;
  const bool overdue = view.now() >= overdue_at;
  if (!overdue) findings.RecheckAt(overdue_at);
  const auto& finalizers = pod.As<Pod>().finalizers();
  if (!finalizers.empty() && (overdue || !view.preflight())) {
    groups.Add(pod, {&codes::kPodNotTerminating,
                     "cannot finish terminating: held by the finalizer " +
                         absl::StrJoin(finalizers, " and "),
                     "",
                     absl::StrCat("find out why the controller behind ", finalizers[0],
                                  " has not removed it")});
  } else if (overdue) {
    groups.Add(pod, {&codes::kPodNotTerminating, "did not terminate within the grace period", "",
                     PodCommand("describe", pod) + "  # and check its kubelet"});
  }
}

void CheckProtection(View& view, const Object& pod, const Object& node, PodGroups& groups,
                     Findings& findings) {
  const auto& state = pod.As<Pod>();
  const absl::Time until = TimeIfKnown(state.protected_until()).value_or(absl::InfiniteFuture());
  if (!state.has_protected_until() || view.now() >= until) return;
  findings.RecheckAt(until);
  if (!IsKarpenterNode(node)) {
    if (!IsEvicted(pod, node)) return;
    groups.Add(pod,
               {.code = &codes::kDoNotDisrupt,
                .predicate = "will be evicted despite do-not-disrupt, which only Karpenter honours",
                .hint = "protect it with a PodDisruptionBudget",
                .is_warning = true});
    return;
  }
  // A pod that the drain would skip still keeps Karpenter from choosing the Node.
  if (node->deleting_since() != 0 && !IsEvicted(pod, node)) return;
  groups.Add(pod, {&codes::kDoNotDisrupt, "cannot be evicted: annotated do-not-disrupt", "",
                   absl::StrCat(PodCommand("annotate", pod), " ", kDoNotDisrupt,
                                "-  # or wait until it finishes")});
}

void ReportVolumes(View& view, const Object& node, Findings& findings) {
  for (const Object* object : view.PeekAt(keys::BySecondaryKey(kAttachment, node->name()))) {
    const auto& attachment = object->As<Attachment>();
    const absl::Time overdue_at = absl::FromUnixSeconds((*object)->deleting_since()) + kUsualDelay;
    if (attachment.error().empty() && view.now() < overdue_at) {
      findings.RecheckAt(overdue_at);
      continue;
    }
    findings.Add(codes::kVolumeNotDetaching, "a volume will not detach from " + node->name())
        .About(object->record())
        .Since(TimeIfKnown((*object)->deleting_since()))
        .Quote(absl::StrCat("volume ", attachment.volume(), attachment.error().empty() ? "" : ": ",
                            attachment.error()))
        .Hint(KubectlCommand("describe", object->record()));
  }
}

}  // namespace

bool IsDueForDrain(const Object& node) {
  const auto& state = node.As<nodes::Node>();
  const auto begins_drain = [](const std::string& taint) {
    return taint == nodes::kScaleDownTaint || absl::StartsWith(taint, "karpenter.sh/disrupt");
  };
  return state.cordoned() || node->deleting_since() != 0 ||
         absl::c_any_of(state.taints(), begins_drain) || !nodes::ReplacementMarkOf(node).empty();
}

void ReportDrainObstacles(View& view, const View::Objects& nodes, Findings& findings) {
  BudgetIndex index(
      [&view](const std::string& ns) { return view.PeekAt(keys::BySecondaryKey(kBudget, ns)); });
  PodGroups groups;
  for (const Object* node : nodes) {
    for (const Object* pod : PodsOn(view, *node)) {
      if (IsRunning(*pod)) CheckProtection(view, *pod, *node, groups, findings);
      if (!IsEvicted(*pod, *node)) continue;
      if ((*pod)->deleting_since() != 0) CheckTermination(view, *pod, groups, findings);
      const View::Objects budgets = index.Covering(pod->record());
      if (const Eviction eviction = PredictEviction(*pod, budgets); eviction != Eviction::kAllowed)
        groups.Add(*pod, CauseOfRefusal(*pod, budgets, eviction));
    }
    if (view.preflight() && IsKarpenterNode(*node) &&
        AnnotationOf(node->record(), kDoNotDisrupt) == "true") {
      findings.AddAboutMachine(codes::kDoNotDisrupt, node->record(), "annotated do-not-disrupt")
          .Hint(absl::StrCat(KubectlCommand("annotate", node->record()), " ", kDoNotDisrupt, "-"));
    }
  }
  groups.Report(findings);
  for (const Object* node : nodes) ReportVolumes(view, *node, findings);
}

void ReportFragilePods(View& view, const View::Objects& nodes, Findings& findings) {
  PodGroups groups;
  for (const Object* node : nodes) {
    for (const Object* pod : PodsOn(view, *node)) {
      if (!IsRunning(*pod) || !IsEvicted(*pod, *node)) continue;
      if (!(*pod)->has_owner()) {
        groups.Add(*pod, {&codes::kPodWithoutController,
                          "would be lost, with no controller to recreate it", "",
                          "run it through a Deployment or a Job, or delete it yourself"});
        continue;
      }
      const WorkloadRef ref = WorkloadOf(pod->record());
      const Object* workload = view.Peek(ref.kind, (*pod)->namespace_(), ref.name);
      if (workload == nullptr || ref.kind == kDaemonSet ||
          view.providers().ReplicasOf(*workload).value_or(Replicas()).desired != 1)
        continue;
      groups.Add(
          *pod,
          {&codes::kOnlyReplica,
           absl::StrCat("would take ", ShortName(ref.kind.name, NamespacedName(workload->record())),
                        " down, as its only replica"),
           "",
           KubectlCommand("scale", workload->record()) + " --replicas 2  # if it can run two",
           {workload}});
    }
  }
  groups.Report(findings);
}

}  // namespace rollcall::workloads
