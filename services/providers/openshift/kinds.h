#pragma once

#include "services/fleet/records.h"

namespace rollcall::openshift {

inline constexpr absl::string_view kMachineGroup = "machine.openshift.io";
inline constexpr absl::string_view kConfigGroup = "machineconfiguration.openshift.io";
inline constexpr absl::string_view kMachineNamespace = "openshift-machine-api";

inline constexpr Kind kMachine{kMachineGroup, "Machine"};
inline constexpr Kind kMachineSet{kMachineGroup, "MachineSet"};
inline constexpr Kind kControlPlane{kMachineGroup, "ControlPlaneMachineSet"};
inline constexpr Kind kAutoscaler{"autoscaling.openshift.io", "MachineAutoscaler"};
inline constexpr Kind kCsr{"certificates.k8s.io", "CertificateSigningRequest"};
inline constexpr Kind kConfigPool{kConfigGroup, "MachineConfigPool"};
inline constexpr Kind kMachineConfig{kConfigGroup, "MachineConfig"};
inline constexpr Kind kConfigNode{kConfigGroup, "MachineConfigNode"};
inline constexpr Kind kKubeletConfig{kConfigGroup, "KubeletConfig"};
inline constexpr Kind kRuntimeConfig{kConfigGroup, "ContainerRuntimeConfig"};
inline constexpr Kind kClusterVersion{"config.openshift.io", "ClusterVersion"};
inline constexpr Kind kInfrastructure{"config.openshift.io", "Infrastructure"};

// The reason of the Event in which the Machine API says why a drain has not finished.
inline constexpr absl::string_view kDrainRequeued = "DrainRequeued";

// Node annotations.
inline constexpr absl::string_view kMachineAnnotation = "machine.openshift.io/machine";
inline constexpr absl::string_view kCurrentConfig =
    "machineconfiguration.openshift.io/currentConfig";
inline constexpr absl::string_view kDesiredConfig =
    "machineconfiguration.openshift.io/desiredConfig";
inline constexpr absl::string_view kCurrentImage = "machineconfiguration.openshift.io/currentImage";
inline constexpr absl::string_view kDesiredImage = "machineconfiguration.openshift.io/desiredImage";
inline constexpr absl::string_view kDesiredDrain = "machineconfiguration.openshift.io/desiredDrain";
inline constexpr absl::string_view kAppliedDrain =
    "machineconfiguration.openshift.io/lastAppliedDrain";
inline constexpr absl::string_view kConfigState = "machineconfiguration.openshift.io/state";
inline constexpr absl::string_view kConfigError = "machineconfiguration.openshift.io/reason";

}  // namespace rollcall::openshift
