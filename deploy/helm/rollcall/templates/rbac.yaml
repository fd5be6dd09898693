{{- if and .Values.collector.enabled (not (or .Values.collector.gke .Values.collector.eks .Values.collector.aks)) }}
{{- $values := .Values.collector }}
{{- $permissions := .Files.Get "files/permissions.yaml" | fromYaml }}
{{- $cluster := $values.extraRules }}
{{- $namespaced := $values.extraNamespacedRules }}
{{- range prepend $values.providers "nodes" | uniq }}
{{- if not (hasKey $permissions .) }}
{{- fail (printf "collector.providers has %s; choose among %s" (quote .) (keys $permissions | sortAlpha | join ", ")) }}
{{- end }}
{{- $cluster = concat $cluster (dig . "cluster" list $permissions) }}
{{- $namespaced = concat $namespaced (dig . "namespaced" list $permissions) }}
{{- end }}

{{- $roles := list (dict "kind" "ClusterRole" "rules" (ternary (concat $cluster $namespaced) $cluster (empty $values.namespaces))) }}
{{- range $values.namespaces }}
{{- $roles = append $roles (dict "kind" "Role" "namespace" . "rules" $namespaced) }}
{{- end }}

{{- $account := print (include "rollcall.name" .) "-collector" }}
{{- range $roles }}
{{- $metadata := dict "name" (print $.Release.Namespace ":" $account) "labels" (include "rollcall.labels" (list $ "collector") | fromYaml) | merge (pick . "namespace") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules:
  {{- range .rules }}
  - {{ merge (deepCopy .) (dict "verbs" (list "get" "list" "watch")) | toJson }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ .kind }}, name: {{ quote $metadata.name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $account }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
{{- end }}
