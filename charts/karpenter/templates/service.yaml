apiVersion: v1
kind: Service
metadata:
  {{- include "karpenter.metadata" (dict "root" . "annotations" (.Values.service).annotations) | nindent 2 }}
spec:
  type: ClusterIP
  selector:
    {{- include "karpenter.selectorLabels" . | nindent 4 }}
  ports:
    - name: http-metrics
      port: {{ .Values.controller.metrics.port }}
      targetPort: http-metrics
      protocol: TCP
