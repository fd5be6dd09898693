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
  phase: Failed
