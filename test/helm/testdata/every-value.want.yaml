# Fields that every-value.yaml must produce. Lists are compared whole, and maps by the keys given here.
kind: Deployment
metadata: {name: karpenter}
spec:
  replicas: 3
  revisionHistoryLimit: 4
  strategy: {rollingUpdate: {maxUnavailable: 2}}
  template:
    metadata:
      labels: {pod: label}
      annotations: {vault: "{{ not a template }}"}
    spec:
      serviceAccountName: robot
      securityContext: {fsGroup: 1000, seccompProfile: {type: RuntimeDefault}}
      priorityClassName: system-node-critical
      schedulerName: mine
      terminationGracePeriodSeconds: 45
      hostNetwork: true
      dnsPolicy: Default
      dnsConfig: {searches: [example.com]}
      imagePullSecrets: [{name: pull}]
      nodeSelector: {pool: system, kubernetes.io/os: linux}
      tolerations: [{key: system}]
      affinity:
        nodeAffinity: null
        podAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - podAffinityTerm:
                labelSelector: &own {matchLabels: {app.kubernetes.io/name: karpenter, app.kubernetes.io/instance: karpenter}}
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - labelSelector: {matchLabels: {app: noisy, app.kubernetes.io/name: null}}
      topologySpreadConstraints: [{topologyKey: rack, labelSelector: *own}]
      initContainers: [{name: init}]
      volumes: [{name: shared}, {name: side}]
      containers:
        - name: main
          image: example.com/tenon:1234567@sha256:abc
          imagePullPolicy: Always
          envFrom: [{configMapRef: {name: more}}]
          resources: {limits: {memory: 1Gi}}
          ports: [{name: http-metrics, containerPort: 9000}, {name: http, containerPort: 9001}]
          livenessProbe: {httpGet: {path: /healthz, port: http}}
          readinessProbe: {httpGet: {path: /readyz, port: http}}
          securityContext:
            runAsUser: 65532
            runAsGroup: 65532
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            appArmorProfile: {type: RuntimeDefault}
            seLinuxOptions: {level: s0}
            seccompProfile: {type: Unconfined}
          volumeMounts: [{mountPath: /shared}]
        - name: side
          volumeMounts: [{mountPath: /own}, {mountPath: /shared}, {mountPath: /side}]
---
kind: Service
metadata: {name: karpenter, annotations: {service: annotation}}
spec: {type: ClusterIP, ports: [{name: http-metrics, port: 9000}]}
---
kind: ServiceAccount
metadata: {name: robot, annotations: {eks.amazonaws.com/role-arn: role, service: null}}
---
kind: ClusterRoleBinding
metadata: {name: karpenter-core}
subjects: [{name: robot, namespace: autoscaling}]
---
kind: PodDisruptionBudget
metadata: {name: budget}
spec: {maxUnavailable: 50%}
---
kind: ServiceMonitor
metadata: {name: karpenter, labels: {release: prometheus}}
spec:
  sampleLimit: 1000000
  endpoints:
    - {port: http-metrics, path: /metrics, interval: 15s, relabelings: [{regex: pod}], metricRelabelings: [{regex: go_.*}]}
