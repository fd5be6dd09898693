{{- if .Values.service.enabled }}
{{- $values := .Values.service }}
{{- $name := include "rollcall.name" . }}
{{- $component := list . "service" }}
{{- if and (gt (int $values.replicas) 1) (not $values.postgresSecret) }}
{{- fail "SQLite supports only one replica; set service.postgresSecret for more" }}
{{- end }}
{{- /* The service reads the file only at start-up. A new name for new contents restarts it. */}}
{{- $datesName := print $name "-support-dates-" ($values.supportDates | toJson | sha256sum | trunc 8) }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "rollcall.labels" $component | nindent 4 }}
  annotations: {{ toJson $values.annotations }}
spec:
  type: {{ $values.type }}
  selector: {{- include "rollcall.selector" $component | nindent 4 }}
  ports:
    - {name: api, port: 7655, targetPort: api}
    - {name: dashboard, port: 7656, targetPort: http}
{{- with $values.supportDates }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $datesName }}
  labels: {{- include "rollcall.labels" $component | nindent 4 }}
data:
  support-dates.yaml: {{ toYaml . | toJson }}
{{- end }}
---
apiVersion: apps/v1
kind: {{ if $values.postgresSecret }}Deployment{{ else }}StatefulSet{{ end }}
metadata:
  name: {{ $name }}
  labels: {{- include "rollcall.labels" $component | nindent 4 }}
spec:
  replicas: {{ $values.replicas }}
  selector:
    matchLabels: {{- include "rollcall.selector" $component | nindent 6 }}
  {{- if not $values.postgresSecret }}
  serviceName: {{ $name }}
  # With Parallel, a pod that never became ready is replaced once the values are corrected.
  podManagementPolicy: Parallel
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: {{ $values.storage.size | quote }}}
        {{- with $values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
  {{- end }}
  template:
    {{- include "rollcall.pod" $component | nindent 4 }}
          args:
            - serve
            - --listen={{ .Values.bindAddress }}:7655
            - --http={{ .Values.bindAddress }}:7656
            - {{ print "--retention=" $values.retention | quote }}
            - --grants=/etc/rollcall/grants/grants.yaml
            - --notify=/etc/rollcall/routes/routes.yaml
            {{- with $values.externalUrl }}
            - {{ print "--external-url=" . | quote }}
            {{- end }}
            {{- if $values.supportDates }}
            - --support-dates=/etc/rollcall/support-dates/support-dates.yaml
            {{- end }}
            {{- if $values.tlsSecret }}
            - --tls-cert=/etc/rollcall/tls/tls.crt
            - --tls-key=/etc/rollcall/tls/tls.key
            {{- else }}
            - --insecure
            {{- end }}
            {{- range $values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            # A variable and not a flag, so that `kubectl exec ... rollcall db backup` uses it too.
            - name: ROLLCALL_DB
              {{- if $values.postgresSecret }}
              valueFrom:
                secretKeyRef: {name: {{ quote $values.postgresSecret }}, key: url}
              {{- else }}
              value: /var/lib/rollcall/rollcall.db
              {{- end }}
            {{- range $values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: api, containerPort: 7655}
            - {name: http, containerPort: 7656}
          {{- include "rollcall.probes" (ternary "HTTP" "HTTPS" (empty $values.tlsSecret)) | nindent 10 }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: grants, mountPath: /etc/rollcall/grants, readOnly: true}
            - {name: tokens, mountPath: /etc/rollcall/tokens, readOnly: true}
            - {name: routes, mountPath: /etc/rollcall/routes, readOnly: true}
            - {name: receivers, mountPath: /etc/rollcall/receivers, readOnly: true}
            {{- if $values.supportDates }}
            - {name: support-dates, mountPath: /etc/rollcall/support-dates, readOnly: true}
            {{- end }}
            {{- if $values.tlsSecret }}
            - {name: tls, mountPath: /etc/rollcall/tls, readOnly: true}
            {{- end }}
            {{- if not $values.postgresSecret }}
            - {name: data, mountPath: /var/lib/rollcall}
            {{- end }}
      automountServiceAccountToken: false
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "rollcall.selector" $component | nindent 14 }}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: grants, configMap: {name: {{ $name }}-grants}}
        - {name: tokens, secret: {secretName: {{ quote .Values.tokensSecret }}}}
        - {name: routes, configMap: {name: {{ $name }}-routes}}
        {{- /* After `helm upgrade --reuse-values` from release 0.1.0, this value is missing. */}}
        - name: receivers
          secret: {secretName: {{ $values.routesSecret | default "rollcall-routes" | quote }}, optional: true}
        {{- if $values.supportDates }}
        - {name: support-dates, configMap: {name: {{ $datesName }}}}
        {{- end }}
        {{- if $values.tlsSecret }}
        - {name: tls, secret: {secretName: {{ quote $values.tlsSecret }}}}
        {{- end }}
{{- /* With one replica, a budget would block the node drains that pipelines are waiting for. */}}
{{- if gt (int $values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  labels: {{- include "rollcall.labels" $component | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "rollcall.selector" $component | nindent 6 }}
{{- end }}
{{- end }}
