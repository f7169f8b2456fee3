{{/*
Helpers for the two optional parts. Each takes a list of the root context and
the part's name, "agent" or "webhook".
*/}}

{{/* Short enough for a Service. */}}
{{- define "karpenter.part.name" -}}
{{ include "karpenter.fullname" (first .) | trunc 55 | trimSuffix "-" }}-{{ index . 1 }}
{{- end }}

{{- define "karpenter.part.selectorLabels" -}}
app.kubernetes.io/name: {{ printf "%s-%s" (include "karpenter.name" (first .) | trunc 55 | trimSuffix "-") (index . 1) | quote }}
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- end }}

{{/* A third item may give more arguments for karpenter.metadata. */}}
{{- define "karpenter.part.metadata" -}}
{{- $args := dict "root" (first .) "name" (include "karpenter.part.name" .) "labels" (include "karpenter.part.selectorLabels" . | fromYaml) }}
{{- range $key, $value := slice . 2 | first }}{{ $_ := set $args $key $value }}{{ end }}
{{- include "karpenter.metadata" $args }}
{{- end }}

{{- define "karpenter.part.podSpec" -}}
{{- $values := (first .).Values }}
{{- $own := pick (get $values (index . 1)) "priorityClassName" "nodeSelector" "affinity" "tolerations" -}}
serviceAccountName: {{ include "karpenter.part.name" . | quote }}
securityContext:
  seccompProfile: {type: RuntimeDefault}
{{ include "karpenter.present" (set $own "imagePullSecrets" $values.imagePullSecrets) }}
{{- end }}

{{- define "karpenter.part.container" -}}
{{- $values := (first .).Values -}}
image: {{ include "karpenter.image" (first .) | quote }}
command: [/{{ index . 1 }}]
securityContext:
  {{- include "karpenter.containerSecurityContext" (first .) | nindent 2 }}
{{ include "karpenter.present" (dict "imagePullPolicy" $values.imagePullPolicy "resources" (get $values (index . 1)).resources) }}
{{- end }}
