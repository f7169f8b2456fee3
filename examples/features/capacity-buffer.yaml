# Room for two more pods than are running, kept ready. Needs the CapacityBuffer feature gate.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: buffered
spec:
  role: KarpenterNodeRole-sandbox
  amiSelectorTerms:
    - alias: al2023@latest
  subnetSelectorTerms:
    - tags:
        karpenter.sh/discovery: sandbox
  securityGroupSelectorTerms:
    - tags:
        karpenter.sh/discovery: sandbox
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: buffered
spec:
  template:
    spec:
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: buffered
      requirements:
        - key: karpenter.k8s.aws/instance-category
          operator: In
          values: [c, m, r]
  limits:
    cpu: 100
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: buffered
spec:
  replicas: 2
  selector:
    matchLabels:
      app: buffered
  template:
    metadata:
      labels:
        app: buffered
    spec:
      nodeSelector:
        karpenter.sh/nodepool: buffered
      containers:
        - name: pause
          image: registry.k8s.io/pause:3.10
          resources:
            requests:
              cpu: "1"
---
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityBuffer
metadata:
  name: buffered
spec:
  scalableRef:
    apiGroup: apps
    kind: Deployment
    name: buffered
  replicas: 2
