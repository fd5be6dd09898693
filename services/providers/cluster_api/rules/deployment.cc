// The rules for MachineDeployments and MachineSets.

#include <tuple>

#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "services/common/text.h"
#include "services/common/version.h"
#include "services/providers/cluster_api/rules/rules.h"

namespace rollcall::cluster_api {
namespace {

// Returns why machines created from `actual` must be replaced to match `target`, or empty if they
// need not be. Versions are compared as text, because any textual change triggers a rollout.
std::string TemplateDifference(const Template& actual, const Template& target) {
  if (absl::StripPrefix(actual.version(), "v") != absl::StripPrefix(target.version(), "v")) {
    return actual.version().empty() ? "no version" : actual.version();
  }
  if (actual.infrastructure() != target.infrastructure())
    return "an earlier infrastructure template";
  if (actual.bootstrap() != target.bootstrap() ||
      actual.bootstrap_secret() != target.bootstrap_secret()) {
    return "an earlier bootstrap template";
  }
  return actual.zone() == target.zone() ? "" : "another failure domain";
}

std::string WhySetIsOutdated(PoolContext& context, const Object& set) {
  std::string difference = TemplateDifference(set.As<Pool>().template_(), context.pool.template_());
  if (difference.empty() && PredatesForcedRollout(context, set->created())) {
    return "made before the forced rollout";
  }
  return difference;
}

// Picks the current MachineSet as the controller does. After a rollback, it need not be the newest
// set or the one with the highest revision.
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
  const std::string& set_version = set.template_().version();
  if (outdated_because.empty() && !version.empty() && !set_version.empty() &&
      !SameSpecVersion(version, set_version)) {
    outdated_because = version;
  }
  return {&machine, std::move(outdated_because)};
}

// Reports pending MachineSet creation or scaling, which the Machines do not show yet.
void CheckSets(PoolContext& context, const View::Objects& sets, const Object* current) {
  Findings& findings = context.findings;
  const int desired = context.pool.desired();
  if (current == nullptr && desired > 0) {
    findings.timing.awaiting_controller = true;
    findings
        .Add(codes::kMachineSetPending,
             absl::StrCat(context.name(), " has no MachineSet for its current template yet"))
        .About(context.record());
  }

  for (const Object* set : sets) {
    const int expected = set == current ? desired : 0;
    const Pool& state = set->As<Pool>();
    if (!state.has_desired() || state.desired() == expected) continue;
    ExplainedByMachines(findings.Add(codes::kMachineSetPending,
                                     absl::StrCat(ShortName(set->record()), " wants ",
                                                  Pluralize(state.desired(), "machine"),
                                                  ", and has yet to be scaled to ", expected)))
        .About(set->record());
  }
}

// With background deletion, a MachineSet disappears before its Machines do. They keep the label
// that names their MachineDeployment.
View::Objects MachinesOfDeletedSets(PoolContext& context, const View::Objects& sets) {
  const v1::Record& record = context.record();
  static_assert(kDeploymentNameLabel == keys::kIndexedLabel);
  View::Objects machines =
      context.view.WithIndexedLabel(kMachine, record.namespace_(), record.name());
  std::erase_if(machines, [&](const Object* machine) {
    const v1::Record& m = machine->record();
    const auto is_owner = [&m](const Object* set) { return (*set)->uid() == m.owner().uid(); };
    return absl::c_any_of(sets, is_owner) || m.cluster() != record.cluster() ||
           OwnerKind(m) != kMachineSet ||
           context.view.FindByUid(kMachineSet, m.namespace_(), m.owner().uid()) != nullptr;
  });
  return machines;
}

// The controllers put the deployment's name on its MachineSets and their Machines. One that they
// have just adopted may lack the label, and is listed too, or may still have another pool's.
void NarrowConfirmation(PoolContext& context, Kind kind, const View::Objects& members) {
  const v1::Record& record = context.record();
  const auto has_other_label = [&record](const Object* member) {
    const std::string* label = FindLabel(member->record(), kDeploymentNameLabel);
    return label != nullptr && *label != record.name();
  };
  if (absl::c_any_of(members, has_other_label)) return;
  context.view.NarrowConfirmation(context.object, {.group = std::string(kind.group),
                                                   .kind = std::string(kind.name),
                                                   .ns = record.namespace_(),
                                                   .label_value = record.name()});
}

void ReportOnDelete(PoolContext& context) {
  Findings& findings = context.findings;
  const v1::Counts& counts = findings.counts;
  // The pool is still progressing while a machine is being deleted or its replacement is starting.
  const bool idle = counts.deleting() == 0 && counts.total() >= counts.desired() &&
                    counts.up_to_date_and_ready() == counts.up_to_date();
  if (!context.pool.on_delete() || !idle) return;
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
  if (JudgeByStatusIfMissing(context, kMachine) || JudgeByStatusIfMissing(context, kMachineSet))
    return;
  // Record a dependency on Machines, so that there is no verdict until they have been listed, even
  // if there is no MachineSet.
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
  for (const Object* machine : MachinesOfDeletedSets(context, sets))
    members.push_back({machine, "its MachineSet is gone"});
  InspectMembers(context, std::move(members));
  if (current != nullptr && current->As<Pool>().has_failure()) {
    ReportFailure(current->record(), current->As<Pool>().failure(), context.findings);
  }
  CheckSize(context, current != nullptr ? &current->As<Pool>() : nullptr);
  CheckSets(context, sets, current);
  CheckCounters(context, machines);
  ReportOnDelete(context);
  // A preflight check reads the cluster's other pools too.
  if (!view.preflight()) {
    const v1::Record& record = context.record();
    NarrowConfirmation(context, kMachine, machines);
    NarrowConfirmation(context, kMachineSet, sets);
    view.NarrowConfirmation(context.object, {.group = record.group(),
                                             .kind = record.kind(),
                                             .ns = record.namespace_(),
                                             .name = record.name()});
  }

  // A MachineDeployment copies its paused annotation to its MachineSets, so do not report both.
  for (const Object* set : sets) {
    if (set->As<Pool>().paused() && !context.pool.paused())
      ReportPauseAnnotation(set->record(), context.findings);
  }
}

void InspectSet(PoolContext& context) {
  const View::Objects machines = context.view.OwnedBy(kMachine, context.object);
  if (JudgeByStatusIfMissing(context, kMachine)) return;
  std::vector<Member> members;
  // A MachineSet does not replace Machines when its template changes, so none counts as outdated.
  for (const Object* machine : machines) members.push_back({machine});
  InspectMembers(context, std::move(members));
  CheckSize(context, &context.pool);
  CheckCounters(context, machines);
}

}  // namespace rollcall::cluster_api
