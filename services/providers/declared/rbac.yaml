# What a collector reads for this provider. `./dev generate` copies it into the chart.
namespaced:
  - {apiGroups: [hypershift.openshift.io], resources: [nodepools]}
  - {apiGroups: [cluster.x-k8s.io], resources: [machines]}
  - {apiGroups: [machine.sapcloud.io], resources: [machinedeployments, machines]}
