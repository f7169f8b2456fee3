# Images by name and owner, or by tags. Terms are alternatives, and the newest match for each architecture wins.
# A term may also be an id, or an ssmParameter that holds one. Without an alias, amiFamily is required.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: image-selection
spec:
  role: KarpenterNodeRole-sandbox
  amiFamily: AL2023
  amiSelectorTerms:
    - name: amazon-eks-node-al2023-*-standard-1.34-v20250915
      owner: amazon
    - tags:
        example.com/approved: "true"
      owner: self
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
  name: image-selection
spec:
  template:
    spec:
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: image-selection
      requirements:
        - key: karpenter.k8s.aws/instance-category
          operator: In
          values: [c, m, r]
  limits:
    cpu: 100
