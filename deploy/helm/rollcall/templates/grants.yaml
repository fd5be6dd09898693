{{- if .Values.service.enabled }}
{{- $grants := deepCopy .Values.service.grants }}
{{- if and .Values.collector.enabled (not .Values.collector.server) }}
{{- $grants = append $grants (dict "name" .Values.collector.tokenKey "role" "collector" "source" .Values.collector.source) }}
{{- end }}
{{- if .Values.monitoring.serviceMonitor }}
{{- $grants = append $grants (dict "name" "prometheus" "role" "reader" "scope" "*") }}
{{- end }}
{{- range $grants }}
{{- if not (hasKey . "certificate") }}
{{- $_ := set . "token-file" (print "../tokens/" .name) }}
{{- end }}
{{- end }}
# The service reloads this file, so a change needs no restart.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "rollcall.name" . }}-grants
  labels: {{- include "rollcall.labels" (list . "service") | nindent 4 }}
data:
  grants.yaml: | {{- toYaml $grants | nindent 4 }}
{{- end }}
