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
spec:
  version: '1.31'
status:
  ready: false
  failureMessage: the encryption key was deleted
