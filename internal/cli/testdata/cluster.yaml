apiVersion: apps/v1
kind: Deployment
metadata: {name: karpenter, namespace: kube-system, labels: {app.kubernetes.io/name: karpenter}}
spec:
  selector: {matchLabels: {app: karpenter}}
  template:
    metadata: {labels: {app: karpenter}}
    spec:
      containers:
        - name: controller
          image: example.com/karpenter:1
          env:
            - {name: CLUSTER_NAME, value: sandbox}
            - {name: INTERRUPTION_QUEUE, value: sandbox}
            - {name: ENABLE_ZONAL_SHIFT, value: "true"}
status: {replicas: 1, readyReplicas: 1, availableReplicas: 1}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: careful, namespace: default}
spec:
  maxUnavailable: 0
  selector: {matchExpressions: [{key: node, operator: In, values: [drifted, leaving]}]}
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: csi-1}
spec: {attacher: ebs.csi.aws.com, nodeName: leaving, source: {persistentVolumeName: data}}
---
apiVersion: v1
kind: Pod
metadata: {name: typo, namespace: default}
spec:
  nodeSelector: {node.kubernetes.io/instance-type: m5.larg}
  containers: [{name: app, image: pause}]
status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}
---
apiVersion: v1
kind: Pod
metadata: {name: waiting, namespace: kube-system}
spec:
  containers: [{name: app, image: pause, resources: {requests: {cpu: "3"}}}]
status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata: {name: claim-failing, labels: {karpenter.sh/nodepool: default}}
spec:
  nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
  requirements: []
status:
  conditions:
    - {type: Launched, status: Unknown, reason: Unauthorized, message: "denied \e]0;title\a \x9b2J", lastTransitionTime: $THEN}
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: broken}
spec:
  role: KarpenterNodeRole-sandbox
  amiSelectorTerms: [{alias: al2023@latest}]
  subnetSelectorTerms: [{tags: {team: nobody}}]
  securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: sandbox}}]
status:
  conditions:
    - {type: Ready, status: "False", reason: UnhealthyDependents, message: SubnetsReady=False, observedGeneration: 1, lastTransitionTime: $THEN}
    - {type: SubnetsReady, status: "False", reason: SubnetsNotFound, message: no subnet matches, observedGeneration: 1, lastTransitionTime: $THEN}
