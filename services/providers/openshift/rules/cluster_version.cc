// The rule for the ClusterVersion. OpenShift marks an upgrade Completed without waiting for the
// workers, so this also checks the MachineConfigPools.

#include <map>

#include <absl/algorithm/container.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "services/common/times.h"
#include "services/providers/common/node.h"
#include "services/providers/common/plain_nodes.h"
#include "services/providers/openshift/rules/rules.h"

namespace rollcall::openshift {
namespace {

// Upgrading one operator can take this long, with no visible progress.
constexpr absl::Duration kStallAfter = absl::Hours(1);

// Returns 106 for "Working towards 4.16.3: 106 of 894 done (11% complete)", or 0 if the message has
// no count.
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
    ReportGenerationNotObserved(record, cluster.observed_generation(), findings);

  const bool accepted =
      cluster.asked_image().empty() || cluster.image().empty()
          ? cluster.asked_version().empty() || cluster.asked_version() == cluster.version()
          : cluster.asked_image() == cluster.image();
  const Fault* progress = FindFault(cluster.faults(), "Progressing");
  if (!accepted) {
    findings.timing.awaiting_controller = true;
    const Fault* rejection = FindFault(cluster.faults(), "ReleaseAccepted");
    findings
        .Add(rejection != nullptr ? codes::kProviderError : codes::kClusterUpgrading,
             absl::StrCat(
                 "the upgrade to ",
                 cluster.asked_version().empty() ? cluster.asked_image() : cluster.asked_version(),
                 " has not been accepted"))
        .About(record)
        .Quote(rejection != nullptr ? QuoteFault(*rejection) : "")
        .Hint("oc adm upgrade");
  } else if (!cluster.finished() || progress != nullptr) {
    findings.Add(codes::kClusterUpgrading, "the cluster is upgrading to " + cluster.version())
        .About(record)
        .Since(TimeIfKnown(cluster.started()))
        .Quote(progress != nullptr ? progress->message() : "");
    if (progress != nullptr) findings.timing.progress_marker = StepsDone(progress->message());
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

// For a preflight check. `findings` has those of the pools.
void CheckBeforeUpgrade(const Object& object, const std::string& version, Findings& findings) {
  const auto& cluster = object.As<ClusterVersion>();
  const bool is_minor =
      !version.empty() && nodes::MinorOf(version) != nodes::MinorOf(cluster.version());
  if (cluster.has_not_upgradeable() && (is_minor || version.empty())) {
    findings
        .AddToPreflight(codes::kNotUpgradeable,
                        "the cluster refuses an upgrade to another minor version")
        .About(object.record())
        .Since(TimeIfKnown(cluster.not_upgradeable().since()))
        .Quote(QuoteFault(cluster.not_upgradeable()))
        .Hint("oc adm upgrade")
        .set_blocks(is_minor);
  }
  if (!is_minor) return;
  if (!cluster.upgradeable_was_read()) {
    findings.AddToPreflight(codes::kNotChecked, "the Upgradeable condition was not checked")
        .Hint("upgrade the collector")
        .SetState(v1::UNKNOWN);
  }
  for (const Finding& lag : findings.all) {
    if (&lag.code() != &codes::kVersionSkew) continue;
    const v1::Record& pool = *lag.objects()[0];
    findings
        .AddToPreflight(
            codes::kSkewExceeded,
            ShortName(pool) + " would be further behind the control plane than is supported")
        .About(pool)
        .Hint("let the pool catch up first");
  }
}

constexpr absl::string_view kHostedPoolLabel = "hypershift.openshift.io/nodePool";

bool IsHosted(View& view) {
  if (const Object* infrastructure = view.Peek(kInfrastructure, "", "cluster"))
    return infrastructure->As<Infrastructure>().control_plane_topology() == "External";
  return absl::c_any_of(view.PeekAt(keys::OfKind(nodes::kNode)), [](const Object* node) {
    return FindLabel(node->record(), kHostedPoolLabel) != nullptr;
  });
}

// A hosted cluster's pools are objects of its management cluster, so only its Nodes show them.
void JudgeHostedWorkers(View& view, Findings& findings) {
  if (!view.IsAvailable(nodes::kNode, "")) return;
  std::map<absl::string_view, View::Objects> by_pool;
  for (const Object* node : view.All(nodes::kNode, ""))
    by_pool[LabelOf(node->record(), kHostedPoolLabel)].push_back(node);
  // A requested version is an OpenShift release here, and not a kubelet's.
  for (const auto& [name, members] : by_pool)
    findings.Merge(nodes::JudgePlainNodes(view, members, /*requested=*/""));
}

}  // namespace

Findings JudgeClusterVersion(View& view, const Object& object) {
  const auto& cluster = object.As<ClusterVersion>();
  Findings findings;
  findings.timing.spec_revision = object->generation();
  findings.timing.stall_after = kStallAfter;
  CheckRelease(object, findings);
  const View::Objects pools = view.All(kConfigPool, "");
  for (const Object* pool : pools) {
    if (!view.Includes(*pool, CanonicalRole((*pool)->name()))) continue;
    Findings pool_findings = JudgeConfigPool(view, *pool);
    if (pool_findings.lag && !pool_findings.Blocked()) {
      pool_findings
          .Add(codes::kMachinesOutdated,
               absl::StrCat("the Nodes of ", ShortName(pool->record()),
                            " run an older Kubernetes than the control plane"))
          .About(pool->record())
          .Hint("rollcall lag");
    }
    findings.Merge(std::move(pool_findings));
  }

  const bool hosted = pools.empty() && IsHosted(view);
  if (hosted) JudgeHostedWorkers(view, findings);
  if (view.preflight()) CheckBeforeUpgrade(object, *view.preflight(), findings);
  findings.has_unseen_nodes |= findings.machines.empty();

  // A ClusterVersion has OpenShift versions, which are not comparable with the Nodes' Kubernetes
  // versions.
  for (MachineFinding& machine : findings.machines) machine.version = "";
  findings.versions.control_plane.clear();
  const std::string& desired_version =
      cluster.asked_version().empty() ? cluster.version() : cluster.asked_version();
  if (!desired_version.empty()) findings.versions.desired = {desired_version};
  if (!cluster.completed().empty()) findings.versions.reported = {cluster.completed()};
  if (!pools.empty()) return findings;

  if (view.IsOmitted(kConfigPool) && !hosted) {
    ReportMissingFromFile(object.record(), kConfigPool,
                          "kubectl get clusterversion,mcp,mc,nodes -o yaml", findings);
  } else if (findings.machines.empty()) {
    findings.Add(codes::kEvidenceLimited,
                 "the cluster has no MachineConfigPools, so its workers were not checked");
  }
  return findings;
}

}  // namespace rollcall::openshift
