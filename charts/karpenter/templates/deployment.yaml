{{- $controller := .Values.controller }}
{{- $selector := include "karpenter.selectorLabels" . | fromYaml }}

{{- /* Terms and constraints that name no pods are about the controller's own. */}}
{{- $affinity := deepCopy (.Values.affinity | default dict) }}
{{- $spread := deepCopy (.Values.topologySpreadConstraints | default list) }}
{{- $terms := $spread }}
{{- range list $affinity.podAffinity $affinity.podAntiAffinity | compact }}
{{- $terms = concat $terms (.requiredDuringSchedulingIgnoredDuringExecution | default list) }}
{{- range .preferredDuringSchedulingIgnoredDuringExecution }}
{{- $terms = append $terms .podAffinityTerm }}
{{- end }}
{{- end }}
{{- range $terms }}
{{- if not (hasKey . "labelSelector") }}{{ $_ := set . "labelSelector" (dict "matchLabels" $selector) }}{{ end }}
{{- end -}}

apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "karpenter.metadata" (dict "root" .) | nindent 2 }}
spec:
  {{- with include "karpenter.text" .Values.replicas }}
  replicas: {{ . }}
  {{- end }}
  {{- with include "karpenter.text" .Values.revisionHistoryLimit }}
  revisionHistoryLimit: {{ . }}
  {{- end }}
  {{- with .Values.strategy }}
  strategy:
    {{- /* Helm merges the default rollingUpdate into any strategy. */}}
    {{- ternary (omit . "rollingUpdate") . (eq (.type | default "") "Recreate") | toYaml | nindent 4 }}
  {{- end }}
  selector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- mergeOverwrite dict (.Values.podLabels | default dict) $selector | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "karpenter.serviceAccountName" . | quote }}
      automountServiceAccountToken: true
      {{- with include "karpenter.text" .Values.terminationGracePeriodSeconds }}
      terminationGracePeriodSeconds: {{ . }}
      {{- end }}
      {{- with include "karpenter.text" .Values.hostNetwork }}
      hostNetwork: {{ . }}
      {{- end }}
      {{- $pod := pick .Values "priorityClassName" "schedulerName" "dnsPolicy" "dnsConfig" "imagePullSecrets" "nodeSelector" "tolerations" "initContainers" }}
      {{- $pod = merge (dict "securityContext" .Values.podSecurityContext "volumes" .Values.extraVolumes "affinity" $affinity "topologySpreadConstraints" $spread) $pod }}
      {{- include "karpenter.present" $pod | nindent 6 }}
      containers:
        - name: {{ $controller.containerName | quote }}
          image: {{ include "karpenter.image" . | quote }}
          env:
            {{- include "karpenter.env" . | nindent 12 }}
          ports:
            - name: http-metrics
              containerPort: {{ $controller.metrics.port }}
              protocol: TCP
            - name: http
              containerPort: {{ $controller.healthProbe.port }}
              protocol: TCP
          {{- /* The probes are served only once AWS has answered the first calls. */}}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 10
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 30
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 30
          securityContext:
            {{- include "karpenter.containerSecurityContext" . | nindent 12 }}
            {{- with include "karpenter.present" (pick ($controller.securityContext | default dict) "appArmorProfile" "seLinuxOptions" "seccompProfile") }}
            {{- nindent 12 . }}
            {{- end }}
          {{- include "karpenter.present" (dict "imagePullPolicy" .Values.imagePullPolicy "envFrom" $controller.envFrom "resources" $controller.resources "volumeMounts" $controller.extraVolumeMounts) | nindent 10 }}
        {{- range $sidecar := deepCopy ($controller.sidecarContainer | default list) }}
        {{- with concat ($sidecar.volumeMounts | default list) ($controller.extraVolumeMounts | default list) ($controller.sidecarVolumeMounts | default list) }}
        {{- $_ := set $sidecar "volumeMounts" . }}
        {{- end }}
        {{- list $sidecar | toYaml | nindent 8 }}
        {{- end }}
