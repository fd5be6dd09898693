# What a collector reads for this provider. `./dev generate` copies it into the chart.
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
