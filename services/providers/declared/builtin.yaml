# The pool kinds that are built in. docs/providers/declared.md describes the format.

- kind: NodePool.hypershift.openshift.io
  short-names: [np]
  cluster: .spec.clusterName
  size: if .spec.autoScaling then empty else .spec.replicas // 0 end
  ready: .status.replicas
  # Both versions are OpenShift releases. An image given by its digest does not show one.
  version: >-
    .spec.release.image // ""
    | capture(":(?<v>[0-9]+[.][0-9]+[.][^:@]+)-(multi|x86_64|aarch64|ppc64le|s390x)$").v
  current-version: .status.version // empty
  # There is no status.observedGeneration. Some other conditions are stamped before a reconcile
  # fails, and one is never stamped again. A pause stops the reconcile before it stamps Ready or sees
  # a change of platform, so only the edit that paused the pool is excused.
  observed-generation: >-
    if .status.conditions then
      any(.status.conditions[]; .type == "ReconciliationActive" and .status == "False") as $paused
      | [.status.conditions[] | select(.type | test("^(Ready|Updating(Version|Config))$"))
         | (.observedGeneration // empty) + (if $paused and .type == "Ready" then 1 else 0 end)]
      | min // empty
    else 0 end
  paused: any((.status.conditions // [])[]; .type == "ReconciliationActive" and .status == "False")
  blockers:
    # A failed in-place upgrade sets these conditions to False.
    - >-
      (.status.conditions // [])[] | select(.type | startswith("Updating"))
      | select(.status == "True" or .reason == "InplaceUpgradeFailed")
      | "\(.type): \(.message // .reason)"
    # Each of these stops the reconcile.
    - >-
      (.status.conditions // [])[] | select(.status == "False")
      | select(.type | test("^(UpdateManagementEnabled|IgnitionEndpointAvailable)$")
          or test("^Valid(ReleaseImage|MachineConfig|TuningConfig|PlatformImage|MachineTemplate)$"))
      | "\(.type)=False: \(.message // .reason)"
    # These are False for a pool without Machines too.
    - >-
      select((.spec.replicas // .spec.autoScaling.min // 0) > 0 or .status.replicas > 0)
      | (.status.conditions // [])[] | select(.status == "False")
      | select(.type | test("^(Ready|AllMachinesReady|AllNodesHealthy)$"))
      | "\(.type)=False: \(.message // .reason)"
    - >-
      select((.status.replicas // 0) < (.spec.autoScaling.min // 0))
      | "it has \(.status.replicas // 0) available machines, and its minimum is \(.spec.autoScaling.min)"
  warnings: >-
    (.status.conditions // [])[] | select(.status == "False")
    | select(.type | test("^(ValidArchPlatform|ValidPlatformConfig|SupportedVersionSkew)$"))
    | "\(.type)=False: \(.message // .reason)"
  machines:
    kind: Machine.cluster.x-k8s.io
    namespace: '"\(.metadata.namespace)-\(.spec.clusterName | gsub("[.]"; "-"))"'
    annotation: hypershift.openshift.io/nodePool
    value: '"\(.metadata.namespace)/\(.metadata.name)"'

- kind: MachineDeployment.machine.sapcloud.io
  short-names: [md, mcd]
  # Every count is omitted at zero.
  size: .spec.replicas // 0
  total: .status.replicas
  ready: .status.availableReplicas
  up-to-date: .status.updatedReplicas
  observed-generation: .status.observedGeneration
  # A Machine that is updated in place keeps its first class.
  template: select(.spec.strategy.type != "InPlaceUpdate") | .spec.template.spec.class.name
  paused: .spec.paused
  blockers: >-
    (.status.conditions // [])[]
    | select((.type == "Frozen" or .type == "ReplicaFailure") and .status == "True")
    | "\(.type): \(.message // .reason)"
  warnings: >-
    (.status.failedMachines // [])[] | "machine \(.name): \(.lastOperation.description)"
  machines:
    kind: Machine.machine.sapcloud.io
    label: name
    value: .spec.selector.matchLabels.name // .metadata.name
    # A Machine stays Available if its controller has no target cluster.
    ready: .status.currentStatus.phase | . == "Running" or . == "Available"
    starting: .status.currentStatus.phase // "" | . == "" or . == "Pending"
    failed: .status.currentStatus.phase | . == "Failed" or . == "CrashLoopBackOff" or . == "InPlaceUpdateFailed"
    template: .spec.class.name
    node: .metadata.labels.node
    provider-id: .spec.providerID
    message: .status.lastOperation.description
