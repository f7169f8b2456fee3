{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "karpenter.metadata" (dict "root" . "name" (include "karpenter.serviceAccountName" .) "annotations" .Values.serviceAccount.annotations) | nindent 2 }}
{{- end }}
