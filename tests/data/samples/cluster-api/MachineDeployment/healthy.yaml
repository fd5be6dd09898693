apiVersion: cluster.x-k8s.io/v1alpha3
kind: MachineDeployment
metadata:
  name: depot-tills
  namespace: retail
  labels:
    cluster.x-k8s.io/cluster-name: depot
  generation: 7
spec:
  clusterName: depot
  replicas: 4
  template:
    spec:
      clusterName: depot
      version: v1.19.7
      bootstrap:
        configRef:
          apiVersion: bootstrap.cluster.x-k8s.io/v1alpha3
          kind: KubeadmConfigTemplate
      infrastructureRef:
        apiVersion: infrastructure.cluster.x-k8s.io/v1alpha3
        kind: MetalMachineTemplate
status:
  phase: Running
  observedGeneration: 7
  replicas: 4
  updatedReplicas: 4
  readyReplicas: 4
  availableReplicas: 4
