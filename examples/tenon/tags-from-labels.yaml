# One class for many pools, whose instances, volumes and interfaces each get the cost tag of their pool.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: shared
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
  tags:
    CostCenter: unassigned # for pools without the label
  tenon:
    tagsFromLabels:
      CostCenter: example.com/cost-center
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: checkout
spec:
  template:
    metadata:
      labels:
        example.com/cost-center: cc-1042
    spec:
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: shared
      requirements:
        - key: karpenter.k8s.aws/instance-category
          operator: In
          values: [c, m, r]
