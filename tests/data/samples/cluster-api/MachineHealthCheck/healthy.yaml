apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineHealthCheck
metadata:
  name: depot-tills
  namespace: retail
  labels:
    cluster.x-k8s.io/cluster-name: depot
spec:
  clusterName: depot
  maxUnhealthy: 40%
  selector:
    matchLabels:
      cluster.x-k8s.io/cluster-name: depot
  unhealthyConditions:
  - type: Ready
    status: 'False'
    timeout: 8m
status:
  expectedMachines: 4
  currentHealthy: 4
  conditions:
  - type: RemediationAllowed
    status: 'True'
    lastTransitionTime: '2025-05-12T08:15:00Z'
