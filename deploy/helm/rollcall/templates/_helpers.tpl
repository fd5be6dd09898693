{{/* The service's name, truncated to leave room for a suffix. */}}
{{- define "rollcall.name" -}}
{{- ternary .Release.Name (print .Release.Name "-rollcall") (contains "rollcall" .Release.Name) | trunc 50 | trimSuffix "-" -}}
{{- end }}

{{- define "rollcall.host" -}}
{{ include "rollcall.name" . }}.{{ .Release.Namespace }}.svc
{{- end }}

{{/* The next three templates take (list $ COMPONENT), where COMPONENT is "service" or "collector". */}}

{{- define "rollcall.selector" -}}
app.kubernetes.io/name: rollcall
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "rollcall.labels" -}}
{{ include "rollcall.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
{{- end }}

{{/* The start of a pod's template, up to its one container's arguments. */}}
{{- define "rollcall.pod" -}}
{{- $root := first . }}
{{- $values := get $root.Values (last .) -}}
metadata:
  labels: {{- include "rollcall.labels" . | nindent 4 }}
    {{- if $values.aks }}
    azure.workload.identity/use: "true"
    {{- end }}
  annotations: {{ toJson $values.podAnnotations }}
spec:
  # Service links would add ROLLCALL_* variables, which could be mistaken for settings.
  enableServiceLinks: false
  imagePullSecrets: {{ toJson $root.Values.image.pullSecrets }}
  nodeSelector: {{ toJson $values.nodeSelector }}
  tolerations: {{ toJson $values.tolerations }}
  securityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
    {{- /* OpenShift assigns the user and group IDs itself, and rejects any others. */}}
    {{- if not ($root.Capabilities.APIVersions.Has "security.openshift.io/v1") }}
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
    {{- end }}
  containers:
    - name: {{ last . }}
      image: {{ printf "%s:%s" $root.Values.image.repository ($root.Values.image.tag | default $root.Chart.AppVersion) | quote }}
      resources: {{ toJson $values.resources }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
{{- end }}

{{/* Takes HTTP or HTTPS. The startup probe is long because the service loads its database first. */}}
{{- define "rollcall.probes" -}}
startupProbe:
  httpGet: {path: /healthz, port: http, scheme: {{ . }}}
  periodSeconds: 2
  failureThreshold: 300
livenessProbe:
  httpGet: {path: /healthz, port: http, scheme: {{ . }}}
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: {path: /readyz, port: http, scheme: {{ . }}}
  periodSeconds: 5
  timeoutSeconds: 5
{{- end }}
