# Instances on hardware that no other account shares.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: dedicated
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
  name: dedicated
spec:
  template:
    spec:
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: dedicated
      requirements:
        - key: karpenter.k8s.aws/instance-tenancy
          operator: In
          values: [dedicated]
        - key: karpenter.sh/capacity-type
          operator: In
          values: [on-demand]
        - key: karpenter.k8s.aws/instance-category
          operator: In
          values: [c, m, r]
  limits:
    cpu: 100
