apiVersion: cluster.x-k8s.io/v1alpha3
kind: Machine
metadata:
  name: depot-tills-x4k9p
  namespace: retail
  labels:
    cluster.x-k8s.io/cluster-name: depot
spec:
  clusterName: depot
  version: v1.19.7
  bootstrap:
    configRef:
      apiVersion: bootstrap.cluster.x-k8s.io/v1alpha3
      kind: KubeadmConfig
  infrastructureRef:
    apiVersion: infrastructure.cluster.x-k8s.io/v1alpha3
    kind: MetalMachine
status:
  phase: Running
  observedGeneration: 2
  bootstrapReady: true
  infrastructureReady: true
  nodeRef:
    kind: Node
    name: till-1
  conditions:
  - type: Ready
    status: 'True'
    lastTransitionTime: '2025-05-12T08:15:00Z'
  - type: NodeHealthy
    status: 'True'
    lastTransitionTime: '2025-05-12T08:15:00Z'
