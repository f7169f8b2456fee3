# For a VPC CNI with ENABLE_PREFIX_DELEGATION=true and custom networking. An m5.large runs 110 pods rather than 20.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: prefixes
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
    podNetworking:
      mode: PrefixDelegation
      reservedENIs: 1
