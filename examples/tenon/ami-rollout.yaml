# Follow the latest AL2023 release, a week behind, and try each one on two nodes first. See docs/ami-rollout.md.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: ami-rollout
spec:
  role: KarpenterNodeRole-sandbox
  subnetSelectorTerms:
    - tags:
        karpenter.sh/discovery: sandbox
  securityGroupSelectorTerms:
    - tags:
        karpenter.sh/discovery: sandbox
  amiSelectorTerms:
    - alias: al2023@latest
  tenon:
    amiRollout:
      minimumAge: 168h
      exclude: ["*-v20240807"]
      canary: 2
      soak: 30m
      joinTimeout: 5m
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: ami-rollout
spec:
  template:
    spec:
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: ami-rollout
      requirements:
        - key: karpenter.k8s.aws/instance-category
          operator: In
          values: [c, m, r]
  limits:
    cpu: 100
