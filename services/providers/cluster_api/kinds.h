#pragma once

#include "services/fleet/records.h"

namespace rollcall::cluster_api {

inline constexpr absl::string_view kGroup = "cluster.x-k8s.io";
inline constexpr absl::string_view kControlPlaneGroup = "controlplane.cluster.x-k8s.io";

inline constexpr Kind kCluster{kGroup, "Cluster"};
inline constexpr Kind kMachineDeployment{kGroup, "MachineDeployment"};
inline constexpr Kind kMachineSet{kGroup, "MachineSet"};
inline constexpr Kind kMachine{kGroup, "Machine"};
inline constexpr Kind kMachinePool{kGroup, "MachinePool"};
inline constexpr Kind kKubeadmControlPlane{kControlPlaneGroup, "KubeadmControlPlane"};
inline constexpr Kind kRke2ControlPlane{kControlPlaneGroup, "RKE2ControlPlane"};

// Rancher's control plane object covers the whole cluster, and upgrades every machine in place.
inline constexpr Kind kRancherControlPlane{"rke.cattle.io", "RKEControlPlane"};

// For any other control plane, the rules can rely only on the Cluster API contract.
inline bool IsWellKnownControlPlane(Kind kind) {
  return kind == kKubeadmControlPlane || kind == kRke2ControlPlane;
}

inline Kind OwnerKind(const v1::Record& record) {
  return {record.owner().group(), record.owner().kind()};
}

inline constexpr absl::string_view kClusterNameLabel = "cluster.x-k8s.io/cluster-name";
inline constexpr absl::string_view kDeploymentNameLabel = "cluster.x-k8s.io/deployment-name";
inline constexpr absl::string_view kControlPlaneLabel = "cluster.x-k8s.io/control-plane";
inline constexpr absl::string_view kEtcdClusterLabel = "cluster.x-k8s.io/etcd-cluster";
inline constexpr absl::string_view kRemediateAnnotation = "cluster.x-k8s.io/remediate-machine";
inline constexpr absl::string_view kPausedAnnotation = "cluster.x-k8s.io/paused";

}  // namespace rollcall::cluster_api
