#include "services/engine/rollouts/causes.h"

#include <absl/algorithm/container.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/providers/common/workload.h"

namespace rollcall {
namespace {

// Each cause is stored with every verdict while it lasts. Further machines get only its code.
constexpr int kMaxDescribedMachines = 100;
constexpr size_t kMaxDescriptionBytes = 240;

// The ordinary steps of a machine that enters or leaves service. A cordon is how a drain shows.
constexpr const Code* kSteps[] = {&codes::kMachineProvisioning, &codes::kMachineJoining,
                                  &codes::kMachineUpdating, &codes::kMachineDeleting,
                                  &codes::kNodeCordoned};

v1::Cause NewCause(const Code& code, absl::string_view description,
                   absl::string_view subject = "") {
  v1::Cause cause;
  cause.set_code(std::string(code.name));
  cause.set_description(Excerpt(description, kMaxDescriptionBytes));
  cause.set_subject(Excerpt(subject, kMaxDescriptionBytes));
  return cause;
}

// The text between the first `before` and the next `after`, or else empty.
absl::string_view Between(absl::string_view text, absl::string_view before,
                          absl::string_view after) {
  const size_t start = text.find(before);
  if (start == absl::string_view::npos) return "";
  text.remove_prefix(start + before.size());
  const size_t end = text.find(after);
  return end == absl::string_view::npos ? "" : text.substr(0, end);
}

// Cluster API writes "Pod NS/NAME: " or "Pods NS/A, NS/B: " before the API server's refusal, which
// may name the budget. Any other controller's message is kept as it is.
v1::Cause CauseOfRefusal(absl::string_view line) {
  const bool several = absl::StartsWith(line, "Pods ");
  const absl::string_view pods = Between(line, several ? "Pods " : "Pod ", ": ");
  const absl::string_view budget = Between(line, "The disruption budget ", " ");
  if (!absl::StartsWith(line, "Pod") || !absl::StrContains(pods, '/') || budget.empty())
    return NewCause(codes::kBudgetAllowsNone, line);
  const std::string subject = absl::StrCat("budget ", pods.substr(0, pods.find('/')), "/", budget);
  return NewCause(codes::kBudgetAllowsNone,
                  absl::StrCat(several ? "pods " : "pod ", pods, ", ", subject), subject);
}

v1::Cause CauseFromQuotes(const Code& code, absl::string_view summary, absl::string_view quotes) {
  std::string first;
  for (absl::string_view line : absl::StrSplit(quotes, '\n', absl::SkipWhitespace())) {
    line = absl::StripPrefix(absl::StripAsciiWhitespace(line), "* ");
    if (IsEvictionRefusal(line)) return CauseOfRefusal(line);
    // A line that ends with a colon introduces the next.
    if (first.empty() || first.back() == ':')
      absl::StrAppend(&first, first.empty() ? "" : " ", line);
  }
  return NewCause(code, absl::StrCat(summary, summary.empty() || first.empty() ? "" : ": ", first));
}

// Pods and volume attachments have their Node's name as their secondary key.
bool IsOnNode(const v1::Record& record) {
  return KindOf(record) == workloads::kBoundPod || KindOf(record) == workloads::kAttachment;
}

// What a drain obstacle holds up on `node`, or on any Node if that is empty.
v1::Cause CauseOfObstacle(const Finding& finding, absl::string_view node) {
  std::vector<std::string> pods;
  std::vector<std::string> budgets;
  for (const v1::Record* record : finding.objects()) {
    if (KindOf(*record) == workloads::kBudget)
      budgets.push_back(workloads::NamespacedName(*record));
    if (KindOf(*record) == workloads::kBoundPod && (node.empty() || record->alias() == node))
      pods.push_back(workloads::NamespacedName(*record));
  }
  if (pods.empty())
    return CauseFromQuotes(finding.code(), "", absl::StrJoin(finding.quotes(), "\n"));
  const std::string held = (pods.size() == 1 ? "pod " : "pods ") + JoinNames(pods);
  if (budgets.empty()) {
    const bool annotated = &finding.code() == &codes::kDoNotDisrupt;
    return NewCause(finding.code(), held + (annotated ? ", do-not-disrupt" : ", not terminating"));
  }
  const std::string subject = (budgets.size() == 1 ? "budget " : "budgets ") + JoinNames(budgets);
  return NewCause(finding.code(), absl::StrCat(held, ", ", subject), subject);
}

bool IsObstacle(const Finding& finding) {
  return absl::c_any_of(finding.objects(), [](const v1::Record* r) { return IsOnNode(*r); });
}

// Gives each machine the cause of the first finding that concerns it.
class CauseAssigner {
 public:
  explicit CauseAssigner(Findings& findings) : is_stalled_(findings.State() == v1::STALLED) {
    for (MachineFinding& machine : findings.machines) {
      if (machine.stage == v1::Machine::READY) continue;
      by_record_[machine.record] = &machine;
      if (!machine.node.empty()) by_node_[machine.node] = &machine;
    }
    for (const Finding& finding : findings.all) {
      if (&finding.code() == &codes::kMachineSlow)
        slow_.insert(finding.objects().begin(), finding.objects().end());
    }
  }

