{{- define "karpenter.name" -}}
{{ .Values.nameOverride | default .Chart.Name | toString | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "karpenter.fullname" -}}
{{- $name := include "karpenter.name" . }}
{{- $derived := ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) }}
{{- .Values.fullnameOverride | default $derived | toString | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "karpenter.serviceAccountName" -}}
{{ .Values.serviceAccount.name | default (include "karpenter.fullname" .) }}
{{- end }}

{{/* These select the controller's pods and no others. An upgrade cannot change them. */}}
{{- define "karpenter.selectorLabels" -}}
app.kubernetes.io/name: {{ include "karpenter.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/*
An object's metadata, with the labels and annotations that every object has.
Takes a dict: root, and optionally suffix or name, namespace (false for a
cluster-scoped object), labels and annotations.
*/}}
{{- define "karpenter.metadata" -}}
{{- $root := .root }}
{{- $labels := include "karpenter.selectorLabels" $root | fromYaml }}
{{- $_ := set $labels "helm.sh/chart" (printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_" | trunc 63 | trimSuffix "-") }}
{{- $_ := set $labels "app.kubernetes.io/version" ($root.Chart.AppVersion | replace "+" "_") }}
{{- $_ := set $labels "app.kubernetes.io/managed-by" $root.Release.Service -}}
name: {{ .name | default (print (include "karpenter.fullname" $root) (.suffix | default "")) | quote }}
{{- with ternary .namespace $root.Release.Namespace (hasKey . "namespace") }}
namespace: {{ quote . }}
{{- end }}
labels:
  {{- mergeOverwrite $labels ($root.Values.additionalLabels | default dict) (.labels | default dict) | toYaml | nindent 2 }}
{{- with mergeOverwrite dict ($root.Values.additionalAnnotations | default dict) (.annotations | default dict) }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* The one image, which holds /controller, /agent and /webhook. */}}
{{- define "karpenter.image" -}}
{{- $image := .Values.controller.image }}
{{- required "controller.image.repository is empty: name the repository that you pushed the image to" $image.repository -}}
:{{ include "karpenter.text" $image.tag | default .Chart.AppVersion }}{{ with $image.digest }}@{{ . }}{{ end }}
{{- end }}

{{- define "karpenter.containerSecurityContext" -}}
runAsNonRoot: true
runAsUser: 65532
runAsGroup: 65532
privileged: false
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities:
  drop: [ALL]
{{- end }}

{{/*
A scalar as text, a map as JSON, and nothing for null. Test this, not the value, since
`if`, `with` and `default` take 0 and false for unset. Whole numbers, which a
values file turns into floats, come out with no exponent.
*/}}
{{- define "karpenter.text" -}}
{{- if and (kindIs "float64" .) (eq (floor .) .) }}{{ int64 . }}
{{- else if kindIs "map" . }}{{ toJson . }}
{{- else if not (kindIs "invalid" .) }}{{ . }}{{ end }}
{{- end }}

{{/* Those entries of a dict that are not empty, as YAML. */}}
{{- define "karpenter.present" -}}
{{- $present := dict }}
{{- range $key, $value := . }}
{{- if $value }}{{ $_ := set $present $key $value }}{{ end }}
{{- end }}
{{- with $present }}{{ toYaml . }}{{ end }}
{{- end }}

{{/* A binding of the role of the same name to the controller. Takes kind, and what karpenter.metadata takes. */}}
{{- define "karpenter.binding" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
metadata:
  {{- include "karpenter.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ .kind }}
  name: {{ (include "karpenter.metadata" . | fromYaml).name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "karpenter.serviceAccountName" .root | quote }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}
