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
  generation: 9
status:
  ready: true
  conditions:
  - type: Ready
    status: 'True'
    lastTransitionTime: '2025-05-12T08:15:00Z'
  - type: EKSControlPlaneReady
    status: 'True'
    lastTransitionTime: '2025-05-12T08:15:00Z'
  - type: EKSControlPlaneCreating
    status: 'False'
    lastTransitionTime: '2025-05-12T08:15:00Z'
    severity: Info
    reason: created
  - type: VpcReady
    status: 'True'
    lastTransitionTime: '2025-05-12T08:15:00Z'
