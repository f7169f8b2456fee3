apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "karpenter.metadata" (dict "root" . "name" .Values.podDisruptionBudget.name) | nindent 2 }}
spec:
  {{- with include "karpenter.text" .Values.podDisruptionBudget.maxUnavailable }}
  maxUnavailable: {{ . }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "karpenter.selectorLabels" . | nindent 6 }}
