apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: AWSManagedControlPlane
metadata:
  name: depot-eks
  namespace: retail
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta1
    kind: Cluster
    name: depot
    controller: true
status:
  ready: false
  conditions:
  - type: Ready
    status: 'False'
    lastTransitionTime: '2025-05-12T08:15:00Z'
    severity: Error
    reason: SubnetsReconciliationFailed
    message: no free addresses in subnet-7
  - type: SubnetsReady
    status: 'False'
    lastTransitionTime: '2025-05-12T08:15:00Z'
    severity: Error
    reason: SubnetsReconciliationFailed
    message: no free addresses in subnet-7
