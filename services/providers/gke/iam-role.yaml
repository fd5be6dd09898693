# The least that a collector needs, as a custom role:
#   gcloud iam roles create rollcall --project PROJECT --file iam-role.yaml
title: Rollcall
stage: GA
includedPermissions:
  - container.clusters.list
  # For support dates, and the upgrade info of clusters and pools that lag.
  - container.clusters.get
  - container.operations.list
