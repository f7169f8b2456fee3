{{- if (.Values.agent).enabled }}
{{- $agent := .Values.agent }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "karpenter.part.metadata" (list . "agent") | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "karpenter.part.selectorLabels" (list . "agent") | nindent 6 }}
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 25%
  template:
    metadata:
      labels:
        {{- include "karpenter.part.selectorLabels" (list . "agent") | nindent 8 }}
    spec:
      {{- include "karpenter.part.podSpec" (list . "agent") | nindent 6 }}
      # At EC2's default hop limit of 1, a metadata token reaches no further than the host.
      hostNetwork: true
      dnsPolicy: Default
      containers:
        - name: agent
          {{- include "karpenter.part.container" (list . "agent") | nindent 10 }}
          args:
            - {{ printf "--metadata-endpoint=%s" $agent.metadataEndpoint | quote }}
            - {{ printf "--poll-interval=%s" $agent.pollInterval | quote }}
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
{{- end }}
