# Windows Server 2025 Core, with PowerShell that runs before the node joins.
# Its images begin with Kubernetes 1.35: on an earlier cluster, this class reports UnsupportedAlias.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: windows2025
spec:
  role: KarpenterNodeRole-sandbox
  subnetSelectorTerms:
    - tags:
        karpenter.sh/discovery: sandbox
  securityGroupSelectorTerms:
    - tags:
        karpenter.sh/discovery: sandbox
  amiSelectorTerms:
    - alias: windows2025@latest
  userData: |
    New-Item -ItemType Directory -Force -Path C:\logs
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: windows2025
spec:
  template:
    spec:
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: windows2025
      requirements:
        - key: kubernetes.io/os
          operator: In
          values: [windows]
        - key: karpenter.k8s.aws/instance-category
          operator: In
          values: [c, m, r]
      # Keeps away Linux pods that do not say which system they need.
      taints:
        - key: os
          value: windows
          effect: NoSchedule
  limits:
    cpu: 100
