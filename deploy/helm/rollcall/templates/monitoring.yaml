{{- if .Values.service.enabled }}
{{- $labels := include "rollcall.labels" (list . "service") | fromYaml | merge (deepCopy .Values.monitoring.labels) }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "rollcall.name" . }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "rollcall.selector" (list . "service") | nindent 6 }}
  endpoints:
    - port: dashboard
      authorization:
        credentials: {name: {{ quote .Values.tokensSecret }}, key: prometheus}
      {{- with .Values.service.tlsSecret }}
      scheme: https
      tlsConfig:
        serverName: {{ include "rollcall.host" $ }}
        ca:
          secret: {name: {{ quote . }}, key: ca.crt}
      {{- end }}
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "rollcall.name" . }}
  labels: {{- toYaml $labels | nindent 4 }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- end }}
