# Launch only where a node's pods would get addresses too: the minimum is above the pod limit.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: roomy-subnets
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
  kubelet:
    maxPods: 58
  tenon:
    subnets:
      minFreeIPs: 64
