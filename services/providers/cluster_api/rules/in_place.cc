// The checks for implementations that update Machines in place, and leave their spec as it was.

#include <absl/strings/str_cat.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/common/version.h"
#include "services/providers/cluster_api/rules/rules.h"

namespace rollcall::cluster_api {
namespace {

const Object* RancherControlPlaneOf(View& view, const Object* cluster) {
  if (cluster == nullptr ||
      cluster->As<Cluster>().control_plane().group() != kRancherControlPlane.group)
    return nullptr;
  return ControlPlaneOf(view, *cluster);
}

// A Machine that is waiting its turn for a change of config looks finished, so a pool is not
// finished until Rancher has applied the change to the whole cluster.
void CheckRancherIsReconciled(PoolContext& context) {
  if (context.cluster == nullptr) return;
  const auto& cluster = context.cluster->As<Cluster>();
  if (cluster.control_plane().group() != kRancherControlPlane.group) return;
  const Object* control_plane = RancherControlPlaneOf(context.view, context.cluster);
  const Fault* fault = control_plane != nullptr
                           ? FindFault(control_plane->As<Pool>().faults(), "Reconciled")
                           : FindFault(cluster.faults(), "ControlPlaneReady");
  if (fault == nullptr) return;
  context.findings.timing.waits_for = context.cluster;
  context.findings
      .Add(codes::kControlPlaneNotReady,
           "Rancher is still applying a change to " + ShortName(context.cluster->record()))
      .About(context.cluster->record())
      .Since(TimeIfKnown(fault->since()))
      .Quote(QuoteFault(*fault));
}

absl::string_view HyperShiftAnnotation(const PoolContext& context, absl::string_view name) {
  return AnnotationOf(context.record(), absl::StrCat("hypershift.openshift.io/nodePool", name));
}

// Only the MachineSet's annotations show the update, and not which Machines it has reached.
void ReportHyperShiftUpdate(PoolContext& context, absl::string_view target) {
  Findings& findings = context.findings;
  const absl::string_view progress = HyperShiftAnnotation(context, "UpgradeInProgressTrue");
  findings
      .Add(codes::kMachineUpdating,
           absl::StrCat(context.name(), " is being updated in place to config ", target))
      .About(context.record())
      .Quote(progress)
      .Quote(HyperShiftAnnotation(context, "UpgradeInProgressFalse"));
  findings.timing.progress_marker = static_cast<int32_t>(StableHash(progress));
  findings.counts.set_outdated(findings.counts.total());
  findings.counts.set_up_to_date_and_ready(0);
}

}  // namespace

bool IsOpenShiftRelease(absl::string_view version) {
  const auto parsed = Version::Parse(version);
  return parsed && parsed->numbers[0] >= 4;
}

void CompareWithRancherVersion(View& view, const Object* cluster, std::vector<Member>& members) {
  const Object* control_plane = RancherControlPlaneOf(view, cluster);
  if (control_plane == nullptr) return;
  const std::string& desired = control_plane->As<Pool>().template_().version();
  for (Member& member : members) {
    const std::string& kubelet = member.machine->As<Machine>().kubelet_version();
    if (member.outdated_because.empty() && !desired.empty() && !kubelet.empty() &&
        !SameVersion(kubelet, desired))
      member.outdated_because = absl::StrCat(kubelet, ", not ", desired);
  }
}

void InspectMembers(PoolContext& context, std::vector<Member> members) {
  CompareWithRancherVersion(context.view, context.cluster, members);
  const absl::string_view target = HyperShiftAnnotation(context, "TargetConfigVersion");
  const bool on_target = target == HyperShiftAnnotation(context, "CurrentConfigVersion");
  if (!target.empty() && on_target) {
    for (Member& member : members) member.version = context.pool.template_().version();
  }
  InspectMachines(context.view, members, context.record().name(), context.findings);
  if (!target.empty() && !on_target && !members.empty()) ReportHyperShiftUpdate(context, target);
  CheckRancherIsReconciled(context);
}

}  // namespace rollcall::cluster_api
