#pragma once

// Workloads, their pods and what protects them, for the collector and for every provider's
// verdicts.

#include <string>

#include "common/workload.pb.h"
#include "services/fleet/records.h"
#include "services/fleet/source.h"

namespace rollcall::workloads {

inline constexpr Kind kDeployment{"apps", "Deployment"};
inline constexpr Kind kStatefulSet{"apps", "StatefulSet"};
inline constexpr Kind kDaemonSet{"apps", "DaemonSet"};
inline constexpr Kind kWorkloadKinds[] = {kDeployment, kStatefulSet, kDaemonSet};
inline constexpr Kind kBudget{"policy", "PodDisruptionBudget"};
inline constexpr Kind kAttachment{"storage.k8s.io", "VolumeAttachment"};

// Pods of this kind are watched only while they are pending. The next two kinds are made from pods
// too, and are read on demand.
inline constexpr Kind kPod{"", "Pod"};
// A pod on a Node. A collector sends only those that would hinder a drain, or be hurt by it.
inline constexpr Kind kBoundPod{"rollcall", "BoundPod"};
// It has no objects. A file covers it if it lists the pods, unlike a recording or an export.
inline constexpr Kind kEveryPod{"rollcall", "EveryPod"};
// A pod of a DaemonSet. Its secondary key is OWNER_UID/NODE, and a subset is a label selector.
inline constexpr Kind kDaemonPod{"rollcall", "DaemonPod"};

// The subsets of BoundPods, besides the name of one Node.
inline constexpr absl::string_view kDrainingNodes;
inline constexpr absl::string_view kAllNodes = "*";
// For more Nodes than this, one list of all pods costs the API server less than one for each.
inline constexpr size_t kMaxNodesListedSingly = 25;

inline constexpr absl::string_view kTemplateGenerationLabel = "pod-template-generation";
inline constexpr absl::string_view kRevisionLabel = "controller-revision-hash";

struct Replicas {
  int desired = 0;
  int available = 0;

  bool IsAvailable() const { return available >= desired; }
};

struct WorkloadRef {
  Kind kind;
  std::string name;
};

// The Deployment of a pod, or else its controller. The result points into `pod`.
WorkloadRef WorkloadOf(const v1::Record& pod);

// "NAMESPACE/NAME".
std::string NamespacedName(const v1::Record& record);

// Whether the scope is of a kind that only explains a drain, so that nothing waits for its list.
inline bool OnlyExplainsDrains(const v1::Scope& scope) {
  return Overlaps(scope, kBudget, "") || Overlaps(scope, kAttachment, "");
}

}  // namespace rollcall::workloads
