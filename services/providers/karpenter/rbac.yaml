# What a collector reads for this provider. `./dev generate` copies it into the chart.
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
