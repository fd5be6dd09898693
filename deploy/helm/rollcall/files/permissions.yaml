# Written by ./dev generate, from rbac.yaml in each provider's folder.
# What Rollcall reads, by provider. The verbs are get, list and watch, unless a rule says otherwise.
# Rules under `namespaced` can be confined to some namespaces. `nodes` is always granted.

cluster-api:
  namespaced:
    - apiGroups: [cluster.x-k8s.io]
      resources: [clusters, machinedeployments, machinesets, machines, machinepools]
    # Each control plane provider has a kind of its own.
    - {apiGroups: [controlplane.cluster.x-k8s.io], resources: ["*"]}
    - {apiGroups: [rke.cattle.io], resources: [rkecontrolplanes]}
    - apiGroups: [infrastructure.cluster.x-k8s.io]
      resources:
        [azuremanagedcontrolplanes, azureasomanagedcontrolplanes, gcpmanagedcontrolplanes, ocimanagedcontrolplanes]

declared:
  namespaced:
    - {apiGroups: [hypershift.openshift.io], resources: [nodepools]}
    - {apiGroups: [cluster.x-k8s.io], resources: [machines]}
    - {apiGroups: [machine.sapcloud.io], resources: [machinedeployments, machines]}

karpenter:
  cluster:
    - {apiGroups: [karpenter.sh], resources: [nodepools, nodeclaims]}
    # Another cloud's NodeClasses go in collector.extraRules.
    - {apiGroups: [karpenter.k8s.aws], resources: [ec2nodeclasses]}
    - {apiGroups: [karpenter.azure.com], resources: [aksnodeclasses]}
    - {apiGroups: [eks.amazonaws.com], resources: [nodeclasses]}
  namespaced:
    - {apiGroups: [""], resources: [pods, events]}
    # Only for deployment/NAME.
    - {apiGroups: [apps], resources: [deployments]}

nodes:
  cluster:
    - {apiGroups: [""], resources: [nodes]}
    # Lets the service refuse another cluster under the same source name.
    - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
    # Tells a CRD that was deleted from one that is only not served.
    - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get]}

openshift:
  cluster:
    - apiGroups: [machineconfiguration.openshift.io]
      resources: [machineconfigpools, machineconfigs, kubeletconfigs, containerruntimeconfigs]
    - {apiGroups: [config.openshift.io], resources: [clusterversions, infrastructures]}
    # Only to say why a machine does not join.
    - {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests]}
    # Only to name the pod that blocks a pool's drain.
    - {apiGroups: [machineconfiguration.openshift.io], resources: [machineconfignodes]}
  namespaced:
    - apiGroups: [machine.openshift.io]
      resources: [machinesets, machines, controlplanemachinesets]
    # Only for an autoscaler's bounds before it has acted.
    - {apiGroups: [autoscaling.openshift.io], resources: [machineautoscalers]}
    # Only to name the pod that blocks a Machine's drain.
    - {apiGroups: [""], resources: [events]}

workloads:
  cluster:
    - {apiGroups: [storage.k8s.io], resources: [volumeattachments]}
  namespaced:
    - {apiGroups: [""], resources: [pods]}
    - {apiGroups: [policy], resources: [poddisruptionbudgets]}
    - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets]}
