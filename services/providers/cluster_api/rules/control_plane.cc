// The rule for control planes: Kubeadm, RKE2, and any other that follows the Cluster API contract.

#include <algorithm>

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/common/version.h"
#include "services/providers/cluster_api/rules/rules.h"

namespace rollcall::cluster_api {
namespace {

std::string WhyOutdated(PoolContext& context, const Object& object) {
  const Pool& pool = context.pool;
  const auto& machine = object.As<Machine>();
  const std::string& version = VersionOf(machine);
  const std::string& desired_version = pool.template_().version();
  const bool differs =
      !SameVersion(version, desired_version) ||
      (!machine.version().empty() && !SameSpecVersion(machine.version(), desired_version));
  if (!version.empty() && !desired_version.empty() && differs) return version;
  if (PredatesForcedRollout(context, object->created())) return "made before the forced rollout";
  if (pool.certificates_expiry_days() > 0 && machine.certificates_expire() != 0) {
    const absl::Time due = absl::FromUnixSeconds(machine.certificates_expire()) -
                           absl::Hours(24) * pool.certificates_expiry_days();
    if (due <= context.view.now()) return "certificates are about to expire";
    context.findings.RecheckAt(due);
  }
  // RKE2 before 0.12 counts an outdated machine as updated once its deletion has begun.
  if (object->deleting_since() != 0 && !machine.reports_up_to_date()) return "being replaced";
  return "";
}

bool IsAboutRollout(const Fault& fault) {
  return fault.type() == "RollingOut" || fault.type() == "MachinesSpecUpToDate";
}

// A change of template or bootstrap config may appear only in the control plane's status, and on
// none of its Machines.
void CheckRolloutStatus(PoolContext& context, const View::Objects& machines) {
  const Pool& pool = context.pool;
  v1::Counts& counts = context.findings.counts;
  const bool version_text_differs = absl::c_any_of(machines, [](const Object* machine) {
    return IsOutdatedOnlyByVersionText(machine->As<Machine>());
  });
  if (version_text_differs) return;

  const Counters& counters = CountersOf(pool);
  const bool has_counter =
      counters.has_up_to_date() || IsWellKnownControlPlane(KindOf(context.record()));
  const bool all_report = !machines.empty() && absl::c_all_of(machines, [](const Object* machine) {
    return machine->As<Machine>().reports_up_to_date();
  });
  const int outdated_in_status =
      has_counter && !all_report ? pool.replicas() - counters.up_to_date() : 0;
  const auto fault = absl::c_find_if(pool.faults(), IsAboutRollout);
  const int outdated_machines = machines.empty() ? 0 : counts.outdated();
  if (outdated_in_status <= outdated_machines &&
      (outdated_machines > 0 || fault == pool.faults().end()))
    return;

  Finding& finding = context.findings.Add(
      codes::kMachinesOutdated,
      absl::StrCat(context.name(), " reports ",
                   outdated_in_status > 0 ? Pluralize(outdated_in_status, "outdated machine")
                                          : "a rollout"));
  finding.About(context.record());
  if (fault != pool.faults().end()) finding.Quote(QuoteFault(*fault));
  const int unidentified =
      std::max(0, std::min(outdated_in_status, counts.total()) - counts.outdated());
  counts.set_outdated(counts.outdated() + unidentified);
  counts.set_up_to_date(std::max(0, counts.up_to_date() - unidentified));
  counts.set_up_to_date_and_ready(std::max(0, counts.up_to_date_and_ready() - unidentified));
}

void CheckHealth(PoolContext& context) {
  const auto report = [&context](absl::string_view what) -> Finding& {
    return context.findings
        .Add(codes::kControlPlaneNotReady, absl::StrCat(context.name(), " is ", what))
        .About(context.record())
        .Hint(KubectlCommand("describe", context.record()));
  };
  const bool machines_changing =
      absl::c_any_of(context.findings.machines, [](const MachineFinding& m) {
        return m.IsLeaving() || m.stage == v1::Machine::PROVISIONING ||
               m.stage == v1::Machine::JOINING;
      });
  const absl::string_view problem = context.pool.initialized() ? "not healthy" : "not initialized";
  if (!context.pool.initialized()) report(problem);
  for (const Fault& fault : context.pool.faults()) {
    if (IsAboutRollout(fault) || fault.type() == "ScalingUp" || fault.type() == "MachinesCreated") {
      continue;
    }
    const bool updating = absl::EndsWith(fault.type(), "Updating") || fault.type() == "Reconciled";
    // With Machines, Ready only summarizes them and the other conditions.
    const bool summary =
        fault.type() == "Ready" && IsWellKnownControlPlane(KindOf(context.record()));
    // Etcd and the components are reported unhealthy, or short of quorum, whenever a machine joins
    // or leaves.
    const bool expected = machines_changing && (absl::StrContains(fault.type(), "Healthy") ||
                                                fault.type() == "Available");
    Finding& finding =
        report(summary ? "not ready"
                       : (expected ? "not healthy yet" : (updating ? "being updated" : problem)));
    finding.Since(TimeIfKnown(fault.since())).Quote(QuoteFault(fault));
    if (summary) ExplainedByMachines(finding);
    if (expected) finding.AsFallback();
  }
}

// Without Machines, the running version comes from the status. It may be newer than the spec,
// because clouds can force an upgrade.
void CheckReportedVersion(PoolContext& context, bool pool_has_machines) {
  const std::string& desired_version = context.pool.template_().version();
  Findings& findings = context.findings;
  for (const Pool::VersionCount& reported : context.pool.versions()) {
    findings.versions.reported.push_back(reported.version());
    if (!OlderVersion(reported.version(), desired_version)) continue;
    findings
        .Add(codes::kControlPlaneUpgrading,
             absl::StrCat(context.name(), " runs ", reported.version(), " and wants ",
                          desired_version))
        .About(context.record());
  }
  if (!desired_version.empty() && context.pool.versions().empty() &&
      KindOf(context.record()) != kRancherControlPlane) {
    findings.versions.unverified = !pool_has_machines;
    findings
        .Add(codes::kEvidenceLimited,
             absl::StrCat(context.name(), " does not report which version it runs"))
        .About(context.record());
  }
}

}  // namespace

void InspectControlPlane(PoolContext& context) {
  const Pool& pool = context.pool;
  const View::Objects machines = context.view.OwnedBy(kMachine, context.object);
  if (!pool.uses_machines() && machines.empty()) {
    CountFromStatus(context);
    CheckHealth(context);
    CheckReportedVersion(context, /*pool_has_machines=*/false);
    CheckRolloutStatus(context, machines);
    if (pool.has_desired()) CheckCounters(context, machines);
    return;
  }
  if (context.view.IsOmitted(kMachine)) CheckHealth(context);
  if (JudgeByStatusIfMissing(context, kMachine)) return;

  std::vector<Member> members;
  for (const Object* machine : machines) {
    // k0s never resets its external flag, so the label says which Machines do have a kubelet.
    const bool has_kubelet =
        LabelOf(machine->record(), "k0smotron.io/control-plane-worker-enabled") == "true";
    members.push_back({machine, WhyOutdated(context, *machine), pool.external() && !has_kubelet});
  }
  if (pool.external()) CheckReportedVersion(context, !machines.empty());
  InspectMachines(context.view, members, context.record().name(), context.findings);
  if (pool.has_desired()) {
    CheckSize(context, &pool);
  } else {
    context.findings.counts.set_desired(context.findings.counts.up_to_date());
  }
  CheckRolloutStatus(context, machines);
  CheckHealth(context);
  if (pool.has_desired()) CheckCounters(context, machines);
}

}  // namespace rollcall::cluster_api
