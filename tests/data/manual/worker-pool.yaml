# The CRD and the Nodes of the pool in docs/guides/add-a-pool-kind.md.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: workerpools.example.com}
spec:
  group: example.com
  names: {kind: WorkerPool, plural: workerpools}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: v1
kind: Node
metadata: {name: web-1, labels: {example.com/pool: web}}
status:
  nodeInfo: {kubeletVersion: v1.33.5}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata: {name: web-2, labels: {example.com/pool: web}}
status:
  nodeInfo: {kubeletVersion: v1.33.5}
  conditions: [{type: Ready, status: "True"}]
