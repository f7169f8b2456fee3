{{- if (.Values.agent).enabled }}
{{- if semverCompare "<1.30.0-0" .Capabilities.KubeVersion.Version }}
{{- fail "agent.enabled needs Kubernetes 1.30 or later, whose admission policies confine each agent to its own Node" }}
{{- end }}
{{- $name := include "karpenter.part.name" (list . "agent") }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "karpenter.part.metadata" (list . "agent") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "karpenter.part.metadata" (list . "agent" (dict "namespace" false)) | nindent 2 }}
rules:
  # RBAC cannot say "your own Node" or "one annotation". The policy below does.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "karpenter.part.metadata" (list . "agent" (dict "namespace" false)) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name | quote }}, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "karpenter.part.metadata" (list . "agent" (dict "namespace" false)) | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [nodes]
  matchConditions:
    - name: is-the-agent
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ $name }}'
  variables:
    - name: key
      expression: "'tenon.sh/agent-report'"
    - name: before
      expression: oldObject.metadata.?annotations.orValue({})
    - name: after
      expression: object.metadata.?annotations.orValue({})
  validations:
    - expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([]) == [object.metadata.name]
      message: the agent may change only the Node named in its pod's token
      reason: Forbidden
    # Metadata is compared field by field, so that fields added to Kubernetes later are covered too.
    - expression: >-
        object.spec == oldObject.spec &&
        [object.metadata, oldObject.metadata].all(metadata, dyn(metadata).all(field,
          field in ['annotations', 'managedFields'] ||
          dyn(object.metadata)[?field] == dyn(oldObject.metadata)[?field])) &&
        [variables.before, variables.after].all(annotations, annotations.all(key,
          key == variables.key || variables.before[?key] == variables.after[?key]))
      message: the agent may change only the annotation tenon.sh/agent-report
      reason: Forbidden
    - expression: size(bytes(variables.after[?variables.key].orValue(''))) <= 4096
      message: the agent's report may not exceed 4096 bytes
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "karpenter.part.metadata" (list . "agent" (dict "namespace" false)) | nindent 2 }}
spec:
  policyName: {{ $name | quote }}
  validationActions: [Deny]
{{- end }}
