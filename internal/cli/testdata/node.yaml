apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  name: claim-$NAME
  finalizers: [karpenter.sh/termination]
  annotations:
    karpenter.k8s.aws/ec2nodeclass-hash: "$HASH"
    karpenter.k8s.aws/ec2nodeclass-hash-version: v6
    karpenter.sh/nodepool-hash: "$POOL_HASH"
    karpenter.sh/nodepool-hash-version: $POOL_VERSION
  labels:
    karpenter.sh/nodepool: default
    karpenter.sh/capacity-type: on-demand
    node.kubernetes.io/instance-type: m5.large
    topology.kubernetes.io/zone: us-east-1a
spec:
  nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
  requirements: []
status:
  nodeName: $NAME
  providerID: aws:///us-east-1a/$INSTANCE
  imageID: $IMAGE
  conditions:
    - {type: Launched, status: "True", reason: Launched, message: "", lastTransitionTime: $THEN}
    - {type: Registered, status: "True", reason: Registered, message: "", lastTransitionTime: $THEN}
    - {type: Initialized, status: "True", reason: Initialized, message: "", lastTransitionTime: $THEN}
    - {type: $CONDITION, status: "True", reason: NodeClassDrift, message: "", lastTransitionTime: $THEN}
---
apiVersion: v1
kind: Node
metadata:
  name: $NAME
  labels:
    karpenter.sh/nodepool: default
    karpenter.sh/registered: "true"
    karpenter.sh/initialized: "true"
    karpenter.sh/capacity-type: on-demand
    node.kubernetes.io/instance-type: m5.large
    topology.kubernetes.io/zone: us-east-1a
spec:
  providerID: aws:///us-east-1a/$INSTANCE
status:
  capacity: {cpu: "2", memory: 8Gi, pods: "29"}
  allocatable: {cpu: "2", memory: 8Gi, pods: "29"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata: {name: on-$NAME, namespace: default, labels: {node: $NAME}}
spec:
  nodeName: $NAME
  containers: [{name: app, image: pause, resources: {requests: {cpu: 1500m, memory: 2Gi}}}]
status: {phase: Running}
