# Kubelet settings. They reach both the node and the scheduler's prediction of it.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: kubelet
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
    podsPerCore: 8
    systemReserved:
      cpu: 100m
      memory: 200Mi
    evictionHard:
      memory.available: 5%
      nodefs.available: 10%
    evictionSoft:
      memory.available: 10%
    evictionSoftGracePeriod:
      memory.available: 1m
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: kubelet
spec:
  template:
    spec:
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: kubelet
      requirements:
        - key: karpenter.k8s.aws/instance-category
          operator: In
          values: [c, m, r]
  limits:
    cpu: 100
