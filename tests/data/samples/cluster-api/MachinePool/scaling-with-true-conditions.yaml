apiVersion: cluster.x-k8s.io/v1beta1
kind: MachinePool
metadata:
  name: depot-spot
  namespace: retail
  labels:
    cluster.x-k8s.io/cluster-name: depot
spec:
  clusterName: depot
  replicas: 2
  template:
    metadata: {}
    spec:
      clusterName: depot
      version: v1.31.6
      bootstrap:
        dataSecretName: ''
      infrastructureRef:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
        kind: AWSManagedMachinePool
        name: depot-spot
status:
  phase: Scaling
  observedGeneration: 5
  bootstrapReady: true
  infrastructureReady: true
  replicas: 2
  readyReplicas: 1
  availableReplicas: 1
  nodeRefs:
  - kind: Node
    name: spot-1
  - kind: Node
    name: spot-2
  conditions:
  - type: Ready
    status: 'True'
    lastTransitionTime: '2025-05-12T08:15:00Z'
  - type: BootstrapReady
    status: 'True'
    lastTransitionTime: '2025-05-12T08:15:00Z'
  - type: InfrastructureReady
    status: 'True'
    lastTransitionTime: '2025-05-12T08:15:00Z'
  - type: ReplicasReady
    status: 'True'
    lastTransitionTime: '2025-05-12T08:15:00Z'
  unavailableReplicas: 1
