#include "services/providers/common/daemon_pods.h"

#include <absl/algorithm/container.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "services/common/text.h"
#include "services/providers/common/node.h"
#include "services/providers/common/reports.h"
#include "services/providers/common/workload.h"

namespace rollcall::workloads {
namespace {

bool Satisfies(const v1::Record& node, const DaemonSet::Requirement& requirement) {
  const std::string* value =
      requirement.is_field() ? &node.name() : FindLabel(node, requirement.key());
  const std::string& operation = requirement.operation();
  if (value == nullptr) return operation == "NotIn" || operation == "DoesNotExist";
  if (operation == "In" || operation == "NotIn")
    return absl::c_linear_search(requirement.values(), *value) == (operation == "In");
  int64_t number = 0;
  int64_t bound = 0;
  if (requirement.values_size() == 1 && absl::SimpleAtoi(*value, &number) &&
      absl::SimpleAtoi(requirement.values(0), &bound))
    return (operation == "Gt" && number > bound) || (operation == "Lt" && number < bound);
  return operation == "Exists";
}

bool Tolerates(const DaemonSet& daemon_set, const nodes::Taint& taint) {
  return taint.effect() == "PreferNoSchedule" ||
         absl::c_any_of(daemon_set.tolerations(), [&taint](const DaemonSet::Toleration& each) {
           return (each.effect().empty() || each.effect() == taint.effect()) &&
                  (each.key().empty() || each.key() == taint.key()) &&
                  (each.any_value() || each.value() == taint.value());
         });
}

// Tells which pods were made from the current template. After a rollback, the pods that survived
// are current but have an old generation. Only their revision or the status shows that.
class CurrentTemplate {
 public:
  CurrentTemplate(View& view, const Object& daemon_set) {
    const auto& state = daemon_set.As<DaemonSet>();
    generation_ = state.template_generation();
    all_updated_ = state.rollout().observed_generation() >= daemon_set->generation() &&
                   state.rollout().updated() >= state.rollout().desired();
    // Each Node can be a target of its own, so avoid a search through all the pods that finds none.
    if (state.rollout().updated() == 0) return;
    const Object* current =
        view.PeekAtAny(keys::OwnedBy(kDaemonPod, daemon_set->uid()),
                       [this](const Object& pod) { return HasGeneration(pod); });
    if (current != nullptr) revision_ = LabelOf(current->record(), kRevisionLabel);
  }

  bool Made(const Object& pod) const {
    if (HasGeneration(pod)) return true;
    return revision_.empty() ? all_updated_ : LabelOf(pod.record(), kRevisionLabel) == revision_;
  }

 private:
  bool HasGeneration(const Object& pod) const {
    return !generation_.empty() && LabelOf(pod.record(), kTemplateGenerationLabel) == generation_;
  }

  absl::string_view generation_;
  absl::string_view revision_;
  bool all_updated_ = false;
};

}  // namespace

bool ShouldRunOn(const Object& daemon_set, const Object& node) {
  const auto& state = daemon_set.As<DaemonSet>();
  const auto matches = [&node](const DaemonSet::Term& term) {
    return absl::c_all_of(term.requirements(),
                          [&node](const auto& each) { return Satisfies(node.record(), each); });
  };
  const bool has_affinity =
      state.affinity().empty() || absl::c_any_of(state.affinity(), [&](const auto& term) {
        return !term.requirements().empty() && matches(term);
      });
  return has_affinity && matches(state.required()) &&
         absl::c_all_of(node.As<nodes::Node>().all_taints(),
                        [&state](const nodes::Taint& taint) { return Tolerates(state, taint); });
}

void CheckDaemonPods(View& view, const Object& daemon_set, const View::Objects& nodes,
                     Findings& findings) {
  const v1::Record& record = daemon_set.record();
  const std::string name = ShortName(record.kind(), NamespacedName(record));
  const auto& state = daemon_set.As<DaemonSet>();
  if (state.rollout().observed_generation() < record.generation())
    ReportGenerationNotObserved(record, state.rollout().observed_generation(), findings);

  const CurrentTemplate current(view, daemon_set);
  // With a surge, a Node has two pods. The one that is nearer to done counts.
  const auto rank = [&current](const Object* pod) {
    return std::pair(current.Made(*pod), pod->As<Pod>().ready());
  };
  const auto pod_on = [&](const std::string& node) {
    const Object* best = nullptr;
    for (const Object* pod :
         view.PeekAt(keys::BySecondaryKey(kDaemonPod, absl::StrCat(record.uid(), "/", node)))) {
      if ((*pod)->deleting_since() == 0 && (best == nullptr || rank(best) < rank(pod))) best = pod;
    }
    return best;
  };

  bool applies = false;
  for (const Object* node : nodes) {
    if (!ShouldRunOn(daemon_set, *node)) continue;
    applies = true;
    const Object* pod = pod_on((*node)->name());
    if (pod != nullptr && rank(pod) == std::pair(true, true)) continue;
    const char* problem = pod == nullptr ? "missing a pod of "
                                         : (current.Made(*pod) ? "running an unready pod of "
                                                               : "running an outdated pod of ");
    Finding& finding =
        findings.AddAboutMachine(codes::kDaemonPodNotReady, node->record(), problem + name);
    finding.Hint(absl::StrCat("kubectl get pods -o wide -n ", ShellQuote(record.namespace_()),
                              " -l ", ShellQuote(state.selector())));
    if (pod != nullptr && !pod->As<Pod>().waiting().empty())
      finding.Quote(absl::StrCat((*pod)->name(), ": ", pod->As<Pod>().waiting()));
  }
  if (applies || nodes.empty()) return;
  findings.Add(codes::kConditionUnused, name + " should run on none of these Nodes")
      .About(record)
      .Hint("check its node selector, affinity and tolerations");
}

}  // namespace rollcall::workloads
