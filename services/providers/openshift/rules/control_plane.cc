// The rule for the ControlPlaneMachineSet.

#include <absl/strings/str_cat.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/providers/openshift/rules/rules.h"

namespace rollcall::openshift {
namespace {

// Each replacement waits for etcd and the static pods to start on the new machine, and then to be
// removed from the old one.
constexpr absl::Duration kStallAfter = absl::Minutes(45);

// The operator merges a failure domain into each machine's providerSpec, so only its status shows
// reliably how many machines are outdated.
void CheckRollout(const Object& object, Findings& findings) {
  const auto& set = object.As<Set>();
  v1::Counts& counts = findings.counts;
  const Fault* progress = FindFault(set.faults(), "Progressing");
  const bool needs_update = progress != nullptr && progress->reason() == "NeedsUpdateReplicas";
  const int outdated =
      std::max({set.ready() - set.updated(), needs_update ? 1 : 0, counts.outdated()});
  if (outdated == 0) return;
  counts.set_outdated(outdated);
  counts.set_up_to_date(std::max(0, counts.total() - std::max(outdated, counts.deleting())));
  counts.set_up_to_date_and_ready(std::min(set.updated(), counts.up_to_date_and_ready()));
  const std::string name = ShortName(object.record());
  findings
      .Add(codes::kMachinesOutdated,
           absl::StrCat(name, " has ", Pluralize(outdated, "outdated machine")))
      .About(object.record())
      .Quote(progress != nullptr ? progress->message() : "");

  const bool idle =
      counts.deleting() == 0 && counts.total() == set.desired() && counts.ready() == counts.total();
  if (set.rolls() || !idle) return;
  findings
      .Add(codes::kWaitingForManualDeletion,
           absl::StrCat(name, set.inactive() ? " is Inactive" : " has the OnDelete strategy",
                        ", so it will not roll by itself"))
      .About(object.record())
      .Hint(set.inactive() ? KubectlCommand("edit", object.record()) + "  # spec.state: Active"
                           : "delete the outdated machines, one at a time");
}

}  // namespace

Findings JudgeControlPlane(View& view, const Object& object) {
  const auto& set = object.As<Set>();
  Findings findings;
  findings.timing.stall_after = kStallAfter;
  for (const char* type : {"Degraded", "Error"}) {
    const Fault* fault = FindFault(set.faults(), type);
    if (fault == nullptr) continue;
    // This lasts for a moment whenever a new Node appears before it is linked to its Machine.
    if (fault->reason() == "UnmanagedNodes") {
      findings
          .Add(codes::kProviderError,
               ShortName(object.record()) + " sees a control plane Node that has no Machine")
          .About(object.record())
          .Quote(QuoteFault(*fault))
          .Hint(KubectlCommand("describe", object.record()))
          .AsFallback();
      continue;
    }
    findings.Add(codes::kProviderError, ShortName(object.record()) + " reports a failure")
        .About(object.record())
        .Since(TimeIfKnown(fault->since()))
        .Quote(QuoteFault(*fault))
        .Hint(KubectlCommand("describe", object.record()));
  }
  const std::optional<View::Objects> machines = CheckSetAndListMachines(view, object, findings);
  if (!machines) return findings;
  for (const Object* machine : *machines) {
    // The instance size is the only field that can be compared directly with the template.
    const std::string& size = machine->As<Machine>().shape().size();
    const bool resized =
        set.updated() < set.replicas() && !size.empty() && size != set.shape().size();
    InspectMachine(view, *machine, !resized, findings);
  }
  CheckRollout(object, findings);
  if (findings.counts.outdated() == 0 || findings.counts.total() < set.desired())
    ReportSize(object.record(), findings);
  CheckCounters(object, findings);
  findings.DowngradeUnusedHolds();
  return findings;
}

}  // namespace rollcall::openshift
