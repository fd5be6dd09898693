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
status:
  phase: Provisioned
  observedGeneration: 6
  controlPlaneInitialized: true
  controlPlaneReady: true
  infrastructureReady: true
  conditions:
  - type: Ready
    status: 'True'
    lastTransitionTime: '2025-05-12T08:15:00Z'
