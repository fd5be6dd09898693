# Synthetic objects for the manual's examples. The control plane is on 1.34. The node group "web" has
# not been upgraded, "jobs" is being upgraded, and "gpu" has just been.
clientVersion: {gitVersion: v1.34.1}
serverVersion: {major: "1", minor: "34", gitVersion: v1.34.1}
---
apiVersion: v1
kind: Node
metadata:
  name: web-1
  labels: {doks.digitalocean.com/node-pool: web}
status:
  nodeInfo: {kubeletVersion: v1.33.5}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: web-2
  labels: {doks.digitalocean.com/node-pool: web}
status:
  nodeInfo: {kubeletVersion: v1.33.5}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: jobs-1
  labels: {doks.digitalocean.com/node-pool: jobs}
spec: {unschedulable: true}
status:
  nodeInfo: {kubeletVersion: v1.33.5}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: jobs-2
  labels: {doks.digitalocean.com/node-pool: jobs}
status:
  nodeInfo: {kubeletVersion: v1.34.1}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  labels: {doks.digitalocean.com/node-pool: gpu, nvidia.com/gpu.present: "true"}
status:
  nodeInfo: {kubeletVersion: v1.34.1}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-2
  labels: {doks.digitalocean.com/node-pool: gpu}
status:
  nodeInfo: {kubeletVersion: v1.34.1}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: cart, namespace: shop, uid: cart, generation: 1}
spec: {replicas: 2}
status: {observedGeneration: 1, replicas: 2, updatedReplicas: 2, availableReplicas: 2}
---
apiVersion: v1
kind: Pod
metadata:
  name: cart-0
  namespace: shop
  labels: {app: cart}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: cart, uid: cart, controller: true}]
spec: {nodeName: web-1}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: cart-1
  namespace: shop
  labels: {app: cart}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: cart, uid: cart, controller: true}]
spec: {nodeName: web-2}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: cart, namespace: shop, generation: 1}
spec: {minAvailable: 2, selector: {matchLabels: {app: cart}}}
status:
  observedGeneration: 1
  disruptionsAllowed: 0
  currentHealthy: 2
  desiredHealthy: 2
  expectedPods: 2
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: search, namespace: shop, uid: search, generation: 1}
spec: {replicas: 1}
status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, availableReplicas: 1}
---
apiVersion: v1
kind: Pod
metadata:
  name: search-0
  namespace: shop
  labels: {app: search}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: search, uid: search, controller: true}]
spec: {nodeName: web-2}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: queue, namespace: shop, uid: queue, generation: 1}
spec: {replicas: 2}
status: {observedGeneration: 1, replicas: 2, updatedReplicas: 2, availableReplicas: 1}
---
apiVersion: v1
kind: Pod
metadata:
  name: queue-0
  namespace: shop
  labels: {app: queue}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: queue, uid: queue, controller: true}]
spec: {nodeName: jobs-1}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: queue-1
  namespace: shop
  labels: {app: queue}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: queue, uid: queue, controller: true}]
spec: {nodeName: jobs-2}
status: {phase: Running, conditions: [{type: Ready, status: "False"}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: queue, namespace: shop, generation: 1}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: queue}}}
status:
  observedGeneration: 1
  disruptionsAllowed: 0
  currentHealthy: 1
  desiredHealthy: 1
  expectedPods: 2
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: cilium
  namespace: kube-system
  uid: cilium
  generation: 1
  annotations: {deprecated.daemonset.template.generation: "1"}
spec: {selector: {matchLabels: {k8s-app: cilium}}}
status:
  observedGeneration: 1
  desiredNumberScheduled: 6
  currentNumberScheduled: 6
  updatedNumberScheduled: 6
  numberAvailable: 5
---
apiVersion: v1
kind: Pod
metadata:
  name: cilium-8xk2p
  namespace: kube-system
  labels: {k8s-app: cilium, pod-template-generation: "1"}
  ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: cilium, uid: cilium, controller: true}]
spec: {nodeName: gpu-1}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: cilium-v5d4q
  namespace: kube-system
  labels: {k8s-app: cilium, pod-template-generation: "1"}
  ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: cilium, uid: cilium, controller: true}]
spec: {nodeName: gpu-2}
status:
  phase: Running
  conditions: [{type: Ready, status: "False"}]
  containerStatuses: [{name: agent, state: {waiting: {reason: CrashLoopBackOff}}}]
