# Buy spot only where it saves 30% or more, and keep out of pools that were interrupted lately.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: careful-spot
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
  tenon:
    spot:
      allocationStrategy: capacity-optimized
      minDiscountPercent: 30
      avoidInterruptedFor: 30m
