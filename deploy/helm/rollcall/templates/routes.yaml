{{- if .Values.service.enabled }}
{{- $routes := list }}
{{- $names := dict }}
{{- range .Values.service.routes }}
{{- if hasKey $names .name }}
{{- fail (printf "two of service.routes are named %s; give each its own name" .name) }}
{{- end }}
{{- $_ := set $names .name true }}
{{- $route := pick . "name" "type" "url" "source" "namespace" "selector" }}
{{- /* Helm reads a bare `on` as the key "true". */}}
{{- $_ := set $route "on" (get . "on" | default (get . "true")) }}
{{- $keys := dict "url-file" (ternary "" .name (hasKey . "url")) "secret-file" .secretKey "ca-file" .caKey }}
{{- range $field, $key := $keys }}
{{- if $key }}
{{- $_ := set $route $field (print "../receivers/" $key) }}
{{- end }}
{{- end }}
{{- $routes = append $routes $route }}
{{- end }}
# The service reloads this file. It exists even when empty, so that the first route needs no restart.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "rollcall.name" . }}-routes
  labels: {{- include "rollcall.labels" (list . "service") | nindent 4 }}
data:
  routes.yaml: | {{- toYaml $routes | nindent 4 }}
{{- end }}
