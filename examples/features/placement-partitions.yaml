# One pod in each partition of a group named "brokers", which you have created with three partitions.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: brokers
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
  placementGroupSelector:
    name: brokers
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: brokers
spec:
  template:
    spec:
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: brokers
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
  name: brokers
spec:
  replicas: 3
  selector:
    matchLabels:
      app: brokers
  template:
    metadata:
      labels:
        app: brokers
    spec:
      nodeSelector:
        karpenter.sh/nodepool: brokers
      topologySpreadConstraints:
        - topologyKey: karpenter.k8s.aws/placement-group-partition
          maxSkew: 1
          minDomains: 3
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels:
              app: brokers
      containers:
        - name: pause
          image: registry.k8s.io/pause:3.10
          resources:
            requests:
              cpu: "1"
