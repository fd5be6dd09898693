# target: nodepool/pike-a
# now: 2026-12-14T10:30:00Z
# expect: not-ready
# why: HyperShift's NodePool is Ready and still UpdatingVersion.
# source: https://github.com/openshift/hypershift/pull/1257
apiVersion: v1
items:
- apiVersion: hypershift.openshift.io/v1beta1
  kind: NodePool
  metadata:
    creationTimestamp: '2026-11-14T10:30:00Z'
    generation: 3
    name: pike-a
    namespace: clusters
    resourceVersion: '783432'
    uid: a414036f-3c98-4f18-a89a-758045bbc8d6
  spec:
    clusterName: pike
    management:
      upgradeType: Replace
    release:
      image: ocp-release:4.18.9-multi
    replicas: 2
  status:
    conditions:
    - lastTransitionTime: '2026-11-24T10:30:00Z'
      reason: AsExpected
      status: 'True'
      type: Ready
    - lastTransitionTime: '2026-12-14T10:10:00Z'
      message: 'Updating version in progress. Target version: 4.18.9'
      reason: AsExpected
      status: 'True'
      type: UpdatingVersion
    replicas: 2
    version: 4.18.6
kind: List
metadata:
  resourceVersion: ''