  void AssignObstacle(const Finding& finding) {
    for (const v1::Record* record : finding.objects()) {
      const auto found = IsOnNode(*record) ? by_node_.find(record->alias()) : by_node_.end();
      if (found == by_node_.end()) continue;
      Assign(*found->second, finding, [&] { return CauseOfObstacle(finding, found->first); });
    }
  }

  void AssignOwn(const Finding& finding) {
    const absl::flat_hash_map<const v1::Record*, absl::string_view> quotes(
        finding.machine_quotes().begin(), finding.machine_quotes().end());
    const bool is_step = absl::c_linear_search(kSteps, &finding.code());
    for (const v1::Record* record : finding.objects()) {
      const auto found = by_record_.find(record);
      if (found == by_record_.end()) continue;
      const auto quoted = quotes.find(record);
      const absl::string_view quote = quoted != quotes.end() ? quoted->second : "";
      const bool is_late = is_stalled_ || slow_.contains(record);
      if (is_step && !is_late && !IsEvictionRefusal(quote)) continue;
      Assign(*found->second, finding, [&] {
        if (finding.is_about_machines())
          return CauseFromQuotes(finding.code(), quote.empty() ? finding.text() : "", quote);
        return CauseFromQuotes(finding.code(), finding.text(),
                               absl::StrJoin(finding.quotes(), "\n"));
      });
    }
  }

 private:
  template <typename Describe>
  void Assign(MachineFinding& machine, const Finding& finding, const Describe& describe) {
    if (machine.cause != nullptr) return;
    machine.cause = std::make_shared<const v1::Cause>(
        ++described_ <= kMaxDescribedMachines ? describe() : NewCause(finding.code(), ""));
  }

  bool is_stalled_;
  absl::flat_hash_map<const v1::Record*, MachineFinding*> by_record_;
  absl::flat_hash_map<absl::string_view, MachineFinding*> by_node_;
  absl::flat_hash_set<const v1::Record*> slow_;
  int described_ = 0;
};

}  // namespace

void AssignCauses(Findings& findings) {
  if (findings.counts.ready() == findings.counts.total()) return;
  CauseAssigner assigner(findings);
  std::vector<const Finding*> blockers = findings.Shown();

  std::erase_if(blockers, [](const Finding* finding) {
    return !finding->blocks() || finding->code().Is(Code::kEffect) ||
           &finding->code() == &codes::kNodesDiffer;
  });
  for (const Finding* finding : blockers) assigner.AssignObstacle(*finding);
  for (const Finding* finding : blockers) assigner.AssignOwn(*finding);
}

std::optional<v1::Cause> LeadingCause(const Findings& findings) {
  const std::vector<const Finding*> shown = findings.Shown();
  if (shown.empty() || !shown[0]->blocks()) return std::nullopt;
  const Finding& leading = *shown[0];
  if (IsObstacle(leading)) return CauseOfObstacle(leading, "");
  return CauseFromQuotes(leading.code(), leading.Summary(), absl::StrJoin(leading.quotes(), "\n"));
}

std::string DescribeLoss(const v1::Loss& loss) {
  const std::string stage = absl::AsciiStrToLower(v1::Machine::Stage_Name(loss.stage()));
  std::string text = FormatRoundedDuration(FromProto(loss.duration()));
  if (loss.machine_count() == 0) {
    absl::StrAppend(&text, " lost while ", v1::State_Name(loss.state()));
  } else {
    absl::StrAppend(
        &text, " lost to ",
        loss.machine().empty() ? Pluralize(loss.machine_count(), "other machine") : loss.machine(),
        " (", stage, ")");
  }
  const v1::Cause& cause = loss.cause();
  if (loss.has_cause() && cause.description() != stage)
    absl::StrAppend(&text, ": ", cause.description().empty() ? cause.code() : cause.description());
  return Printable(text);
}

google::protobuf::RepeatedPtrField<v1::Loss> LossesIn(const v1::Timeline& timeline) {
  google::protobuf::RepeatedPtrField<v1::Loss> losses;
  for (const v1::Lane& lane : timeline.machines()) {
    if (!lane.has_lost()) continue;
    v1::Loss& loss = *losses.Add();
    *loss.mutable_duration() = lane.lost();
    loss.set_machine(lane.machine().name());
    loss.set_machine_count(1);
    loss.set_stage(lane.lost_in());
  }
  absl::c_stable_sort(losses, [](const v1::Loss& a, const v1::Loss& b) {
    return FromProto(a.duration()) > FromProto(b.duration());
  });
  return losses;
}

v1::Cause NeverJoinedCause() {
  return NewCause(codes::kMachinesNotJoining, "removed without joining");
}

bool IsSameCause(const v1::Cause& a, const v1::Cause& b) {
  return a.code() == b.code() && a.subject() == b.subject();
}

bool IsRemoval(const v1::Cause& cause) { return cause.code() == codes::kMachineDeleting.name; }

bool IsLateStep(const v1::Cause& cause) {
  return absl::c_any_of(kSteps, [&cause](const Code* code) { return code->name == cause.code(); });
}

}  // namespace rollcall
