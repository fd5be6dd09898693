// The rule for the ClusterVersion, which calls an upgrade Completed without waiting for the
// workers.

#include <absl/algorithm/container.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "services/common/times.h"
#include "services/providers/openshift/rules/rules.h"

namespace rollcall::openshift {
namespace {

// One operator can take this long, with nothing to show for it.
constexpr absl::Duration kStallAfter = absl::Hours(1);

// From "Working towards 4.16.3: 106 of 894 done (11% complete)"; 0 if it does not say.
int64_t StepsDone(absl::string_view message) {
  const std::vector<absl::string_view> words = absl::StrSplit(message, ' ');
  int32_t done = 0;
  for (size_t i = 0; i + 3 < words.size(); ++i) {
    if (words[i + 1] == "of" && words[i + 3] == "done" && absl::SimpleAtoi(words[i], &done))
      return done;
  }
  return 0;
}

void CheckRelease(const Object& object, Findings& findings) {
  const auto& cluster = object.As<ClusterVersion>();
  const v1::Record& record = object.record();
  if (cluster.observed_generation() < record.generation())
    ReportUnobserved(record, cluster.observed_generation(), findings);

  const bool accepted =
      cluster.asked_image().empty() || cluster.image().empty()
          ? cluster.asked_version().empty() || cluster.asked_version() == cluster.version()
          : cluster.asked_image() == cluster.image();
  const Fault* progress = FindFault(cluster.faults(), "Progressing");
  if (!accepted) {
    findings.awaiting_controller = true;
    const Fault* refusal = FindFault(cluster.faults(), "ReleaseAccepted");
    findings
        .Add(refusal != nullptr ? codes::kProviderError : codes::kClusterUpgrading,
             absl::StrCat(
                 "the upgrade to ",
                 cluster.asked_version().empty() ? cluster.asked_image() : cluster.asked_version(),
                 " has not been accepted"))
        .About(record)
        .Quote(refusal != nullptr ? QuoteFault(*refusal) : "")
        .Hint("oc adm upgrade");
  } else if (!cluster.finished() || progress != nullptr) {
    findings.Add(codes::kClusterUpgrading, "the cluster is on its way to " + cluster.version())
        .About(record)
        .Since(TimeIfKnown(cluster.started()))
        .Quote(progress != nullptr ? progress->message() : "");
    if (progress != nullptr) findings.edits += StepsDone(progress->message());
  }
  for (const char* type : {"Failing", "Available"}) {
    const Fault* fault = FindFault(cluster.faults(), type);
    if (fault == nullptr) continue;
    findings
        .Add(codes::kProviderError, fault->type() == "Failing" ? "the cluster reports a failure"
                                                               : "the cluster is not available")
        .About(record)
        .Since(TimeIfKnown(fault->since()))
        .Quote(QuoteFault(*fault))
        .Hint("kubectl get clusteroperators");
  }
}

}  // namespace

Findings JudgeClusterVersion(View& view, const Object& object) {
  const auto& cluster = object.As<ClusterVersion>();
  Findings findings;
  findings.edits = object->generation();
  findings.stall_after = kStallAfter;
  CheckRelease(object, findings);
  const View::Objects pools = view.All(kConfigPool, "");
  for (const Object* pool : pools) {
    if (!view.Includes(*pool, RoleNamed((*pool)->name()))) continue;
    Findings of_pool = JudgeConfigPool(view, *pool);
    if (of_pool.lag && !of_pool.Blocked()) {
      of_pool
          .Add(codes::kMachinesOutdated,
               absl::StrCat("the Nodes of ", ShortName(pool->record()),
                            " run an older Kubernetes than the control plane"))
          .About(pool->record())
          .Hint("rollcall lag");
    }
    findings.Merge(std::move(of_pool));
  }

  // Its versions are OpenShift's, and its Nodes' are Kubernetes'.
  for (MachineFinding& machine : findings.machines) machine.version = "";
  findings.control_plane_version.clear();
  const std::string& wanted =
      cluster.asked_version().empty() ? cluster.version() : cluster.asked_version();
  if (!wanted.empty()) findings.desired_versions = {wanted};
  if (!cluster.completed().empty()) findings.reported_versions = {cluster.completed()};
  if (!pools.empty()) return findings;

  const Object* infrastructure = view.Peek(kInfrastructure, "", "cluster");
  const bool hosted = infrastructure != nullptr &&
                      infrastructure->As<Infrastructure>().control_plane_topology() == "External";
  if (view.MissingFromFile(kConfigPool) && !hosted) {
    ReportMissingFromFile(object.record(), kConfigPool,
                          "kubectl get clusterversion,mcp,mc,nodes -o yaml", findings);
  } else {
    findings.Add(codes::kEvidenceLimited,
                 "the cluster has no MachineConfigPools, so its workers were not checked");
  }
  return findings;
}

}  // namespace rollcall::openshift
