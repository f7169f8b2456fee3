apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  name: claim-pinned
  labels: {karpenter.sh/nodepool: default, karpenter.sh/capacity-type: on-demand, node.kubernetes.io/instance-type: m5.large, topology.kubernetes.io/zone: us-east-1a}
spec:
  nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
  requirements: []
  terminationGracePeriod: 1h
status:
  nodeName: pinned
  providerID: aws:///us-east-1a/i-00000000000000001
  conditions:
    - {type: Initialized, status: "True", reason: Initialized, message: "", lastTransitionTime: $THEN}
    - {type: Drifted, status: "True", reason: NodeClassDrift, message: "", lastTransitionTime: $THEN}
---
apiVersion: v1
kind: Node
metadata:
  name: pinned
  annotations: {karpenter.sh/do-not-disrupt: "true"}
  labels: {karpenter.sh/nodepool: default, karpenter.sh/registered: "true", karpenter.sh/initialized: "true", node.kubernetes.io/instance-type: m5.large}
spec: {providerID: aws:///us-east-1a/i-00000000000000001}
status: {conditions: [{type: Ready, status: "True"}]}
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata: {name: claim-auto, labels: {karpenter.sh/nodepool: auto}}
spec:
  nodeClassRef: {group: eks.amazonaws.com, kind: NodeClass, name: default}
  requirements: []
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: lost, namespace: default}
spec: {volumeName: gone, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: bereft, namespace: default}
spec:
  nodeName: steady
  containers: [{name: app, image: pause}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: lost}}]
---
apiVersion: karpenter.sh/v1alpha1
kind: NodeOverlay
metadata: {name: discount}
spec: {priceAdjustment: "-20%", requirements: []}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: viewer}
rules:
  - {apiGroups: ["", policy, storage.k8s.io, karpenter.sh, karpenter.k8s.aws], resources: ["*"], verbs: [get, list]}
  - {apiGroups: [apps], resources: [daemonsets], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: viewer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: viewer}
subjects: [{kind: User, name: viewer}]
