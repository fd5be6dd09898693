// The rule for a MachineSet, and the checks that it shares with the ControlPlaneMachineSet.

#include <absl/algorithm/container.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "services/common/text.h"
#include "services/providers/common/metadata.h"
#include "services/providers/common/node.h"
#include "services/providers/common/reports.h"
#include "services/providers/openshift/rules/rules.h"

namespace rollcall::openshift {
namespace {

constexpr const char* kGetAllCommand =
    "kubectl get machinesets.machine.openshift.io,controlplanemachinesets,"
    "machines.machine.openshift.io,nodes,csr -A -o yaml";

// Compares only fields that no webhook defaults and no operator rewrites. The boot image, for
// example, is rewritten.
std::string DescribeDifference(const Shape& actual, const Shape& desired) {
  const auto differ = [](const std::string& a, const std::string& b) {
    return !a.empty() && !b.empty() && a != b;
  };
  if (differ(actual.size(), desired.size()))
    return absl::StrCat(actual.size(), ", not ", desired.size());
  if (differ(actual.zone(), desired.zone()))
    return absl::StrCat("in ", actual.zone(), ", not ", desired.zone());
  if (actual.size().empty() || desired.size().empty() || actual.spot() == desired.spot()) return "";
  return actual.spot() ? "a spot instance" : "not a spot instance";
}

// The cluster autoscaler reads the annotations, so they take precedence. A MachineAutoscaler only
// writes them.
std::optional<v1::Bounds> BoundsOf(View& view, const Object& set) {
  const std::string prefix = "machine.openshift.io/cluster-api-autoscaler-node-group-";
  int32_t min = 0;
  int32_t max = 0;
  if (!absl::SimpleAtoi(AnnotationOf(set.record(), prefix + "min-size"), &min) ||
      !absl::SimpleAtoi(AnnotationOf(set.record(), prefix + "max-size"), &max)) {
    const View::Objects found = view.PeekAt(keys::BySecondaryKey(kAutoscaler, set->name()));
    if (found.empty()) return std::nullopt;
    min = found[0]->As<Autoscaler>().min();
    max = found[0]->As<Autoscaler>().max();
  }
  v1::Bounds bounds;
  bounds.set_min(min);
  bounds.set_max(max);
  return bounds;
}

}  // namespace

std::optional<View::Objects> CheckSetAndListMachines(View& view, const Object& object,
                                                     Findings& findings) {
  const auto& set = object.As<Set>();
  const v1::Record& record = object.record();
  findings.counts.set_desired(set.desired());
  findings.role = set.role();
  findings.capacity.size = set.shape().size();
  findings.capacity.zones.assign(set.zones().begin(), set.zones().end());
  findings.timing.spec_revision = record.generation();
  ReportDeletion(record, findings);
  if (set.observed_generation() < record.generation())
    ReportGenerationNotObserved(record, set.observed_generation(), findings);
  if (const Fault* paused = FindFault(set.faults(), "Paused")) {
    findings
        .Add(codes::kPaused,
             absl::StrCat("the Machine API has stopped acting on ", ShortName(record)))
        .About(record)
        .Quote(QuoteFault(*paused));
  }

  if (view.IsOmitted(kMachine) && set.desired() + set.replicas() > 0) {
    findings.counts.set_total(set.replicas());
    findings.counts.set_ready(set.ready());
    findings.counts.set_up_to_date(KindOf(record) == kControlPlane ? set.updated()
                                                                   : set.replicas());
    findings.counts.set_up_to_date_and_ready(std::min(set.ready(), findings.counts.up_to_date()));
    CheckCounters(object, findings);
    findings.DowngradeUnusedHolds();
    ReportMissingFromFile(record, kMachine, kGetAllCommand, findings);
    return std::nullopt;
  }
  View::Objects machines = view.OwnedBy(kMachine, object);
  // A set adopts ownerless Machines that match its selector, and an inactive ControlPlaneMachineSet
  // never owns its Machines.
  for (const Object* unowned : view.WithOwnerNamed(kMachine, record.namespace_(), "")) {
    if (SelectorMatches(set.selector(), unowned->record())) machines.push_back(unowned);
  }
  if (view.IsOmitted(nodes::kNode) && !machines.empty()) {
    findings
        .Add(codes::kEvidenceLimited,
             "the file has no Nodes, so the set's status counters were used instead")
        .Hint(kGetAllCommand);
  }
  return machines;
}

void CheckCounters(const Object& object, Findings& findings) {
  const auto& set = object.As<Set>();
  const bool control_plane = KindOf(object.record()) == kControlPlane;
  const int finished = control_plane ? set.updated() : set.available();

  if (set.replicas() == set.desired() && set.ready() == set.desired() && finished == set.desired())
    return;
  std::string summary =
      absl::StrCat(ShortName(object.record()), " wants ", Pluralize(set.desired(), "machine"),
                   ", and its status counts ", set.replicas(), " in all, ", set.ready(), " ready, ",
                   finished, control_plane ? " up to date" : " available");
  if (set.min_ready_seconds() > 0 && set.available() < set.ready()) {
    absl::StrAppend(&summary, "; a machine is available once it has been ready for ",
                    set.min_ready_seconds(), " s (minReadySeconds)");
  }
  Finding& finding = findings.Add(codes::kStatusDisagrees, summary);
  ExplainedByMachines(finding)
      .EffectOf(codes::kCsrPending)
      .About(object.record())
      .Hint(KubectlCommand("describe", object.record()));
}

Findings JudgeMachineSet(View& view, const Object& object) {
  Findings findings;
  findings.capacity.autoscaling = BoundsOf(view, object);
  if (const std::optional<v1::Bounds>& bounds = findings.capacity.autoscaling)
    CheckRoomToSurge(object.record(), object.As<Set>().desired(), bounds->max(), findings);
  const std::optional<View::Objects> machines = CheckSetAndListMachines(view, object, findings);
  if (!machines) return findings;
  // A replacement would come from the same template, so it may fail too.
  const bool has_failed = absl::c_any_of(*machines, [](const Object* machine) {
    return !machine->As<Machine>().error().empty() ||
           MachineStatusOf(*machine).stage == v1::Machine::FAILED;
  });
  for (const Object* machine : *machines) {
    const std::string outdated =
        DescribeDifference(machine->As<Machine>().shape(), object.As<Set>().shape());
    InspectMachine(view, *machine, outdated.empty(), findings);
    if (outdated.empty() || (*machine)->deleting_since() != 0) continue;
    findings
        .AddAboutMachine(codes::kTemplateNotApplied, machine->record(),
                         absl::StrCat("outdated (", outdated, "), and a MachineSet never rolls"))
        .Hint(has_failed ? "keep it until the set can create working machines"
                         : KubectlCommand("delete", machine->record()) + "  # one at a time");
  }
  ReportSize(object.record(), findings);
  CheckCounters(object, findings);
  findings.DowngradeUnusedHolds();
  return findings;
}

Findings FindOrphanedMachines(View& view, const v1::Record& deleted_set) {
  Findings findings;
  const Kind kind = KindOf(deleted_set);
  if ((kind != kMachineSet && kind != kControlPlane) || deleted_set.name().empty()) return findings;
  View::Objects machines =
      view.WithOwnerNamed(kMachine, deleted_set.namespace_(), deleted_set.name());
  // Deleting a set with --cascade=orphan leaves its machines with only their label.
  for (const Object* unowned : view.WithOwnerNamed(kMachine, deleted_set.namespace_(), "")) {
    if (LabelOf(unowned->record(), "machine.openshift.io/cluster-api-machineset") ==
        deleted_set.name())
      machines.push_back(unowned);
  }
  for (const Object* machine : machines)
    InspectMachine(view, *machine, /*up_to_date=*/true, findings);
  return findings;
}

}  // namespace rollcall::openshift
