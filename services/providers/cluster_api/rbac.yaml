# What a collector reads for this provider. `./dev generate` copies it into the chart.
namespaced:
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters, machinedeployments, machinesets, machines, machinepools]
  # Each control plane provider has a kind of its own.
  - {apiGroups: [controlplane.cluster.x-k8s.io], resources: ["*"]}
  - {apiGroups: [rke.cattle.io], resources: [rkecontrolplanes]}
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources:
      [azuremanagedcontrolplanes, azureasomanagedcontrolplanes, gcpmanagedcontrolplanes, ocimanagedcontrolplanes]
