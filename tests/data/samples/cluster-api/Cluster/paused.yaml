apiVersion: cluster.x-k8s.io/v1alpha3
kind: Cluster
metadata:
  name: depot
  namespace: retail
  labels:
    cluster.x-k8s.io/cluster-name: depot
spec:
  controlPlaneRef:
    apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
    kind: KubeadmControlPlane
  infrastructureRef:
    apiVersion: infrastructure.cluster.x-k8s.io/v1alpha3
    kind: MetalCluster
  paused: true
status:
  phase: Provisioning
  conditions:
  - type: Ready
    status: 'False'
    lastTransitionTime: '2025-05-12T08:15:00Z'
    severity: Error
    reason: RackOffline
    message: rack 4 has no power
