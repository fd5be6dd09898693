{{- if .Values.collector.enabled }}
{{- $values := .Values.collector }}
{{- $name := print (include "rollcall.name" .) "-collector" }}
{{- $component := list . "collector" }}
{{- if not (or $values.server .Values.service.enabled) }}
{{- fail "a collector without the service needs collector.server" }}
{{- end }}
{{- $clouds := compact (list $values.gke $values.eks $values.aks) }}
{{- if gt (len $clouds) 1 }}
{{- fail "a collector polls one cloud; keep one of collector.gke, collector.eks and collector.aks" }}
{{- end }}
{{- if and $clouds $values.namespaces }}
{{- fail "a cloud's API has no namespaces; drop collector.namespaces, or the cloud" }}
{{- end }}
{{- if and $clouds $values.kinds }}
{{- fail "a cloud's API has no custom resources; drop collector.kinds, or the cloud" }}
{{- end }}
{{- if and $values.eksRoles (not $values.eks) }}
{{- fail "collector.eksRoles needs the regions in collector.eks" }}
{{- end }}
{{- $caSecret := ternary .Values.service.tlsSecret $values.caSecret (empty $values.server) }}
{{- /* The collector reads the file only at start-up. A new name for new contents restarts it. */}}
{{- $kindsName := print $name "-kinds-" ($values.kinds | toString | sha256sum | trunc 8) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  labels: {{- include "rollcall.labels" $component | nindent 4 }}
  annotations: {{ toJson $values.serviceAccountAnnotations }}
{{- with $values.kinds }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $kindsName }}
  labels: {{- include "rollcall.labels" $component | nindent 4 }}
data:
  kinds.yaml: {{ toJson . }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "rollcall.labels" $component | nindent 4 }}
spec:
  replicas: 1
  selector:
    matchLabels: {{- include "rollcall.selector" $component | nindent 6 }}
  template:
    {{- include "rollcall.pod" $component | nindent 4 }}
          args:
            - collect
            - {{ print "--source=" $values.source | quote }}
            {{- range $key, $value := $values.sourceLabels }}
            - {{ print "--source-label=" $key "=" $value | quote }}
            {{- end }}
            - {{ print "--server=" ($values.server | default (print (include "rollcall.host" .) ":7655")) | quote }}
            - --http={{ .Values.bindAddress }}:7656
            - --token-file=/etc/rollcall/token/token
            {{- if $caSecret }}
            - --tls-ca=/etc/rollcall/authority/ca.crt
            {{- else if not $values.server }}
            - --plaintext
            {{- end }}
            {{- range $values.namespaces }}
            - {{ print "--namespace=" . | quote }}
            {{- end }}
            {{- if $values.kinds }}
            - --kinds=/etc/rollcall/kinds/kinds.yaml
            {{- end }}
            {{- with $values.gke }}
            - {{ print "--gke=" (join "," .) | quote }}
            - --gke-metadata-server=metadata.google.internal
            {{- end }}
            {{- with $values.eks }}
            - {{ print "--eks=" (join "," .) | quote }}
            {{- end }}
            {{- range $values.eksRoles }}
            - {{ print "--eks-role=" . | quote }}
            {{- end }}
            {{- with $values.aks }}
            - {{ print "--aks=" (join "," .) | quote }}
            {{- end }}
            {{- range $values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env: {{ toJson $values.extraEnv }}
          ports:
            - {name: http, containerPort: 7656}
          {{- include "rollcall.probes" "HTTP" | nindent 10 }}
          volumeMounts:
            - {name: token, mountPath: /etc/rollcall/token, readOnly: true}
            {{- if $caSecret }}
            - {name: authority, mountPath: /etc/rollcall/authority, readOnly: true}
            {{- end }}
            {{- if $values.kinds }}
            - {name: kinds, mountPath: /etc/rollcall/kinds, readOnly: true}
            {{- end }}
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: {{ empty $clouds }}
      # Mount one key of each Secret, so that the collector cannot read other tokens or the TLS key.
      volumes:
        - name: token
          secret:
            secretName: {{ quote .Values.tokensSecret }}
            items: [{key: {{ quote $values.tokenKey }}, path: token}]
        {{- if $caSecret }}
        - name: authority
          secret:
            secretName: {{ quote $caSecret }}
            items: [{key: ca.crt, path: ca.crt}]
        {{- end }}
        {{- if $values.kinds }}
        - name: kinds
          configMap: {name: {{ $kindsName }}}
        {{- end }}
{{- end }}
