#include "services/providers/common/reports.h"

#include <absl/strings/str_cat.h>

#include "services/common/text.h"
#include "services/common/times.h"

namespace rollcall {

void CheckRoomToSurge(const v1::Record& pool, int size, int max, Findings& findings) {
  if (max <= 0 || size < max) return;
  findings
      .AddToPreflight(
          codes::kNoRoomToSurge,
          absl::StrCat(ShortName(pool), " is at its maximum of ", Pluralize(max, "machine"),
                       ", so its autoscaler cannot make room for evicted pods"))
      .About(pool)
      .Hint("raise the maximum for the rollout");
}

void ReportDeletion(const v1::Record& record, Findings& findings) {
  if (record.deleting_since() == 0) return;
  findings.Add(codes::kBeingDeleted, absl::StrCat(ShortName(record), " is being deleted"))
      .About(record)
      .Since(TimeIfKnown(record.deleting_since()));
}

void ReportGenerationNotObserved(const v1::Record& record, int64_t observed, Findings& findings,
                                 absl::string_view also_check) {
  findings.timing.awaiting_controller = true;
  findings
      .Add(codes::kGenerationNotObserved,
           absl::StrCat(ShortName(record), " is at generation ", record.generation(),
                        observed == 0
                            ? ", and its controller has not reported on it"
                            : absl::StrCat(", and its controller has only observed ", observed)))
      .About(record)
      .Hint(absl::StrCat("if this lasts, check that ", also_check,
                         also_check.empty() ? "" : " and that ",
                         "the controller is running, and read its log"));
}

void ReportMissingFromFile(const v1::Record& record, Kind kind, std::string command,
                           Findings& findings) {
  const bool already_blocked = findings.Blocked();
  findings
      .Add(codes::kMissingFromFile, absl::StrCat("the file has no ", kind.name,
                                                 "s, and a status alone does not prove readiness"))
      .About(record)
      .Hint(std::move(command))
      .set_blocks(!already_blocked);
}

Finding& ExplainedByMachines(Finding& finding) {
  for (const Code* cause :
       {&codes::kMachinesOutdated, &codes::kMachinesMissing, &codes::kMachinesSurplus,
        &codes::kMachineFailed, &codes::kMachineUnhealthy, &codes::kMachineUpdating,
        &codes::kMachineProvisioning, &codes::kMachineJoining, &codes::kMachineDeleting,
        &codes::kNodeNotReady, &codes::kNodeUnusable, &codes::kKubeletVersionMismatch})
    finding.EffectOf(*cause);
  return finding.AsFallback();
}

void ReportSize(const v1::Record& pool, Findings& findings) {
  const v1::Counts& counts = findings.counts;
  const int remaining = counts.total() - counts.deleting();
  if (remaining == counts.desired()) return;
  findings
      .Add(remaining < counts.desired() ? codes::kMachinesMissing : codes::kMachinesSurplus,
           absl::StrCat(ShortName(pool), " has ", Pluralize(remaining, "machine"), " and wants ",
                        counts.desired()))
      .About(pool)
      .Hint(KubectlCommand("describe", pool));
}

}  // namespace rollcall
