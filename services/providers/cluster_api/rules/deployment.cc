// The rules for MachineDeployments and MachineSets.

#include <tuple>

#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "services/common/text.h"
#include "services/common/version.h"
#include "services/providers/cluster_api/rules/rules.h"

namespace rollcall::cluster_api {
namespace {

// Why machines from `made` must be replaced to reach `wanted`; empty if they need not be. Versions
// are compared as text here, because that is what makes the controller roll.
std::string Difference(const Template& made, const Template& wanted) {
  if (absl::StripPrefix(made.version(), "v") != absl::StripPrefix(wanted.version(), "v")) {
    return made.version().empty() ? "no version" : made.version();
  }
  if (made.infrastructure() != wanted.infrastructure()) return "an earlier infrastructure template";
  if (made.bootstrap() != wanted.bootstrap() ||
      made.bootstrap_secret() != wanted.bootstrap_secret()) {
    return "an earlier bootstrap template";
  }
  return made.zone() == wanted.zone() ? "" : "another failure domain";
}

std::string WhySetIsOutdated(PoolContext& context, const Object& set) {
  std::string difference = Difference(set.As<Pool>().template_(), context.pool.template_());
  if (difference.empty() && PredatesForcedRollout(context, set->created())) {
    return "made before the forced rollout";
  }
  return difference;
}

// The controller's choice: neither the newest nor the highest revision, which a rollback upsets.
const Object* CurrentSet(PoolContext& context, const View::Objects& sets) {
  const auto rank = [](const Object* set) {
    return std::tuple(-set->As<Pool>().desired(), (*set)->created(), (*set)->name());
  };
  const Object* current = nullptr;
  for (const Object* set : sets) {
    if ((*set)->deleting_since() != 0 || !WhySetIsOutdated(context, *set).empty()) continue;
    if (current == nullptr || rank(set) < rank(current)) current = set;
  }
  return current;
}

// A machine that is updated in place joins the new set before it has that set's version.
Member MemberOf(const Object& machine, const Pool& set, std::string outdated_because) {
  const std::string& version = machine.As<Machine>().version();
  const std::string& wanted = set.template_().version();
  if (outdated_because.empty() && !version.empty() && !wanted.empty() &&
      !SameSpecVersion(version, wanted)) {
    outdated_because = version;
  }
  return {&machine, std::move(outdated_because)};
}

// The sets say what is about to happen to machines that look finished.
void CheckSets(PoolContext& context, const View::Objects& sets, const Object* current) {
  Findings& findings = context.findings;
  const int desired = context.pool.desired();
  if (current == nullptr && desired > 0) {
    findings.awaiting_controller = true;
    findings
        .Add(codes::kMachineSetPending,
             absl::StrCat(context.name(), " has no MachineSet for its current template yet"))
        .About(context.record());
  }
  if (findings.Blocked()) return;
  for (const Object* set : sets) {
    const int wanted = set == current ? desired : 0;
    const Pool& state = set->As<Pool>();
    if (!state.has_desired() || state.desired() == wanted) continue;
    findings
        .Add(codes::kMachineSetPending, absl::StrCat(ShortName(set->record()), " wants ",
                                                     Pluralize(state.desired(), "machine"),
                                                     ", and has yet to be scaled to ", wanted))
        .About(set->record());
  }
}

void ReportOnDelete(PoolContext& context) {
  Findings& findings = context.findings;
  const v1::Counts& counts = findings.counts;
  // While a machine is leaving or its replacement arriving, the pool is moving.
  const bool at_rest = counts.deleting() == 0 && counts.total() >= counts.desired() &&
                       counts.up_to_date_and_ready() == counts.up_to_date();
  if (!context.pool.on_delete() || !at_rest) return;
  for (const MachineFinding& machine : findings.machines) {
    if (machine.up_to_date) continue;
    findings
        .Add(codes::kWaitingForManualDeletion,
             absl::StrCat(
                 context.name(),
                 " has the OnDelete strategy: it replaces only machines that someone deletes"))
        .About(context.record())
        .Hint(KubectlCommand("delete", *machine.record));
    return;
  }
}

}  // namespace

void InspectDeployment(PoolContext& context) {
  View& view = context.view;
  const View::Objects sets = view.OwnedBy(kMachineSet, context.object);
  if (JudgeWithout(context, kMachine) || JudgeWithout(context, kMachineSet)) return;
  // Even with no set to own them, there can be no verdict until Machines have been listed.
  view.OwnedBy(kMachine, context.object);

  const Object* current = CurrentSet(context, sets);
  std::vector<Member> members;
  View::Objects machines;
  for (const Object* set : sets) {
    std::string outdated = WhySetIsOutdated(context, *set);
    if (outdated.empty() && set != current) outdated = "in a superseded MachineSet";
    for (const Object* machine : view.OwnedBy(kMachine, *set)) {
      members.push_back(MemberOf(*machine, set->As<Pool>(), outdated));
      machines.push_back(machine);
    }
  }
  // A set that is deleted in the background goes before its machines do.
  for (const auto& gone : view.source().recently_deleted(/*machines=*/false)) {
    if (gone->owner().uid() != context.record().uid() ||
        view.source().FindByUid(gone->uid()) != nullptr)
      continue;
    for (const Object* machine : view.OwnedBy(kMachine, Object(gone))) {
      if ((*machine)->deleting_since() != 0) members.push_back({machine, "its MachineSet is gone"});
    }
  }
  InspectMachines(view, members, context.record().name(), context.findings);
  if (current != nullptr && current->As<Pool>().has_failure()) {
    ReportFailure(current->record(), current->As<Pool>().failure(), context.findings);
  }
  CheckSize(context, current != nullptr ? &current->As<Pool>() : nullptr);
  CheckSets(context, sets, current);
  CheckCounters(context, machines);
  ReportOnDelete(context);
  // A deployment copies its own annotation to its sets.
  for (const Object* set : sets) {
    if (set->As<Pool>().paused() && !context.pool.paused())
      ReportPauseAnnotation(set->record(), context.findings);
  }
}

void InspectSet(PoolContext& context) {
  const View::Objects machines = context.view.OwnedBy(kMachine, context.object);
  if (JudgeWithout(context, kMachine)) return;
  std::vector<Member> members;
  // A set never replaces machines when its template is edited, so none of them is behind it.
  for (const Object* machine : machines) members.push_back({machine});
  InspectMachines(context.view, members, context.record().name(), context.findings);
  CheckSize(context, &context.pool);
  CheckCounters(context, machines);
}

}  // namespace rollcall::cluster_api
