# For `promtool test rules`. In each test the series named "fine" must not fire.
rule_files: [../../../../deploy/helm/rollcall/files/alerts.yaml]
tests:
  - name: a stall fires once for all replicas, and a brief one does not
    interval: 1m
    input_series:
      - {
          series: 'rollcall_pool_state{instance="a",source="eu",kind="NodePool",name="web",state="STALLED"}',
          values: 0 1x9,
        }
      - {
          series: 'rollcall_pool_state{instance="b",source="eu",kind="NodePool",name="web",state="STALLED"}',
          values: 0 1x9,
        }
      - {
          series: 'rollcall_pool_state{source="eu",kind="NodePool",name="fine",state="STALLED"}',
          values: 0 0 0 0 1 1 0x4,
        }
      - {
          series: 'rollcall_pool_state{source="eu",kind="NodePool",name="fine",state="PROGRESSING"}',
          values: 1x10,
        }
    alert_rule_test:
      - alertname: RollcallPoolStalled
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: warning, source: eu, kind: NodePool, name: web }
            exp_annotations:
              summary: NodePool web of source eu has stalled
              description: Run 'rollcall status' for the details and a next step.
              code: ""
              dashboard_url: ""

  - name: a stall names its cluster, cause and page, and a new cause neither restarts nor repeats it
    interval: 1m
    input_series:
      - {
          series: 'rollcall_pool_state{instance="a",source="eu",pool_cluster="edge",kind="NodePool",name="web",state="STALLED"}',
          values: 0 1x9,
        }
      - {
          series: 'rollcall_pool_state{instance="b",source="eu",pool_cluster="edge",kind="NodePool",name="web",state="STALLED"}',
          values: 0 1x9,
        }
      - {
          series: 'rollcall_pool_reason{instance="a",source="eu",pool_cluster="edge",kind="NodePool",name="web",code="MACHINE_DELETING",page="https://r.test/pool?a=1&b=2"}',
          values: 1 1 stale,
        }
      - {
          series: 'rollcall_pool_reason{instance="b",source="eu",pool_cluster="edge",kind="NodePool",name="web",code="MACHINE_DELETING",page="https://r.test/pool?a=1&b=2"}',
          values: 1 1 stale,
        }
      - {
          series: 'rollcall_pool_reason{instance="a",source="eu",pool_cluster="edge",kind="NodePool",name="web",code="PDB_ALLOWS_NONE",page="https://r.test/pool?a=1&b=2"}',
          values: _ _ 1 1 1 stale,
        }
      - {
          series: 'rollcall_pool_reason{instance="b",source="eu",pool_cluster="edge",kind="NodePool",name="web",code="PDB_ALLOWS_NONE",page="https://r.test/pool?a=1&b=2"}',
          values: _ _ 1 1 1 1 stale,
        }
      - {
          series: 'rollcall_pool_reason{instance="a",source="eu",pool_cluster="edge",kind="NodePool",name="web",code="MACHINE_FAILED",page="https://r.test/pool?a=1&b=2"}',
          values: _x5 1x4,
        }
      - {
          series: 'rollcall_pool_reason{instance="a",source="eu",pool_cluster="fine",kind="NodePool",name="web",code="ANOTHER_POOLS",page="https://r.test/other"}',
          values: 1x10,
        }
    alert_rule_test:
      # The code changed while it was pending.
      - alertname: RollcallPoolStalled
        eval_time: 3m
        exp_alerts:
          - exp_labels:
              { severity: warning, source: eu, pool_cluster: edge, kind: NodePool, name: web }
            exp_annotations:
              summary: NodePool web of cluster edge in source eu has stalled
              description: The cause is PDB_ALLOWS_NONE. See https://r.test/pool?a=1&b=2 or run 'rollcall status' for the details and a next step.
              code: PDB_ALLOWS_NONE
              dashboard_url: https://r.test/pool?a=1&b=2
      # It changes while it fires, on one replica before the other.
      - alertname: RollcallPoolStalled
        eval_time: 5m
        exp_alerts:
          - exp_labels:
              { severity: warning, source: eu, pool_cluster: edge, kind: NodePool, name: web }
            exp_annotations:
              summary: NodePool web of cluster edge in source eu has stalled
              description: The cause is MACHINE_FAILED. See https://r.test/pool?a=1&b=2 or run 'rollcall status' for the details and a next step.
              code: MACHINE_FAILED
              dashboard_url: https://r.test/pool?a=1&b=2

  - name: a lag fires after 14 days, and skew at its limit
    interval: 1m
    input_series:
      - {
          series: 'rollcall_pool_lag_seconds{source="eu",kind="GKENodePool",name="web"}',
          values: 1209500+60x30,
        }
      - {
          series: 'rollcall_pool_lag_seconds{source="eu",kind="GKENodePool",name="fine"}',
          values: 1200000+60x30,
        }
      - {
          series: 'rollcall_pool_skew_at_limit{source="eu",kind="GKENodePool",name="web"}',
          values: 1x30,
        }
      - {
          series: 'rollcall_pool_skew_at_limit{source="eu",kind="GKENodePool",name="fine"}',
          values: 0x30,
        }
      - {
          series: 'rollcall_pool_reason{source="eu",kind="GKENodePool",name="web",code="MAINTENANCE_EXCLUSION",page="/pool"}',
          values: 1x30,
        }
    alert_rule_test:
      - { alertname: RollcallPoolLagsTooLong, eval_time: 15m }
      - alertname: RollcallPoolLagsTooLong
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, source: eu, kind: GKENodePool, name: web }
            exp_annotations:
              summary: GKENodePool web of source eu has lagged for over 14 days
              description: "'rollcall lag' shows why it is behind its control plane, and when it may be upgraded."
              code: MAINTENANCE_EXCLUSION
              dashboard_url: /pool
      - alertname: RollcallSkewAtLimit
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, source: eu, kind: GKENodePool, name: web }
            exp_annotations:
              summary: GKENodePool web of source eu is at the limit of version skew
              description: Its control plane cannot be upgraded to the next minor version until this pool is upgraded.
              code: MAINTENANCE_EXCLUSION
              dashboard_url: /pool

  - name: standard support fires from 30 days before its end, once for all replicas
    interval: 1m
    input_series:
      - {
          series: 'rollcall_fleetcluster_support_seconds{instance="a",source="eu",name="soon",support="standard",version="1.31",origin="gke"}',
          values: 2592100-60x30,
        }
      - {
          series: 'rollcall_fleetcluster_support_seconds{instance="b",source="eu",name="soon",support="standard",version="1.31",origin="gke"}',
          values: 2592100-60x30,
        }
      - {
          series: 'rollcall_fleetcluster_support_seconds{source="eu",name="ended",support="standard",version="1.31",origin="gke"}',
          values: -86400-60x30,
        }
      - {
          series: 'rollcall_fleetcluster_support_seconds{source="eu",name="ended",support="extended",version="1.31",origin="gke"}',
          values: 86400-60x30,
        }
      - {
          series: 'rollcall_fleetcluster_support_seconds{source="eu",name="fine",support="standard",version="1.31",origin="gke"}',
          values: 2600000-60x30,
        }
    alert_rule_test:
      - alertname: RollcallSupportEnding
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, source: eu, name: ended, version: "1.31", origin: gke }
            exp_annotations:
              summary: Standard support for 1.31 on cluster ended of source eu ends within 30 days, or has ended
              description: "The date's origin is gke, and 'rollcall fleet' shows it. Upgrade the cluster, or give your vendor's date with --support-dates."
      - alertname: RollcallSupportEnding
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, source: eu, name: ended, version: "1.31", origin: gke }
            exp_annotations:
              summary: Standard support for 1.31 on cluster ended of source eu ends within 30 days, or has ended
              description: "The date's origin is gke, and 'rollcall fleet' shows it. Upgrade the cluster, or give your vendor's date with --support-dates."
          - exp_labels: { severity: warning, source: eu, name: soon, version: "1.31", origin: gke }
            exp_annotations:
              summary: Standard support for 1.31 on cluster soon of source eu ends within 30 days, or has ended
              description: "The date's origin is gke, and 'rollcall fleet' shows it. Upgrade the cluster, or give your vendor's date with --support-dates."

  - name: a silent source fires unless it soon reconnects, and a failing store fires
    interval: 1m
    input_series:
      - { series: 'rollcall_source_fresh{source="eu"}', values: 1 0x9 }
      - { series: 'rollcall_source_fresh{source="fine"}', values: 1 0 0 1x7 }
      - { series: 'rollcall_store_healthy{instance="a"}', values: 1 0x9 }
      - { series: 'rollcall_store_healthy{instance="fine"}', values: 1x10 }
    alert_rule_test:
      - alertname: RollcallSourceSilent
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: critical, source: eu }
            exp_annotations:
              summary: Source eu is silent
              description: "No wait on it can pass. Check its collector, or retire it with 'rollcall sources forget'."
      - alertname: RollcallStoreFailing
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations:
              summary: "Rollcall cannot write to its database"
              description: "No wait can pass. The service's log has the cause."

  - name: the service is down only once no replica answers
    interval: 1m
    input_series:
      - { series: 'rollcall_store_healthy{instance="a"}', values: 1 stale }
      - { series: 'rollcall_store_healthy{instance="b"}', values: 1x10 stale }
    alert_rule_test:
      - alertname: RollcallDown
        eval_time: 10m
      - alertname: RollcallDown
        eval_time: 17m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: Prometheus cannot scrape any Rollcall service
              description: "No other alert can fire. Check the service, its database and Prometheus's token."

  - name: a token fires two weeks before it expires, once for all replicas
    interval: 1m
    input_series:
      - { series: 'rollcall_token_expiry_seconds{token="ci",instance="a"}', values: 1200000x20 }
      - { series: 'rollcall_token_expiry_seconds{token="ci",instance="b"}', values: 1200000x20 }
      - { series: 'rollcall_token_expiry_seconds{token="new",instance="a"}', values: 1300000x20 }
    alert_rule_test:
      - alertname: RollcallTokenExpiring
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, token: ci }
            exp_annotations:
              summary: Token ci expires within 14 days, or has expired
              description: "Create another with 'rollcall token create', hand it out, and revoke this one."

  - name: a route fires once it has only failed for a while, on whichever replica sends
    interval: 1m
    input_series:
      - { series: 'rollcall_notify_failures_total{route="chat",instance="a"}', values: 0+1x4 stale }
      - { series: 'rollcall_notify_failures_total{route="chat",instance="b"}', values: 0x4 1+1x20 }
      - { series: 'rollcall_notify_delivered_total{route="chat",instance="b"}', values: 7x25 }
      - { series: 'rollcall_notify_failures_total{route="fine"}', values: 0+1x25 }
      - { series: 'rollcall_notify_delivered_total{route="fine"}', values: 0+1x25 }
      - { series: 'rollcall_notify_failures_total{route="once"}', values: 0 1x25 }
      - { series: 'rollcall_notify_delivered_total{route="once"}', values: 0x25 }
    alert_rule_test:
      - { alertname: RollcallRouteFailing, eval_time: 10m }
      - alertname: RollcallRouteFailing
        eval_time: 17m
        exp_alerts:
          - exp_labels: { severity: warning, route: chat }
            exp_annotations:
              summary: Route chat cannot deliver its notifications
              description: "The service's log has the cause, and 'rollcall notify test' tries the receiver."

  - name: dropped notifications fire, and so does a routes file that stays invalid
    interval: 1m
    input_series:
      - { series: 'rollcall_notify_dropped_total{route="chat"}', values: 0 0 1x9 }
      - { series: 'rollcall_notify_dropped_total{route="fine"}', values: 3x11 }
      - { series: 'rollcall_notify_file_valid{instance="a"}', values: 1 0x10 }
      - { series: 'rollcall_notify_file_valid{instance="b"}', values: 1 1 0x9 }
    alert_rule_test:
      - alertname: RollcallNotificationsDropped
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: warning, route: chat }
            exp_annotations:
              summary: Route chat has dropped notifications that its receiver refused
              description: "Check the route's type and URL with 'rollcall notify test'."
      - { alertname: RollcallRoutesFileInvalid, eval_time: 4m }
      - alertname: RollcallRoutesFileInvalid
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Rollcall's routes file is invalid
              description: "The last valid routes are in use, but the service would not start again. Its log has the error."
