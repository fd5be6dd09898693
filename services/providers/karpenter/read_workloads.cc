// Deployments, pending pods and Events.

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include "services/common/text.h"
#include "services/providers/common/metadata.h"
#include "services/providers/karpenter/kinds.h"
#include "services/providers/karpenter/read.h"

namespace rollcall::karpenter {
namespace {

// Node selector terms are ORed, so a pod is restricted to pools only if every term names pools.
void ReadPoolsOfPod(const Json& spec, Pod& pod) {
  if (const Json pool = spec["nodeSelector"][kPoolLabel]; pool.exists())
    return pod.add_pools(pool.String());
  const Json required =
      spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
  for (const Json& term : required["nodeSelectorTerms"].Items()) {
    const int before = pod.pools_size();
    for (const Json& expression : term["matchExpressions"].Items()) {
      if (expression["key"].String() != kPoolLabel || expression["operator"].String() != "In")
        continue;
      for (const Json& value : expression["values"].Items()) pod.add_pools(value.String());
    }
    if (pod.pools_size() == before) return pod.clear_pools();
  }
}

std::string WhyNotStarted(const Json& status) {
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const Json& container : status[list].Items()) {
      const std::string reason = container["state"]["waiting"]["reason"].String();
      if (reason.empty() || reason == "ContainerCreating" || reason == "PodInitializing") continue;
      const std::string message = container["state"]["waiting"]["message"].String();
      return Excerpt(message.empty() ? reason : absl::StrCat(reason, ": ", message), 300);
    }
  }
  return "";
}

}  // namespace

bool IsPending(const Json& pod) {
  const std::string phase = pod["status"]["phase"].String();
  return phase.empty() || phase == "Pending";
}

bool IsUsefulEvent(const Json& event) {
  const std::string reason = event["reason"].String();
  const std::string message = event["message"].String();
  // The scheduler uses this reason too.
  if (reason == "FailedScheduling") return absl::StartsWith(message, "Failed to schedule pod");
  // Karpenter also emits this reason routinely for healthy machines, with other messages.
  if (reason == "DisruptionBlocked") {
    return absl::StrContains(message, "prevents pod evictions") ||
           absl::StrContains(message, "do-not-disrupt") ||
           absl::StrContains(message, "would schedule");
  }
  return reason == "Nominated" || reason == "InsufficientCapacityError" ||
         reason == "NoCompatibleInstanceTypes" || reason == "FailedDraining";
}

void ReadDeployment(const Json& object, v1::Record& record) {
  const Json status = object["status"];
  const auto count = [](const Json& value) { return static_cast<int32_t>(value.Int()); };
  Deployment deployment;
  deployment.set_desired(object["spec"]["replicas"].exists() ? object["spec"]["replicas"].Count()
                                                             : 1);
  deployment.set_paused(object["spec"]["paused"].Bool());
  deployment.set_observed_generation(status["observedGeneration"].Int());
  deployment.set_replicas(count(status["replicas"]));
  deployment.set_updated(count(status["updatedReplicas"]));
  deployment.set_available(count(status["availableReplicas"]));
  const Json progress = FindCondition(status, "Progressing");
  if (progress["reason"].String() == "ProgressDeadlineExceeded")
    *deployment.mutable_deadline_exceeded() = ReadCondition(progress);
  if (const Json failure = FindCondition(status, "ReplicaFailure"); StatusOf(failure) == "True") {
    *deployment.mutable_replica_failure() = ReadCondition(failure);
    deployment.mutable_replica_failure()->set_message(Excerpt(failure["message"].String()));
  }
  record.set_payload(deployment.SerializeAsString());
}

void ReadPod(const Json& object, v1::Record& record) {
  if (const auto [kind, name] = workloads::WorkloadOf(record); kind == kDeployment)
    record.set_alias(name);
  record.clear_labels();

  Pod pod;
  pod.set_node(object["spec"]["nodeName"].String());
  const Json scheduled = FindCondition(object["status"], "PodScheduled");
  if (pod.node().empty() && scheduled["reason"].String() == "Unschedulable")
    *pod.mutable_unschedulable() = ReadCondition(scheduled);
  ReadPoolsOfPod(object["spec"], pod);
  pod.set_waiting(WhyNotStarted(object["status"]));
  record.set_payload(pod.SerializeAsString());
}

void ReadKarpenterEvent(const Json& object, v1::Record& record) {
  ReadEvent(object, record);
  if (object["reason"].String() == "InsufficientCapacityError")
    record.set_alias(LaunchFailureKey(PrefixOfClaim(object["involvedObject"]["name"].String())));
}

}  // namespace rollcall::karpenter
