groups:
  - name: rollcall
    rules:
      # Every replica reports the whole fleet, so the alerts about it aggregate over replicas.
      # The cause is looked up for the annotations. As a label, each change of it would be a new alert.
      - alert: RollcallPoolStalled
        expr: max without (instance, pod, state) (rollcall_pool_state{state="STALLED"}) == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.name }} of {{ with $labels.pool_cluster }}cluster {{ . }} in {{ end }}source {{ $labels.source }} has stalled"
          description: >-
            {{ with printf "rollcall_pool_reason{job=%q,source=%q,pool_namespace=%q,pool_cluster=%q,location=%q,group=%q,kind=%q,name=%q}"
            $labels.job $labels.source $labels.pool_namespace $labels.pool_cluster $labels.location $labels.group $labels.kind $labels.name
            | query }}{{ with . | sortByLabel "code" | first }}The cause is {{ .Labels.code }}. See {{ .Labels.page }}
            or run {{ end }}{{ else }}Run {{ end }}'rollcall status' for the details and a next step.
          code: &code >-
            {{ with printf "rollcall_pool_reason{job=%q,source=%q,pool_namespace=%q,pool_cluster=%q,location=%q,group=%q,kind=%q,name=%q}"
            $labels.job $labels.source $labels.pool_namespace $labels.pool_cluster $labels.location $labels.group $labels.kind $labels.name
            | query }}{{ . | sortByLabel "code" | first | label "code" }}{{ end }}
          dashboard_url: &page >-
            {{ with printf "rollcall_pool_reason{job=%q,source=%q,pool_namespace=%q,pool_cluster=%q,location=%q,group=%q,kind=%q,name=%q}"
            $labels.job $labels.source $labels.pool_namespace $labels.pool_cluster $labels.location $labels.group $labels.kind $labels.name
            | query }}{{ . | first | label "page" }}{{ end }}

      - alert: RollcallPoolLagsTooLong
        expr: max without (instance, pod) (rollcall_pool_lag_seconds) > 14 * 24 * 3600
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.name }} of {{ with $labels.pool_cluster }}cluster {{ . }} in {{ end }}source {{ $labels.source }} has lagged for over 14 days"
          description: "'rollcall lag' shows why it is behind its control plane, and when it may be upgraded."
          code: *code
          dashboard_url: *page

      - alert: RollcallSkewAtLimit
        expr: max without (instance, pod) (rollcall_pool_skew_at_limit) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.name }} of {{ with $labels.pool_cluster }}cluster {{ . }} in {{ end }}source {{ $labels.source }} is at the limit of version skew"
          description: "Its control plane cannot be upgraded to the next minor version until this pool is upgraded."
          code: *code
          dashboard_url: *page

      - alert: RollcallSupportEnding
        expr: min without (instance, pod, support) (rollcall_fleetcluster_support_seconds{support="standard"}) < 30 * 24 * 3600
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Standard support for {{ $labels.version }} on cluster {{ $labels.name }} of source {{ $labels.source }} ends within 30 days, or has ended"
          description: "The date's origin is {{ $labels.origin }}, and 'rollcall fleet' shows it. Upgrade the cluster, or give your vendor's date with --support-dates."

      - alert: RollcallSourceSilent
        expr: max without (instance, pod) (rollcall_source_fresh) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "Source {{ $labels.source }} is silent"
          description: "No wait on it can pass. Check its collector, or retire it with 'rollcall sources forget'."

      - alert: RollcallTokenExpiring
        expr: min without (instance, pod) (rollcall_token_expiry_seconds) < 14 * 24 * 3600
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Token {{ $labels.token }} expires within 14 days, or has expired"
          description: "Create another with 'rollcall token create', hand it out, and revoke this one."

      # `for` is longer than the range, so that one failure never fires. The sums outlast a failover.
      - alert: RollcallRouteFailing
        expr: >-
          sum without (instance, pod) (increase(rollcall_notify_failures_total[10m])) > 0
          unless sum without (instance, pod) (increase(rollcall_notify_delivered_total[10m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Route {{ $labels.route }} cannot deliver its notifications"
          description: "The service's log has the cause, and 'rollcall notify test' tries the receiver."

      - alert: RollcallNotificationsDropped
        expr: sum without (instance, pod) (increase(rollcall_notify_dropped_total[1h])) > 0
        labels:
          severity: warning
        annotations:
          summary: "Route {{ $labels.route }} has dropped notifications that its receiver refused"
          description: "Check the route's type and URL with 'rollcall notify test'."

      - alert: RollcallRoutesFileInvalid
        expr: min without (instance, pod) (rollcall_notify_file_valid) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Rollcall's routes file is invalid
          description: "The last valid routes are in use, but the service would not start again. Its log has the error."

      - alert: RollcallStoreFailing
        expr: rollcall_store_healthy == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "Rollcall cannot write to its database"
          description: "No wait can pass. The service's log has the cause."

      # This also fires when PostgreSQL is unreachable, because /metrics then fails.
      - alert: RollcallDown
        expr: absent(rollcall_store_healthy)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Prometheus cannot scrape any Rollcall service
          description: "No other alert can fire. Check the service, its database and Prometheus's token."
