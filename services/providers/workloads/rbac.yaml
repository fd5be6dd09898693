# What a collector reads for this provider. `./dev generate` copies it into the chart.
cluster:
  - {apiGroups: [storage.k8s.io], resources: [volumeattachments]}
namespaced:
  - {apiGroups: [""], resources: [pods]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets]}
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets]}
