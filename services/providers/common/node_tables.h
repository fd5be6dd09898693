#pragma once

// What other projects write on Nodes. Each row names the project whose source or manual defines it.

#include <absl/strings/string_view.h>

namespace rollcall::nodes {

// Taints that a Node has from when it joins until some agent is running. A `*` matches any text.
inline constexpr absl::string_view kStartupTaints[] = {
    "node.kubernetes.io/not-ready",                       // kubernetes/kubernetes
    "node.cloudprovider.kubernetes.io/uninitialized",     // kubernetes/cloud-provider
    "node.cluster.x-k8s.io/uninitialized",                // kubernetes-sigs/cluster-api
    "karpenter.sh/unregistered",                          // kubernetes-sigs/karpenter
    "node.gardener.cloud/critical-components-not-ready",  // gardener/gardener
    "*/agent-not-ready",                                  // Cilium; AWS's and Azure's CSI drivers
    "cni.istio.io/not-ready",                             // istio/istio
    "node.projectcalico.org/network-not-ready",           // tigera/operator
    "egressgateway.kubernetes.azure.com/cni-not-ready",   // Azure/kube-egress-gateway
    "agent.datadoghq.com/not-ready",                      // DataDog/datadog-operator
    "readiness.k8s.io/*",                                 // node-readiness-controller
    "startup-taint.cluster-autoscaler.kubernetes.io/*",   // kubernetes/autoscaler
    "ignore-taint.cluster-autoscaler.kubernetes.io/*",    // kubernetes/autoscaler
};

// Taints that take a Node out of service.
inline constexpr absl::string_view kOutOfServiceTaints[] = {
    "node.kubernetes.io/network-unavailable",     // kubernetes/kubernetes
    "node.kubernetes.io/unreachable",             // kubernetes/kubernetes
    "node.kubernetes.io/out-of-service",          // kubernetes/kubernetes
    "node.cloudprovider.kubernetes.io/shutdown",  // kubernetes/cloud-provider
};

// The cluster autoscaler sets this when it begins to remove a Node.
inline constexpr absl::string_view kScaleDownTaint = "ToBeDeletedByClusterAutoscaler";

// EKS sets this, with the value "unschedulable", on the Nodes that an update will replace.
inline constexpr absl::string_view kEksUpdateTaint = "eks.amazonaws.com/nodegroup";
// EKS sets this on those Nodes too, but users also set it on whole groups.
inline constexpr absl::string_view kEksUpdateLabel =
    "node.kubernetes.io/exclude-from-external-load-balancers";

// A sign that a Node is due to be replaced or updated.
struct ReplacementMark {
  enum Place { kTaint, kLabel, kAnnotation };
  Place place;
  absl::string_view key;
};
inline constexpr ReplacementMark kReplacementMarks[] = {
    // The EKS user guide, until 2023.
    {ReplacementMark::kTaint, kEksUpdateTaint},
    // gardener/machine-controller-manager
    {ReplacementMark::kTaint, "deployment.machine.sapcloud.io/prefer-no-schedule"},
    {ReplacementMark::kLabel, "node.machine.sapcloud.io/candidate-for-update"},
    // kubernetes/kops
    {ReplacementMark::kTaint, "kops.k8s.io/scheduled-for-update"},
    {ReplacementMark::kAnnotation, "kops.k8s.io/needs-update"},
};

// Conditions that show a problem when they are True. A `*` matches any text.
inline constexpr absl::string_view kBadWhenTrue[] = {
    "*Pressure",  // kubernetes/kubernetes
    // kubernetes/node-problem-detector, and AKS's and GKE's additions to it
    "*Problem",
    "*Unhealthy",
    "*Error*",
    "Frequent*",
    "Corrupt*",
    "KernelDeadlock",
    "ReadonlyFilesystem",
    "XfsShutdown",
    "DiskBadBlock",
    "GPUMissing",
    "ResourceExhausted",
};
// Conditions that show a problem when they are False.
inline constexpr absl::string_view kBadWhenFalse[] = {
    "*Ready",  // aws/eks-node-monitoring-agent
    "*Healthy",
};

// Cluster API sets this on the Node of each Machine.
inline constexpr absl::string_view kClusterApiMachineAnnotation = "cluster.x-k8s.io/machine";

inline constexpr absl::string_view kEksGroupLabel = "eks.amazonaws.com/nodegroup";
inline constexpr absl::string_view kAksPoolLabel = "kubernetes.azure.com/agentpool";
// AKS sets this to "Quarantined" on a Node that would not drain.
inline constexpr absl::string_view kAksUpgradeStatusLabel = "kubernetes.azure.com/upgrade-status";
inline constexpr absl::string_view kAksImageLabel = "kubernetes.azure.com/node-image-version";

// Labels whose value is the name or ID of a Node's pool, in order of precedence.
inline constexpr absl::string_view kPoolLabels[] = {
    kEksGroupLabel,                              // The EKS user guide
    "alpha.eksctl.io/nodegroup-name",            // eksctl-io/eksctl
    kAksPoolLabel,                               // The AKS documentation
    "agentpool",                                 // The AKS documentation, as the older name
    "worker.gardener.cloud/pool",                // gardener/gardener
    "kops.k8s.io/instancegroup",                 // kubernetes/kops
    "hypershift.openshift.io/nodePool",          // openshift/hypershift
    "doks.digitalocean.com/node-pool",           // DigitalOcean
    "oke.oraclecloud.com/pool.name",             // Oracle's Terraform module for OKE
    "lke.linode.com/pool-id",                    // Linode
    "k8s.scaleway.com/pool-name",                // Scaleway
    "ibm-cloud.kubernetes.io/worker-pool-name",  // IBM Cloud
    "alibabacloud.com/nodepool-id",              // Alibaba Cloud
    "kubernetes.civo.com/civo-node-pool",        // kubernetes/autoscaler, for Civo
    "node.exoscale.net/nodepool-id",             // Exoscale
    "vke.vultr.com/node-pool",                   // Vultr
    "magnum.openstack.org/nodegroup",            // kubernetes/autoscaler, for OpenStack Magnum
};

// Labels that have the same value on all the Nodes of a finished pool.
struct UniformLabel {
  absl::string_view key;
  absl::string_view meaning;
};
inline constexpr UniformLabel kUniformLabels[] = {
    // The EKS user guide
    {"eks.amazonaws.com/nodegroup-image", "image"},
    {"eks.amazonaws.com/sourceLaunchTemplateId", "launch template"},
    {"eks.amazonaws.com/sourceLaunchTemplateVersion", "launch template version"},
    // The AKS documentation
    {kAksImageLabel, "image"},
};

}  // namespace rollcall::nodes
