# No image is published. Push the one from ./dev package to your registry, and name it here.
image:
  repository: rollcall
  tag: "" # Empty means the chart's appVersion.
  pullSecrets: []

# The name of a Secret with one key for each token.
tokensSecret: rollcall-tokens
# The address that the pods listen on. Use "[::]" on an IPv6-only cluster.
bindAddress: 0.0.0.0

service:
  enabled: true
  # A Secret with tls.crt, tls.key and ca.crt. The certificate must be valid for NAME.NAMESPACE.svc.
  # A public CA provides neither that name nor ca.crt, so with one, set collector.server to the
  # public name. Empty turns TLS off and sends tokens unencrypted: do that only if a service mesh
  # encrypts the traffic.
  tlsSecret: rollcall-tls
  # The authorized callers. Each grant's token is in tokensSecret, under the grant's name. Grants for
  # this release's own collector and ServiceMonitor are added automatically.
  grants:
    - {name: pipelines, role: reader, scope: "*"}
    # - {name: prod-eu, role: collector, source: prod-eu}
  retention: 90d
  # The dashboard's address, for the links in notifications and alerts.
  externalUrl: ""
  # Where to send notifications. See docs/guides/notifications.md. A change needs no restart.
  # Each route's URL is in routesSecret, under the route's name. An Alertmanager's may be given as
  # `url` instead. secretKey and caKey name further keys there: a webhook's signing secret, and a CA.
  routes: []
  # - {name: oncall, type: slack, on: [stalled, recovered], source: "prod-*"}
  # - {name: audit, type: webhook, on: [rollout-finished], secretKey: audit-secret}
  # - {name: pager, type: alertmanager, on: [stalled], url: "http://alertmanager.monitoring:9093"}
  # This Secret need not exist until a route uses it.
  routesSecret: rollcall-routes
  # Your own dates on which support for a version ends. Quote each version, or YAML reads 1.30 as
  # 1.3. A change restarts the service. See docs/reference/fleet-clusters.md.
  supportDates: []
  # - {version: "1.33", end: "2027-06-30", selector: distro=rke2, name: vendor}
  # The volume for SQLite.
  storage:
    size: 10Gi
    className: ""
  # A Secret whose key "url" is a postgresql:// URL. If it is set, no volume is created, and
  # `replicas` may be above 1. To use sslrootcert, add the CA to tokensSecret, whose keys are mounted
  # as files in /etc/rollcall/tokens.
  postgresSecret: ""
  replicas: 1
  type: ClusterIP
  annotations: {}
  # Sized for 100,000 machines. See docs/internals/benchmarks.md.
  resources:
    requests: {cpu: 200m, memory: 384Mi}
    limits: {memory: 1Gi}
  extraArgs: []
  extraEnv: []
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []

collector:
  enabled: true
  # The source name of this cluster.
  source: local
  # Labels for the clusters of this source, such as {wave: canary}. A cluster's own labels or tags
  # override them.
  sourceLabels: {}
  # The providers whose objects the collector may read, besides Nodes. See files/permissions.yaml.
  #   cluster-api, karpenter, openshift: the pools of that system.
  #   declared: the pools of HyperShift and Gardener.
  #   workloads: pods, disruption budgets and workloads, to explain drains and for preflight checks.
  providers: [cluster-api]
  # The text of a file of your own pool kinds, as from --set-file collector.kinds=kinds.yaml. Grant
  # access to those kinds with the rules below. See docs/guides/add-a-pool-kind.md.
  kinds: ""
  # Extra cluster-wide RBAC rules, for example for another cloud's NodeClasses. A rule is like
  # {apiGroups: [example.com], resources: [workerpools]}, and its verbs default to get, list and watch.
  extraRules: []
  # Extra RBAC rules that are limited to `namespaces`, for example for a control plane kind in its
  # own API group.
  extraNamespacedRules: []
  # The namespaces to watch, each of which gets a Role. Empty means all. OpenShift's Machines are in
  # openshift-machine-api.
  namespaces: []
  # GKE projects to poll instead of watching the cluster, each as projects/P[/locations/L]. This
  # needs Workload Identity, which you set up through serviceAccountAnnotations.
  gke: []
  # Or EKS regions, and the ARNs of roles in further accounts. This needs Pod Identity, or the
  # annotation eks.amazonaws.com/role-arn.
  eks: []
  eksRoles: []
  # Or Azure subscriptions, each as ID[/RESOURCE_GROUP]. This needs the annotation
  # azure.workload.identity/client-id.
  aks: []
  serviceAccountAnnotations: {}
  # The service's address, as HOST:PORT. Empty means this release's own service.
  server: ""
  # Used with `server`: a Secret whose ca.crt is that service's CA. Empty means the system's CAs.
  caSecret: ""
  # The key of the collector's token in tokensSecret.
  tokenKey: collector
  # Sized for 5,000 machines and their Nodes. See docs/internals/benchmarks.md.
  resources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 256Mi}
  extraArgs: []
  extraEnv: []
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []

# These need the Prometheus operator.
monitoring:
  serviceMonitor: false # Its token is the key "prometheus" in tokensSecret.
  alerts: false
  labels: {}
