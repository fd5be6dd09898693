# No image is published. Build deploy/Dockerfile, and name yours here.
image:
  repository: rollcall
  tag: "" # The chart's appVersion.
  pullSecrets: []

# A Secret with one key for each token.
tokensSecret: rollcall-tokens
# "[::]" on a cluster that has only IPv6.
bindAddress: 0.0.0.0

service:
  enabled: true
  # A Secret with tls.crt, tls.key and ca.crt, whose certificate names the Service as NAME.NAMESPACE.svc.
  # A public issuer gives neither that name nor ca.crt: then set collector.server to the public name.
  # Empty turns TLS off, and tokens travel in the clear, so it is only for where a mesh encrypts.
  tlsSecret: rollcall-tls
  # Who may call. Each one's token is the key of its name in tokensSecret. This release's own
  # collector and ServiceMonitor are added.
  grants:
    - {name: pipelines, role: reader, scope: "*"}
    # - {name: prod-eu, role: collector, source: prod-eu}
  retention: 90d
  # The volume for SQLite.
  storage:
    size: 10Gi
    className: ""
  # A Secret whose key "url" is a postgresql:// URL. With it there is no volume, and there may be
  # several replicas. For sslrootcert, each key of tokensSecret is a file in /etc/rollcall/tokens.
  postgresSecret: ""
  replicas: 1
  type: ClusterIP
  annotations: {}
  # For 100,000 machines: see docs/internals/benchmarks.md.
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
  # The name that this cluster reports under.
  source: local
  # What it may read besides Nodes: any of cluster-api, karpenter and openshift. See
  # files/permissions.yaml.
  providers: [cluster-api]
  # Further rules for the whole cluster, as for another cloud's NodeClasses.
  extraRules: []
  # Further rules that `namespaces` confines, as for a control plane in a group of its own.
  extraNamespacedRules: []
  # Empty means all. Otherwise it has a Role in each of these. OpenShift's Machines are in
  # openshift-machine-api.
  namespaces: []
  # Polls these, as projects/P[/locations/L], instead of watching the cluster. It needs Workload
  # Identity, through serviceAccountAnnotations.
  gke: []
  serviceAccountAnnotations: {}
  # HOST:PORT. Empty means this release's own service.
  server: ""
  # With `server`: a Secret whose ca.crt is that service's authority. Empty means the system's.
  caSecret: ""
  # Its key in tokensSecret.
  tokenKey: collector
  # For 5,000 machines and their Nodes: see docs/internals/benchmarks.md.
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
