# Every value that shapes an object, set to something other than its default.
additionalLabels: {team: platform}
additionalAnnotations: {owner: platform}
podLabels: {pod: label}
podAnnotations: {vault: "{{ not a template }}"}
service: {annotations: {service: annotation}}
serviceAccount: {name: robot, annotations: {eks.amazonaws.com/role-arn: role}}
additionalClusterRoleRules: [{apiGroups: [""], resources: [limitranges], verbs: [get]}]
serviceMonitor:
  enabled: true
  additionalLabels: {release: prometheus}
  relabelings: [{action: labeldrop, regex: pod}]
  metricRelabelings: [{action: drop, regex: go_.*}]
  endpointConfig: {interval: 15s}
  sampleLimit: 1000000
replicas: 3
revisionHistoryLimit: 4
strategy: {rollingUpdate: {maxUnavailable: 2}}
podDisruptionBudget: {name: budget, maxUnavailable: 50%}
podSecurityContext: {fsGroup: 1000}
priorityClassName: system-node-critical
schedulerName: mine
terminationGracePeriodSeconds: 45
hostNetwork: true
dnsPolicy: Default
dnsConfig: {searches: [example.com]}
imagePullPolicy: Always
imagePullSecrets: [{name: pull}]
nodeSelector: {pool: system}
tolerations: [{key: system, operator: Exists}]
affinity:
  nodeAffinity: null
  podAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 1, podAffinityTerm: {topologyKey: region}}
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      - {topologyKey: rack, labelSelector: {matchLabels: {app: noisy}}}
topologySpreadConstraints: [{topologyKey: rack, maxSkew: 2, whenUnsatisfiable: ScheduleAnyway}]
initContainers: [{name: init, image: init}]
extraVolumes: [{name: shared, emptyDir: {}}, {name: side, emptyDir: {}}]
controller:
  containerName: main
  image: {repository: example.com/tenon, tag: 1234567, digest: "sha256:abc"}
  envFrom: [{configMapRef: {name: more}}]
  resources: {limits: {memory: 1Gi}}
  securityContext:
    appArmorProfile: {type: RuntimeDefault}
    seLinuxOptions: {level: s0}
    seccompProfile: {type: Unconfined}
  extraVolumeMounts: [{name: shared, mountPath: /shared}]
  sidecarContainer: [{name: side, image: side, volumeMounts: [{name: side, mountPath: /own}]}]
  sidecarVolumeMounts: [{name: side, mountPath: /side}]
  metrics: {port: 9000}
  healthProbe: {port: 9001}
