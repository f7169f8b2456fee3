{{- $monitor := .Values.serviceMonitor | default dict }}
{{- if and $monitor.enabled (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1") }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "karpenter.metadata" (dict "root" . "labels" $monitor.additionalLabels) | nindent 2 }}
spec:
  {{- with include "karpenter.text" $monitor.sampleLimit }}
  sampleLimit: {{ . }}
  {{- end }}
  namespaceSelector:
    matchNames: [{{ quote .Release.Namespace }}]
  selector:
    matchLabels:
      {{- include "karpenter.selectorLabels" . | nindent 6 }}
  endpoints:
    {{- $endpoint := include "karpenter.present" (dict "port" "http-metrics" "path" "/metrics" "relabelings" $monitor.relabelings "metricRelabelings" $monitor.metricRelabelings) | fromYaml }}
    {{- mergeOverwrite $endpoint ($monitor.endpointConfig | default dict) | list | toYaml | nindent 4 }}
{{- end }}
