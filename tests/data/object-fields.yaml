# The fields, with their JSON types, that objects in the Karpenter and OpenShift tests may have.
# tests/e2e/schemas_test.cc enforces this list, and checks it against the CRDs if they are present.
# Before you add a field, look it up in the provider's API reference.
#
# A type is string, integer, boolean, int-or-string or any. [TYPE] is a list, and {"*": TYPE} is a
# map with any keys.

shared:
  - &strings {"*": string}
  - &conditions
    - {type: string, status: string, reason: string, message: string, lastTransitionTime: string}
  - &karpenter_conditions
    - {type: string, status: string, reason: string, message: string, lastTransitionTime: string,
       observedGeneration: integer}
  - &requirements [{key: string, operator: string, values: [string]}]
  - &selector {matchLabels: *strings, matchExpressions: *requirements}
  - &node_class_ref {group: string, kind: string, name: string}
  - &pod_spec {containers: [{name: string, image: string}], nodeName: string, nodeSelector: *strings}
  - &machine_spec
    providerID: string
    providerSpec: {value: any}
    metadata: {labels: *strings}
    lifecycleHooks: {preDrain: [{name: string, owner: string}]}
  - &configuration {name: string, source: [{name: string}]}

# What every object has.
common:
  apiVersion: string
  kind: string
  metadata:
    name: string
    namespace: string
    uid: string
    generation: integer
    creationTimestamp: string
    deletionTimestamp: string
    labels: *strings
    annotations: *strings
    finalizers: [string]
    ownerReferences:
      - {apiVersion: string, kind: string, name: string, uid: string, controller: boolean}

# Kinds that are built into Kubernetes.
builtin:
  v1 Node:
    spec: {providerID: string, unschedulable: boolean, taints: [{key: string, effect: string}]}
    status: {conditions: *conditions, nodeInfo: {kubeletVersion: string}}
  v1 Pod:
    spec: *pod_spec
    status:
      phase: string
      conditions: *conditions
      containerStatuses:
        - {name: string, image: string, state: {waiting: {reason: string, message: string}}}
  v1 Event:
    reason: string
    message: string
    lastTimestamp: string
    source: {component: string}
    involvedObject: {kind: string, namespace: string, name: string, uid: string}
  apps/v1 Deployment:
    spec:
      replicas: integer
      paused: boolean
      selector: *selector
      template: {metadata: {labels: *strings}, spec: *pod_spec}
    status:
      observedGeneration: integer
      replicas: integer
      updatedReplicas: integer
      readyReplicas: integer
      availableReplicas: integer
      conditions: *conditions
  certificates.k8s.io/v1 CertificateSigningRequest:
    spec: {request: string, signerName: string, username: string, usages: [string]}
    status: {conditions: *conditions}

# Kinds that a CRD defines.
custom:
  karpenter.sh/v1 NodePool:
    spec:
      replicas: integer
      weight: integer
      limits: {"*": int-or-string}
      disruption:
        consolidateAfter: string
        budgets: [{nodes: string, schedule: string, duration: string, reasons: [string]}]
      template:
        metadata: {labels: *strings}
        spec: {nodeClassRef: *node_class_ref, requirements: *requirements, expireAfter: string}
    status:
      nodes: integer
      nodeClassObservedGeneration: integer
      resources: {"*": int-or-string}
      conditions: *karpenter_conditions
  karpenter.sh/v1 NodeClaim:
    spec: {nodeClassRef: *node_class_ref, requirements: *requirements, terminationGracePeriod: string}
    status: {providerID: string, imageID: string, nodeName: string, conditions: *karpenter_conditions}
  karpenter.k8s.aws/v1 EC2NodeClass:
    spec:
      role: string
      amiSelectorTerms: [{alias: string}]
      subnetSelectorTerms: [{id: string}]
      securityGroupSelectorTerms: [{id: string}]
    status:
      amis: [{id: string, requirements: *requirements}]
      conditions: *karpenter_conditions

  machine.openshift.io/v1beta1 Machine:
    spec: *machine_spec
    status:
      phase: string
      errorMessage: string
      nodeRef: {kind: string, name: string}
      addresses: [{type: string, address: string}]
      conditions: *conditions
  machine.openshift.io/v1beta1 MachineSet:
    spec:
      replicas: integer
      selector: *selector
      template: {metadata: {labels: *strings}, spec: *machine_spec}
    status:
      observedGeneration: integer
      replicas: integer
      readyReplicas: integer
      availableReplicas: integer
  machine.openshift.io/v1 ControlPlaneMachineSet:
    spec:
      state: string
      replicas: integer
      strategy: {type: string}
      selector: *selector
      template:
        machineType: string
        machines_v1beta1_machine_openshift_io:
          metadata: {labels: *strings}
          spec: *machine_spec
          failureDomains: {platform: string, aws: [{placement: {availabilityZone: string}}]}
    status:
      observedGeneration: integer
      replicas: integer
      readyReplicas: integer
      updatedReplicas: integer
      conditions: *conditions
  autoscaling.openshift.io/v1beta1 MachineAutoscaler:
    spec:
      minReplicas: integer
      maxReplicas: integer
      scaleTargetRef: {apiVersion: string, kind: string, name: string}
  machineconfiguration.openshift.io/v1 MachineConfigPool:
    spec:
      paused: boolean
      nodeSelector: *selector
      machineConfigSelector: *selector
      configuration: *configuration
    status:
      observedGeneration: integer
      machineCount: integer
      updatedMachineCount: integer
      readyMachineCount: integer
      unavailableMachineCount: integer
      degradedMachineCount: integer
      configuration: *configuration
      conditions: *conditions
  machineconfiguration.openshift.io/v1 MachineConfig:
    spec: {config: any}
  machineconfiguration.openshift.io/v1 KubeletConfig:
    spec: {machineConfigPoolSelector: *selector, kubeletConfig: any}
    status: {observedGeneration: integer, conditions: *conditions}
  machineconfiguration.openshift.io/v1 ContainerRuntimeConfig:
    spec: {machineConfigPoolSelector: *selector, containerRuntimeConfig: {logLevel: string}}
  config.openshift.io/v1 Infrastructure:
    spec: {}
    status: {infrastructureName: string, controlPlaneTopology: string, platformStatus: {type: string}}
  config.openshift.io/v1 ClusterVersion:
    spec: {clusterID: string, desiredUpdate: {version: string}}
    status:
      observedGeneration: integer
      versionHash: string
      desired: {version: string, image: string}
      availableUpdates: [{version: string, image: string}]
      history:
        - {state: string, version: string, image: string, verified: boolean, startedTime: string,
           completionTime: string}
      conditions: *conditions
