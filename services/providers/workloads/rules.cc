// The rule for StatefulSets and DaemonSets, as documented in docs/providers/workloads.md.

#include "services/providers/workloads/rules.h"

#include "services/common/text.h"
#include "services/providers/common/providers.h"
#include "services/providers/common/reports.h"

namespace rollcall::workloads {
namespace {

void CountPods(const Rollout& rollout, int held_back, v1::Counts& counts) {
  const int up_to_date = std::min(rollout.total(), rollout.updated() + held_back);
  counts.set_desired(rollout.desired());
  counts.set_total(rollout.total());
  counts.set_ready(rollout.available());
  counts.set_up_to_date(up_to_date);
  counts.set_outdated(rollout.total() - up_to_date);
  // At worst, every outdated pod is among the available ones.
  counts.set_up_to_date_and_ready(std::max(0, rollout.available() - counts.outdated()));
}

}  // namespace

const Rollout& RolloutOf(const Object& object) {
  return KindOf(object.record()) == kStatefulSet ? object.As<StatefulSet>().rollout()
                                                 : object.As<DaemonSet>().rollout();
}

Findings JudgeWorkload(View& view, const Object& object) {
  const v1::Record& record = object.record();
  const Rollout& rollout = RolloutOf(object);
  const std::string name = ShortName(record);
  const int partition = KindOf(record) == kStatefulSet ? object.As<StatefulSet>().partition() : 0;

  Findings findings;
  CountPods(rollout, partition, findings.counts);
  ReportDeletion(record, findings);
  const bool observed = rollout.observed_generation() >= record.generation();
  if (!observed) ReportGenerationNotObserved(record, rollout.observed_generation(), findings);

  const bool in_service =
      rollout.total() == rollout.desired() && rollout.available() >= rollout.desired();
  const bool outdated = findings.counts.outdated() > 0;
  if (!in_service || outdated) {
    view.providers().ProviderOf(kPod)->ExplainPendingPods(view, object, findings);
    findings
        .Add(codes::kReplicasNotReady,
             absl::StrCat(name, " wants ", Pluralize(rollout.desired(), "pod"), ", and has ",
                          rollout.total(), ": ", rollout.updated(), " up to date, ",
                          rollout.available(), " available"))
        .About(record)
        .Hint(KubectlCommand("describe", record));
  }
  if (observed && in_service && outdated && rollout.on_delete()) {
    findings
        .Add(codes::kWaitingForManualDeletion,
             name + " has the OnDelete strategy: it replaces only pods that someone deletes")
        .About(record);
  } else if (observed && !outdated && rollout.updated() < rollout.total()) {
    findings
        .Add(codes::kPaused, absl::StrCat("the partition of ", name, " keeps ",
                                          Pluralize(rollout.total() - rollout.updated(), "pod"),
                                          " on an earlier template"))
        .About(record)
        .set_blocks(false);
  }
  return findings;
}

}  // namespace rollcall::workloads
