# What every collector of a Kubernetes cluster reads. `./dev generate` copies it into the chart.
cluster:
  - {apiGroups: [""], resources: [nodes]}
  # Lets the service refuse another cluster under the same source name.
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
  # Tells a CRD that was deleted from one that is only not served.
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get]}
