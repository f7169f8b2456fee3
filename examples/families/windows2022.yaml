# Windows Server 2022 Core, with PowerShell that runs before the node joins.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: windows2022
spec:
  role: KarpenterNodeRole-sandbox
  subnetSelectorTerms:
    - tags:
        karpenter.sh/discovery: sandbox
  securityGroupSelectorTerms:
    - tags:
        karpenter.sh/discovery: sandbox
  amiSelectorTerms:
    - alias: windows2022@latest
  userData: |
    New-Item -ItemType Directory -Force -Path C:\logs
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: windows2022
spec:
  template:
    spec:
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: windows2022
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
