{{- $dashboard := .Values.dashboard | default dict }}
{{- if $dashboard.enabled }}
{{- $labels := dict }}
{{- range $key, $value := $dashboard.labels | default (dict "grafana_dashboard" "1") }}
{{- $_ := set $labels $key (include "karpenter.text" $value) }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "karpenter.metadata" (dict "root" . "suffix" "-dashboard" "namespace" ($dashboard.namespace | default .Release.Namespace) "labels" $labels "annotations" $dashboard.annotations) | nindent 2 }}
data:
  tenon.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
