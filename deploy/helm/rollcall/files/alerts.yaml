groups:
  - name: rollcall
    rules:
      # Each takes the max over replicas, which all report the whole fleet.
      - alert: RollcallPoolStalled
        expr: max without (instance, pod, state) (rollcall_pool_state{state="STALLED"}) == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.name }} of source {{ $labels.source }} has stalled"
          description: "'rollcall status' names what is in the way, and the next step."

      - alert: RollcallPoolLagsTooLong
        expr: max without (instance, pod) (rollcall_pool_lag_seconds) > 14 * 24 * 3600
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.name }} of source {{ $labels.source }} has lagged for over 14 days"
          description: "'rollcall lag' says why it is behind its control plane, and when it may move."

      - alert: RollcallSkewAtLimit
        expr: max without (instance, pod) (rollcall_pool_skew_at_limit) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.name }} of source {{ $labels.source }} is at the limit of version skew"
          description: "Its control plane cannot take the next minor version until it moves."

      - alert: RollcallSourceSilent
        expr: max without (instance, pod) (rollcall_source_fresh) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "Source {{ $labels.source }} is silent"
          description: "No wait on it can pass. Check its collector, or retire it with 'rollcall sources forget'."

      - alert: RollcallStoreFailing
        expr: rollcall_store_healthy == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "Rollcall's store does not take writes"
          description: "No wait can pass. The service's log has the cause."

      # Also when PostgreSQL is away, since /metrics then fails.
      - alert: RollcallDown
        expr: absent(rollcall_store_healthy)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No Rollcall service answers Prometheus
          description: "No other alert can fire. Check the service, its database and Prometheus's token."
